package message

import (
	"maps"
	"slices"
	"strconv"
)

// Table is a set of headers, or a table nested in one. It holds no nil: an AMQP null is Void.
type Table map[string]Value

// Text returns a string or bytes value, and "" for any other or none. Clients differ in which of
// the two they write text as.
func (t Table) Text(name string) string {
	switch v := t[name].(type) {
	case String:
		return string(v)
	case Bytes:
		return string(v)
	}
	return ""
}

// Int returns an integer of any width, or one written as a string.
func (t Table) Int(name string) (int64, bool) {
	if s, ok := t[name].(String); ok {
		n, err := strconv.ParseInt(string(s), 10, 64)
		return n, err == nil
	}
	return Integer(t[name])
}

// Table returns a nested table, or nil.
func (t Table) Table(name string) Table {
	v, _ := t[name].(Table)
	return v
}

// Array returns an array, or nil.
func (t Table) Array(name string) Array {
	v, _ := t[name].(Array)
	return v
}

// Has reports whether the header is present.
func (t Table) Has(name string) bool {
	_, ok := t[name]
	return ok
}

// Names returns the names in order.
func (t Table) Names() []string {
	return t.appendNames(make([]string, 0, len(t)))
}

func (t Table) appendNames(names []string) []string {
	for name := range t {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// Clone returns a shallow copy, never nil.
func (t Table) Clone() Table {
	if t == nil {
		return Table{}
	}
	return maps.Clone(t)
}

func (t Table) String() string { return string(appendReadable(nil, t)) }
