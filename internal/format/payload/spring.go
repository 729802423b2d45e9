package payload

import (
	"encoding/binary"
	"io"
)

// springBatchFormat is several bodies in one, each behind its length. It is shown as an array.
var springBatchFormat = format{
	name:   "spring batch",
	fixed:  "it holds several messages",
	claims: func(_ *Decoder, s *source) bool { return s.isSpringBatch() },
	read: func(_ *Decoder, s *source) (Body, error) {
		w := s.writer()
		w.array(func() { writeBatch(w, s.data) })
		body, err := w.body()
		body.Opaque = true
		return body, err
	},
}

func (s *source) isSpringBatch() bool {
	return s.message.Headers.Text("springBatchFormat") == "lengthHeader4"
}

func writeBatch(w *jsonWriter, rest []byte) {
	for len(rest) > 0 && w.ok() {
		if len(rest) < 4 || uint64(binary.BigEndian.Uint32(rest)) > uint64(len(rest)-4) {
			w.fail(io.ErrUnexpectedEOF)
			return
		}
		part := rest[4:][:binary.BigEndian.Uint32(rest)]
		rest = rest[4+len(part):]
		switch {
		case looksLikeJSON(part):
			w.raw(part)
		case isText(part):
			w.value(string(part))
		default:
			w.value(part)
		}
	}
}
