// Package php reads and writes what PHP's serialize makes. No class is loaded and nothing is run.
//
// Parse gives a tree of values, which may be changed in place, and Marshal writes it again. What was
// not changed comes back byte for byte, except that back-references are numbered afresh.
package php

import (
	"slices"
	"strconv"
	"strings"
)

// Kind is the letter with which PHP starts a value.
type Kind byte

// The kinds of value.
const (
	Null   Kind = 'N'
	Bool   Kind = 'b'
	Int    Kind = 'i'
	Float  Kind = 'd'
	String Kind = 's'
	Array  Kind = 'a'
	Object Kind = 'O'
	Enum   Kind = 'E'
	// Custom is an object whose class wrote its own data, through the Serializable interface.
	Custom Kind = 'C'
	// SameObject is an object that was written earlier, and SameVariable a reference made with &.
	SameObject   Kind = 'r'
	SameVariable Kind = 'R'
)

// Value is one PHP value. Its methods that only read accept nil, which is what Get returns for a
// missing member, so look-ups can be chained.
type Value struct {
	Kind Kind
	// Class is that of an Object or a Custom.
	Class string
	// Text is a String's bytes, an Enum's "Class:Case", a Custom's data if it has no Inner, or the
	// digits of a Bool, an Int, a Float or a back-reference as they were written.
	Text string
	// Members are an Array's items or an Object's properties, in order.
	Members []Member
	// Inner is a Custom's data, where that is itself one serialised value.
	Inner *Value
	// Target is what a back-reference stands for. It is nil where that cannot be told: see Marshal.
	Target *Value

	// number is the one by which back-references knew the value when it was read, or 0.
	number int
}

// Member is an item of an array or a property of an object.
type Member struct {
	// Key is as PHP wrote it, so a private property's is "\x00Class\x00name" and a protected one's
	// "\x00*\x00name". IsIndex marks a key that is an integer.
	Key     string
	IsIndex bool
	Value   *Value
}

// Name is the key without a property's visibility.
func (m Member) Name() string {
	_, name := m.scopeAndName()
	return name
}

// scopeAndName splits off the class of a private property, or the "*" of a protected one. An
// anonymous class has a NUL in its own name, so the split is at the last.
func (m Member) scopeAndName() (scope, name string) {
	last := strings.LastIndexByte(m.Key, 0)
	if last < 1 || m.Key[0] != 0 {
		return "", m.Key
	}
	return m.Key[1:last], m.Key[last+1:]
}

func (v *Value) isReference() bool { return v.Kind == SameObject || v.Kind == SameVariable }

// Resolve returns what a back-reference stands for, and any other value as it is.
func (v *Value) Resolve() *Value {
	for v != nil && v.Target != nil {
		v = v.Target
	}
	return v
}

// All returns the members of an array or an object, through any back-reference.
func (v *Value) All() []Member {
	if v = v.Resolve(); v == nil {
		return nil
	}
	return v.Members
}

// Get returns the resolved member with this Name, or nil.
func (v *Value) Get(name string) *Value {
	for _, m := range v.All() {
		if m.Name() == name {
			return m.Value.Resolve()
		}
	}
	return nil
}

// Remove takes out the members for which doomed is true, and returns how many those were. A list
// stays a list: its items are indexed from 0 again.
func (v *Value) Remove(doomed func(Member) bool) int {
	if v = v.Resolve(); v == nil {
		return 0
	}
	wasList, before := v.isList(), len(v.Members)
	v.Members = slices.DeleteFunc(v.Members, doomed)
	if wasList {
		reindex(v.Members)
	}
	return before - len(v.Members)
}

// isList reports whether v is an array whose keys are 0, 1, 2 and so on.
func (v *Value) isList() bool {
	for i, m := range v.Members {
		if !m.IsIndex || m.Key != strconv.Itoa(i) {
			return false
		}
	}
	return v.Kind == Array
}

func reindex(items []Member) {
	for i := range items {
		items[i].Key, items[i].IsIndex = strconv.Itoa(i), true
	}
}
