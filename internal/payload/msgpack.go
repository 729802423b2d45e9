package payload

import (
	"bytes"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

var msgpackFormat = format{
	name:   "msgpack",
	fixed:  typesWouldChange,
	claims: func(_ *Decoder, s *source) bool { return s.declares("msgpack", "vnd.msgpack", "messagepack") },
	read: func(_ *Decoder, s *source) (Body, error) {
		rest := bytes.NewBuffer(s.data)
		v, err := msgpackReader{msgpack.NewDecoder(rest), rest}.value(0)
		if err != nil {
			return Body{}, err
		}
		return whole(v, rest.Bytes())
	},
}

// msgpackReader walks containers and strings itself: the library has no limit on depth, and
// allocates whatever length a body claims.
type msgpackReader struct {
	*msgpack.Decoder
	rest *bytes.Buffer
}

func (r msgpackReader) value(depth int) (any, error) {
	switch code, err := r.PeekCode(); {
	case err != nil:
		return nil, io.ErrUnexpectedEOF
	case depth > maxDepth:
		return nil, errTooDeep
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		return r.values(r.DecodeArrayLen, 1, depth)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		flat, err := r.values(r.DecodeMapLen, 2, depth)
		return paired(flat), err
	case msgpcode.IsString(code):
		text, err := r.take(r.DecodeBytesLen())
		return string(text), err
	case msgpcode.IsBin(code):
		return r.take(r.DecodeBytesLen())
	case msgpcode.IsExt(code):
		return r.extension()
	}
	return r.DecodeInterface()
}

func (r msgpackReader) values(length func() (int, error), per, depth int) ([]any, error) {
	n, err := length()
	var all []any
	for i := 0; i < n*per && err == nil; i++ {
		var v any
		v, err = r.value(depth + 1)
		all = append(all, v)
	}
	return all, err
}

func (r msgpackReader) take(n int, err error) ([]byte, error) {
	if err != nil || n < 0 || n > r.rest.Len() {
		return nil, io.ErrUnexpectedEOF
	}
	return r.rest.Next(n), nil
}

func (r msgpackReader) extension() (v any, err error) {
	const timestamp = -1
	start := r.rest.Bytes()
	kind, n, err := r.DecodeExtHeader()
	data, err := r.take(n, err)
	if err != nil || kind != timestamp {
		return record{{"extension", kind}, {"data", data}}, err
	}
	err = msgpack.Unmarshal(start, &v)
	return v, err
}
