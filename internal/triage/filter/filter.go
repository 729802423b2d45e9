// Package filter is the language of --where and --by.
//
// The syntax is expr's, and so is the parser. The tree is compiled to closures here because expr's
// own machine has no way to say "this message lacks the field", and compares integers with floats
// by rounding them.
package filter

import (
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Verdict is what a filter says of one message.
type Verdict uint8

// The verdicts.
const (
	NoMatch Verdict = iota
	Match
	// Lacking is no match because the message lacks a field, or has it in another type.
	Lacking
)

// Filter selects messages. It is safe for concurrent use.
type Filter struct {
	source string
	eval   evaluator
}

// Compile checks a filter, and says what is wrong with one that could never work.
func Compile(source string) (*Filter, error) { return CompileAt(source, time.Time{}) }

// CompileAt is Compile for a filter that takes the time to be at, in that time's zone, whenever it is asked.
func CompileAt(source string, at time.Time) (*Filter, error) {
	t, err := compile(source, at, (*compiler).condition)
	if err != nil {
		return nil, err
	}
	return &Filter{source, t.eval}, nil
}

// Test decodes only as much of the message as the filter asks for.
func (f *Filter) Test(l *letter.Letter) Verdict {
	switch holds, known := f.eval.of(l).(bool); {
	case !known:
		return Lacking
	case holds:
		return Match
	}
	return NoMatch
}

// Key is an expression that messages are grouped by. It is safe for concurrent use.
type Key struct{ eval evaluator }

// CompileKey checks an expression of any type. at is as in CompileAt, or zero.
func CompileKey(source string, at time.Time) (*Key, error) {
	t, err := compile(source, at, (*compiler).term)
	if err != nil {
		return nil, err
	}
	return &Key{t.eval}, nil
}

// Of returns the key as untrusted text, or false if the message lacks it.
func (k *Key) Of(l *letter.Letter) (value string, ok bool) {
	v := k.eval.of(l)
	if v == nil {
		return "", false
	}
	// A piece of the body would keep the whole body in memory.
	return strings.Clone(show(v)), true
}
