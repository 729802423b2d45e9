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
		r := msgpackReader{Decoder: msgpack.NewDecoder(rest), rest: rest, w: s.writer()}
		r.value()
		r.w.fail(leftOver(rest.Bytes()))
		return r.w.body()
	},
}

// msgpackReader walks containers and strings itself: the library has no limit on depth, and
// allocates whatever length a body claims.
type msgpackReader struct {
	*msgpack.Decoder
	rest *bytes.Buffer
	w    *jsonWriter
}

func (r msgpackReader) value() {
	switch code, err := r.PeekCode(); {
	case err != nil:
		r.w.fail(io.ErrUnexpectedEOF)
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		r.w.array(func() { r.each(r.DecodeArrayLen, r.value) })
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		r.w.object(func() { r.each(r.DecodeMapLen, r.field) })
	default:
		scalar, err := r.scalar(code)
		r.w.fail(err)
		r.w.value(scalar)
	}
}

func (r msgpackReader) field() {
	r.w.key(r.value)
	r.value()
}

// each calls read for each item or field of the array or map that comes next.
func (r msgpackReader) each(length func() (int, error), read func()) {
	n, err := length()
	r.w.fail(err)
	for ; n > 0 && r.w.ok(); n-- {
		read()
	}
}

func (r msgpackReader) scalar(code byte) (any, error) {
	switch {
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
