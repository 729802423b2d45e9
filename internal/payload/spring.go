package payload

import (
	"encoding/binary"
	"encoding/json"
	"io"
)

// springBatchFormat is several bodies in one, each behind its length. It is shown as an array.
var springBatchFormat = format{
	name:  "spring batch",
	fixed: "it holds several messages",
	claims: func(_ *Decoder, s *source) bool {
		return s.message.Headers.Text("springBatchFormat") == "lengthHeader4"
	},
	read: func(_ *Decoder, s *source) (Body, error) {
		var parts []any
		for rest := s.data; len(rest) > 0; {
			if len(rest) < 4 || uint64(binary.BigEndian.Uint32(rest)) > uint64(len(rest)-4) {
				return Body{}, io.ErrUnexpectedEOF
			}
			part := rest[4:][:binary.BigEndian.Uint32(rest)]
			rest = rest[4+len(part):]
			switch {
			case looksLikeJSON(part):
				parts = append(parts, json.RawMessage(part))
			case isText(part):
				parts = append(parts, string(part))
			default:
				parts = append(parts, part)
			}
		}
		body, err := structured(parts)
		body.Opaque = true
		return body, err
	},
}
