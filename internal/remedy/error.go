package remedy

import (
	"fmt"
	"slices"
	"strings"
)

// Explainer is an error that names remedies. Its Error returns the Text of its Sentence.
type Explainer interface {
	error
	Sentence() Sentence
}

type explained struct {
	error
	sentence Sentence
}

func (e *explained) Sentence() Sentence { return e.sentence }
func (e *explained) Unwrap() error      { return e.error }

// Errorf is fmt.Errorf for an error that names remedies, as Say takes them. Any wrapping may follow.
func Errorf(format string, args ...any) error {
	return &explained{fmt.Errorf(format, args...), compose(format, args)}
}

// Of returns an error's text with the remedies of all the errors that it wraps. For nil it says nothing.
//
// A wrapper such as fmt.Errorf has the wrapped error's text, whole, somewhere in its own, and does not say where.
// If that text occurs only once, the place is certain. If it occurs twice, one of the two may be a name that imitates
// it, so neither is taken for a remedy, and the operator reads the flags.
func Of(err error) Sentence {
	var wrapped []error
	switch e := err.(type) { //nolint:errorlint // This is the walk down the chain.
	case nil:
		return Sentence{}
	case Explainer:
		return e.Sentence()
	case interface{ Unwrap() error }:
		wrapped = []error{e.Unwrap()}
	case interface{ Unwrap() []error }:
		wrapped = e.Unwrap()
	}
	s := Plain(err.Error())
	for _, cause := range wrapped {
		inner := Of(cause)
		start := strings.Index(s.Text, inner.Text)
		if start < 0 || start != strings.LastIndex(s.Text, inner.Text) {
			continue
		}
		for _, p := range inner.Remedies {
			s.Remedies = append(s.Remedies, p.movedBy(start))
		}
	}
	slices.SortFunc(s.Remedies, func(a, b Place) int { return a.At - b.At })
	return s
}
