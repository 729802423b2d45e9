package jms

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// The grammar of Java's object serialisation.
const (
	codeNull       = 0x70
	codeReference  = 0x71
	codeDescriptor = 0x72
	codeObject     = 0x73
	codeString     = 0x74
	codeArray      = 0x75
	codeClass      = 0x76
	codeBlock      = 0x77
	codeEnd        = 0x78
	codeLongBlock  = 0x7a
	codeLongString = 0x7c
	codeEnum       = 0x7e

	firstHandle = 0x7e0000

	flagWritesMore     = 0x01
	flagExternalizable = 0x04

	maxDepth = 128
)

type class struct {
	name   string
	flags  uint64
	fields []field
	super  *class
}

type field struct {
	code byte
	name string
}

// handle is something that the stream can refer back to, and the bytes that it stands for.
type handle struct {
	value any
	size  int
}

// IsSerialised reports whether a body starts as Java's object streams do.
func IsSerialised(body []byte) bool { return bytes.HasPrefix(body, []byte(streamMagic)) }

// DecodeObject reads the object in a body for which IsSerialised holds, as the values that Message
// lists. Several objects, or objects and blocks of data, are a []any.
func DecodeObject(body []byte, values *budget.Counter) (any, error) {
	s := open(body, newProgress(body, values))
	var items []any
	for s.more() {
		item := s.objectOrBlock()
		if data, ok := item.(block); ok {
			item = []byte(data)
		}
		items = append(items, item)
	}
	switch {
	case s.err != nil:
		return nil, s.err
	case len(items) == 0:
		return nil, errShort
	case len(items) == 1:
		return items[0], nil
	}
	return items, nil
}

// object reads the next object as plain values.
func (s *stream) object() any {
	v := s.content()
	if c, ok := v.(*class); ok {
		return c.name
	}
	return v
}

func (s *stream) content() any {
	s.depth++
	defer func() { s.depth-- }()
	if s.depth > maxDepth {
		s.fail(budget.TooDeep(maxDepth))
	}
	s.count()
	switch code := s.raw.uint(1); code {
	case codeNull:
	case codeReference:
		return s.reference()
	case codeString:
		return s.remember(func() any { return s.raw.utf() })
	case codeLongString:
		return s.remember(func() any { return modifiedUTF8(s.take(s.raw.uint(8))) })
	case codeDescriptor:
		return s.remember(s.descriptor)
	case codeObject, codeArray, codeEnum, codeClass:
		c, ok := s.content().(*class)
		if !ok {
			s.fail(errors.New("an object has no class"))
			return nil
		}
		return s.remember(func() any { return s.member(code, c) })
	default:
		s.fail(fmt.Errorf("the type code %#x is unknown", code))
	}
	return nil
}

// remember gives a handle to what read returns. A reference to it from within, which would make a
// cycle, finds a placeholder.
func (s *stream) remember(read func() any) any {
	i := len(s.handles)
	unread := len(s.rest)
	repeated := s.repeated
	s.handles = append(s.handles, handle{value: "(cycle)"})
	v := read()
	s.handles[i] = handle{v, unread - len(s.rest) + s.repeated - repeated}
	return v
}

func (s *stream) reference() any {
	i := s.raw.uint(4) - firstHandle
	if i >= uint64(len(s.handles)) {
		s.fail(errors.New("it refers to an object that it does not hold"))
		return nil
	}
	if _, isClass := s.handles[i].value.(*class); !isClass {
		s.spend(s.handles[i].size)
	}
	return s.handles[i].value
}

func (s *stream) spend(size int) {
	s.repeated += size
	s.room -= size
	if s.room < 0 {
		s.fail(budget.Exceeded("its references expand past the limit of 16 times its size"))
	}
}

func (s *stream) descriptor() any {
	c := &class{name: s.raw.utf()}
	s.take(8) // The serial version.
	c.flags = s.raw.uint(1)
	for n := s.raw.uint(2); n > 0 && s.err == nil; n-- {
		s.count()
		f := field{code: byte(s.raw.uint(1)), name: s.raw.utf()}
		if f.code == 'L' || f.code == '[' {
			s.content() // The name of the field's class.
		}
		c.fields = append(c.fields, f)
	}
	s.extras()
	c.super, _ = s.content().(*class)
	return c
}

func (s *stream) member(code uint64, c *class) any {
	switch code {
	case codeObject:
		return s.instance(c)
	case codeEnum:
		return s.object()
	case codeArray:
		return s.array(c)
	}
	s.spend(len(c.name))
	return c.name
}

func (s *stream) array(c *class) any {
	if len(c.name) < 2 || c.name == "[B" {
		return s.raw.sized()
	}
	items := []any{}
	for n := s.raw.uint(4); n > 0 && s.err == nil; n-- {
		items = append(items, s.fieldValue(c.name[1]))
	}
	return items
}

func (s *stream) fieldValue(code byte) any {
	if v := s.raw.primitive(code); v != nil {
		s.count()
		return v
	}
	return s.object()
}

func (s *stream) instance(c *class) any {
	var lineage []*class
	for ancestor := c; ancestor != nil; ancestor = ancestor.super {
		lineage = append(lineage, ancestor)
	}
	s.spend(len(c.name) + len(lineage))
	if c.flags&flagExternalizable != 0 {
		return s.simplify(c.name, map[string]any{}, s.extras())
	}
	fields, extras := map[string]any{}, []any{}
	for _, ancestor := range slices.Backward(lineage) {
		for _, f := range ancestor.fields {
			s.spend(len(f.name) + 1)
			fields[f.name] = s.fieldValue(f.code)
		}
		if ancestor.flags&flagWritesMore != 0 {
			extras = append(extras, s.extras()...)
		}
	}
	return s.simplify(c.name, fields, extras)
}

// extras reads what a class writes by its own code: objects and blocks.
func (s *stream) extras() []any {
	var extras []any
	for s.more() && s.rest[0] != codeEnd {
		extras = append(extras, s.objectOrBlock())
	}
	s.take(1)
	return extras
}

// objectOrBlock reads what comes next in a stream that has more.
func (s *stream) objectOrBlock() any {
	if s.rest[0] != codeBlock && s.rest[0] != codeLongBlock {
		return s.object()
	}
	s.count()
	return block(s.take(s.blockSize(s.raw.uint(1))))
}

// block is data that only its class can read.
type block []byte

// simplify shows Java's boxes and collections as what they hold, and any other object as its fields.
func (s *stream) simplify(class string, fields map[string]any, extras []any) any {
	if s.err != nil {
		return nil
	}
	if v, ok := fields["value"]; ok && len(fields) == 1 && strings.HasPrefix(class, "java.lang.") {
		return v
	}
	objects := []any{}
	for i, extra := range extras {
		if data, ok := extra.(block); ok {
			extras[i] = []byte(data)
		} else {
			objects = append(objects, extra)
		}
	}
	switch strings.TrimPrefix(class, "java.util.") {
	case "ArrayList", "LinkedList", "ArrayDeque", "HashSet", "LinkedHashSet":
		return objects
	case "HashMap", "LinkedHashMap", "TreeMap", "Hashtable":
		entries := map[string]any{}
		for i := 0; i+1 < len(objects) && s.err == nil; i += 2 {
			// A key can be a map with such keys itself, and is then spelt out again at every level.
			key := fmt.Sprint(objects[i])
			s.spend(len(key))
			entries[key] = objects[i+1]
		}
		return entries
	}
	fields["@class"] = class
	if len(extras) > 0 {
		fields["@data"] = extras
	}
	return fields
}
