package payload

import (
	"errors"
	"io"

	"github.com/fxamacker/cbor/v2"
)

var cborFormat = format{
	name:   "cbor",
	fixed:  typesWouldChange,
	claims: func(_ *Decoder, s *source) bool { return s.declares("cbor") || s.startsWith("\xd9\xd9\xf7") },
	read: func(_ *Decoder, s *source) (Body, error) {
		scalars, err := cbor.DecOptions{BigIntDec: cbor.BigIntDecodePointer}.DecMode()
		if err != nil {
			return Body{}, err
		}
		r := &cborReader{rest: s.data, scalars: scalars, w: s.writer()}
		r.value()
		r.w.fail(leftOver(r.rest))
		return r.w.body()
	},
}

// The major types that hold other items, and the byte that ends one whose length was not given.
const (
	cborArray = 4
	cborMap   = 5
	cborTag   = 6
	cborBreak = 0xff
	// cborLastKnownTag ends the tags for times and big numbers. Any other tag is shown as what it holds.
	cborLastKnownTag = 3
)

// cborReader walks arrays and maps itself, and leaves the rest to the library, which would build
// them all in memory before anything could be counted.
type cborReader struct {
	rest    []byte
	scalars cbor.DecMode
	w       *jsonWriter
}

// cborHead is the start of an item.
type cborHead struct {
	major byte
	// argument is a count or a tag's number.
	argument  uint64
	unbounded bool
	size      int
}

func (r *cborReader) peekHead() (head cborHead, err error) {
	const firstWidth, lastWidth, noLength = 24, 27, 31
	if len(r.rest) == 0 {
		return head, io.ErrUnexpectedEOF
	}
	head = cborHead{major: r.rest[0] >> 5, size: 1}
	switch info := r.rest[0] & 0x1f; {
	case info < firstWidth:
		head.argument = uint64(info)
	case info <= lastWidth:
		head.size += 1 << (info - firstWidth)
	case info == noLength && head.major != cborTag:
		head.unbounded = true
	default:
		return head, errors.New("an item has a length that CBOR reserves")
	}
	if head.size > len(r.rest) {
		return head, io.ErrUnexpectedEOF
	}
	for _, digit := range r.rest[1:head.size] {
		head.argument = head.argument<<8 | uint64(digit)
	}
	return head, nil
}

func (r *cborReader) value() {
	head, err := r.peekHead()
	for err == nil && head.major == cborTag && head.argument > cborLastKnownTag {
		r.rest = r.rest[head.size:]
		head, err = r.peekHead()
	}
	switch {
	case err != nil:
		r.w.fail(err)
	case head.major == cborArray:
		r.w.array(func() { r.each(head, r.value) })
	case head.major == cborMap:
		r.w.object(func() { r.each(head, r.field) })
	default:
		var scalar any
		r.rest, err = r.scalars.UnmarshalFirst(r.rest, &scalar)
		r.w.fail(err)
		r.w.value(scalar)
	}
}

func (r *cborReader) field() {
	r.w.key(r.value)
	r.value()
}

// each calls read for each item or field of the array or map that comes next.
func (r *cborReader) each(head cborHead, read func()) {
	r.rest = r.rest[head.size:]
	for n := uint64(0); r.w.ok() && (head.unbounded || n < head.argument); n++ {
		if head.unbounded && len(r.rest) > 0 && r.rest[0] == cborBreak {
			r.rest = r.rest[1:]
			return
		}
		read()
	}
}
