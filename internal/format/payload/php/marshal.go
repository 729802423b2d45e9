package php

import (
	"errors"
	"regexp"
	"strconv"
)

var errUnknownNumbers = errors.New("it has back-references past an object that serialises itself, which would point at other values after this change")

// hiddenReference is a back-reference within a Custom's data.
var hiddenReference = regexp.MustCompile(`[rR]:\d+;`)

// Marshal writes the value as PHP's serialize would.
//
// PHP numbers values by their position, so removing one moves the numbers of all that follow. Each
// back-reference gets the number that its Target has now. If the Target has been removed, it is written
// out in place of the first reference to it, as PHP would have done. A reference whose Target is not
// known is right only while no value has moved, and otherwise Marshal fails.
func (v *Value) Marshal() (string, error) {
	w := writer{numbers: map[*Value]int{}}
	w.value(v)
	if w.moved && w.blind {
		return "", errUnknownNumbers
	}
	return string(w.out), nil
}

type writer struct {
	out     []byte
	numbers map[*Value]int
	count   int
	// moved is whether a value has another number than it was read with, and blind whether a
	// reference has been copied without knowing what it stands for.
	moved, blind bool
}

func (w *writer) value(v *Value) {
	if _, written := w.numbers[v.Target]; v.Target != nil && !written {
		v = v.Target
	} else if _, written := w.numbers[v]; written && (v.Kind == Object || v.Kind == Custom) {
		// A reference came first, and the object was written there.
		v = &Value{Kind: SameObject, Target: v}
	}
	if v.Kind != SameVariable {
		w.count++
		w.numbers[v] = w.count
		w.moved = w.moved || v.number != w.count
	}
	w.out = append(w.out, byte(v.Kind))
	switch v.Kind {
	case Null:
		w.out = append(w.out, ';')
	case Bool, Int, Float:
		w.word(v.Text)
	case String, Enum:
		w.sized(`:"`, v.Text, `";`)
	case Array:
		w.members(v.Members)
	case Object:
		w.sized(`:"`, v.Class, `"`)
		w.members(v.Members)
	case Custom:
		w.sized(`:"`, v.Class, `"`)
		w.sized(":{", w.customData(v), "}")
	case SameObject, SameVariable:
		w.reference(v)
	}
}

func (w *writer) reference(v *Value) {
	if v.Target == nil {
		w.blind = true
		w.word(v.Text)
		return
	}
	w.word(strconv.Itoa(w.numbers[v.Target]))
}

func (w *writer) customData(v *Value) string {
	if v.Inner == nil {
		w.blind = w.blind || hiddenReference.MatchString(v.Text)
		return v.Text
	}
	start := len(w.out)
	w.value(v.Inner)
	data := string(w.out[start:])
	w.out = w.out[:start]
	return data
}

func (w *writer) members(members []Member) {
	w.length(len(members))
	w.out = append(w.out, ":{"...)
	for _, m := range members {
		if m.IsIndex {
			w.out = append(w.out, byte(Int))
			w.word(m.Key)
		} else {
			w.out = append(w.out, byte(String))
			w.sized(`:"`, m.Key, `";`)
		}
		w.value(m.Value)
	}
	w.out = append(w.out, '}')
}

func (w *writer) word(text string) { w.out = append(append(append(w.out, ':'), text...), ';') }

func (w *writer) length(n int) { w.out = strconv.AppendInt(append(w.out, ':'), int64(n), 10) }

func (w *writer) sized(opening, text, closing string) {
	w.length(len(text))
	w.out = append(append(append(w.out, opening...), text...), closing...)
}
