// Package amqp10 reads and writes AMQP 1.0's encoding: that of a message which travels over that protocol, of
// a stream's entries, and of a body that AMQP 0-9-1 has no form for.
//
// A Reader splits bytes into values without copying them, and looks into a list or a map only when
// it is asked to. So the caller decides how deep to go and how much to keep.
package amqp10

import (
	"errors"
	"math"
)

var errMalformed = errors.New("it is not an AMQP 1.0 message")

// Reader splits bytes into values. After a failure it yields nulls, so callers check Err once.
type Reader struct {
	rest []byte
	// err is shared with the readers of nested values.
	err *error
}

// NewReader reads the values in data, one after another.
func NewReader(data []byte) Reader { return Reader{rest: data, err: new(error)} }

// Err is the first failure, here or in a nested value.
func (r *Reader) Err() error { return *r.err }

// More reports whether there is another value to read.
func (r *Reader) More() bool { return len(r.rest) > 0 && r.Err() == nil }

// Rest is what has not been read yet.
func (r *Reader) Rest() []byte { return r.rest }

// Next reads a value.
func (r *Reader) Next() Value {
	start := r.rest
	v := r.fill(r.constructor())
	if r.Err() == nil {
		v.raw = start[:len(start)-len(r.rest)]
	}
	return v
}

func (r *Reader) fail(err error) {
	r.rest = nil
	if *r.err == nil {
		*r.err = err
	}
}

func (r *Reader) take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.fail(errMalformed)
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// number reads a length or a count.
func (r *Reader) number(width int) int { return int(unsigned(r.take(width))) }

func (r *Reader) code() byte {
	if len(r.rest) == 0 {
		r.fail(errMalformed)
		return codeNull
	}
	code := r.rest[0]
	r.rest = r.rest[1:]
	return code
}

// constructor reads what stands before a value's bytes: any descriptors, and then its format code.
func (r *Reader) constructor() Value {
	v := Value{code: r.code()}
	for v.code == codeDescribed && r.Err() == nil {
		descriptor := r.fill(Value{code: r.code()})
		if !v.described {
			v.described = true
			v.descriptor = descriptor.descriptorCode()
		}
		v.code = r.code()
	}
	return v
}

// fill reads the bytes of a value whose constructor is known. The high half of a format code gives
// their number: none for 4, one for 5, and so on, doubling, up to 9. From 0xa on, a length comes first.
func (r *Reader) fill(v Value) Value {
	switch class := v.code >> 4; {
	case class < 4:
		r.fail(errMalformed)
	case class < 0xa:
		v.data = r.take(1 << (class - 4) / 2)
	default:
		v.data = r.take(r.number(v.lengthWidth()))
	}
	if r.Err() != nil {
		return null
	}
	return v
}

// Items walks a list, an array, or the keys and values of a map in turn.
type Items struct {
	reader Reader
	left   int
	// shared is the constructor of an array's items, which do not repeat it.
	shared  Value
	isArray bool
}

// Items looks into a value that r returned. A null has no items, and a scalar is a failure.
func (r *Reader) Items(v Value) Items {
	in := Items{reader: Reader{rest: v.data, err: r.err}}
	switch v.code {
	case codeNull, codeList0:
	case codeList8, codeList32, codeMap8, codeMap32:
		in.left = in.reader.number(v.lengthWidth())
	case codeArray8, codeArray32:
		in.isArray = true
		in.left = in.reader.number(v.lengthWidth())
		if in.left > 0 {
			in.shared = in.reader.constructor()
		}
	default:
		r.fail(errMalformed)
	}
	// An array of nulls takes no room, so its count is bounded apart.
	if in.left < 0 || in.left > len(v.data)+math.MaxUint8 {
		r.fail(errMalformed)
	}
	return in
}

// More reports whether there is another item.
func (in *Items) More() bool { return in.left > 0 && in.reader.Err() == nil }

// Next returns null past the end, which is what a list's omitted fields mean.
func (in *Items) Next() Value {
	if !in.More() {
		return null
	}
	in.left--
	if in.isArray {
		return in.reader.fill(in.shared)
	}
	return in.reader.Next()
}
