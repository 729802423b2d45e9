// Package edit changes messages, leaving alone every byte that it was not asked to change.
package edit

import (
	"context"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// Spec is the edit flags as they were typed.
type Spec struct {
	Rename       []string `json:"rename,omitempty"`
	Compute      []string `json:"compute,omitempty"`
	Set          []string `json:"set,omitempty"`
	Unset        []string `json:"unset,omitempty"`
	SetHeader    []string `json:"set_header,omitempty"`
	RemoveHeader []string `json:"remove_header,omitempty"`
	SetProperty  []string `json:"set_property,omitempty"`
	Transform    string   `json:"transform,omitempty"`
	// At is the moment by which Compute reads now, an age and a time without a zone. If zero, it goes by the clock.
	At time.Time `json:"at,omitzero"`
}

// IsZero reports whether no edit is asked for.
func (s Spec) IsZero() bool {
	return len(s.Rename)+len(s.Compute)+len(s.Set)+len(s.Unset)+len(s.SetHeader)+len(s.RemoveHeader)+len(s.SetProperty) == 0 && s.Transform == ""
}

// After leaves out the edits of the body that an earlier Spec has made, and that would not give the same result a
// second time. It reports whether there were any.
func (s Spec) After(earlier Spec) (rest Spec, differs bool) {
	without := func(edits, made []string) []string {
		left := slices.DeleteFunc(slices.Clone(edits), func(edit string) bool { return slices.Contains(made, edit) })
		differs = differs || len(left) < len(edits)
		return left
	}
	s.Rename, s.Compute, s.Unset = without(s.Rename, earlier.Rename), without(s.Compute, earlier.Compute), without(s.Unset, earlier.Unset)
	if s.Transform != "" && s.Transform == earlier.Transform {
		s.Transform, differs = "", true
	}
	return s, differs
}

// Editor makes the same edits to any number of messages. It is safe for concurrent use.
type Editor struct {
	decoder   *payload.Decoder
	fields    []fieldEdit
	transform string
	envelope  []envelopeEdit
	computed  []headerFormula
}

type (
	// fieldEdit returns a changed copy of a valid JSON document, which is l's body as the earlier edits have left it.
	fieldEdit func(l *letter.Letter, doc []byte) ([]byte, error)
	// envelopeEdit changes the headers or properties of a clone.
	envelopeEdit func(m *message.Message) error
)

// New checks all that can be checked without a message.
func New(spec Spec, d *payload.Decoder) (*Editor, error) {
	e := &Editor{decoder: d, transform: spec.Transform}
	ofHeaders := slices.DeleteFunc(slices.Clone(spec.Compute), func(arg string) bool { return !namesHeader(arg) })
	ofBody := slices.DeleteFunc(slices.Clone(spec.Compute), namesHeader)
	for _, err := range []error{
		parseEach(&e.computed, remedy.Compute, ofHeaders, func(arg string) (headerFormula, error) { return parseHeaderFormula(arg, spec.At) }),
		parseEach(&e.fields, remedy.Rename, spec.Rename, parseRename),
		parseEach(&e.fields, remedy.Compute, ofBody, func(arg string) (fieldEdit, error) { return parseCompute(arg, spec.At) }),
		parseEach(&e.fields, remedy.Set, spec.Set, parseSet),
		parseEach(&e.fields, remedy.Unset, spec.Unset, parseUnset),
		parseEach(&e.envelope, remedy.RemoveHeader, spec.RemoveHeader, parseRemoveHeader),
		parseEach(&e.envelope, remedy.SetHeader, spec.SetHeader, parseSetHeader),
		parseEach(&e.envelope, remedy.SetProperty, spec.SetProperty, parseSetProperty),
	} {
		if err != nil {
			return nil, err
		}
	}
	return e, nil
}

func parseEach[T fieldEdit | envelopeEdit | headerFormula](edits *[]T, option remedy.Option, args []string, parse func(string) (T, error)) error {
	for _, arg := range args {
		edit, err := parse(arg)
		if err != nil {
			return remedy.Errorf("%s %s: %w", option, arg, err)
		}
		*edits = append(*edits, edit)
	}
	return nil
}

// RunsCommand reports whether each Patch starts a process, and so is slow.
func (e *Editor) RunsCommand() bool { return e.transform != "" }

// Patch works out what the edits do to l's content, which it leaves as it is. If one fails, none is made.
func (e *Editor) Patch(ctx context.Context, l *letter.Letter) (Patch, error) {
	m := l.Content()
	var p Patch
	var err error
	if len(e.envelope)+len(e.computed) > 0 {
		after := m.Clone()
		for _, compute := range e.computed {
			if err := compute(l, after); err != nil {
				return Patch{}, err
			}
		}
		for _, edit := range e.envelope {
			if err := edit(after); err != nil {
				return Patch{}, err
			}
		}
		if p, err = envelopePatch(m, after); err != nil {
			return Patch{}, err
		}
	}
	if len(e.fields) > 0 || e.transform != "" {
		if p.Body, err = e.body(ctx, l); err != nil {
			return Patch{}, err
		}
	}
	return p, nil
}

func (e *Editor) body(ctx context.Context, l *letter.Letter) ([]byte, error) {
	open := e.decoder.Open
	if len(e.fields) > 0 {
		open = e.decoder.OpenFields // The paths are those that filters see.
	}
	body, err := open(l.Content())
	if err != nil {
		return nil, err
	}
	text := body.Text
	if len(e.fields) > 0 {
		if !body.JSON {
			return nil, remedy.Errorf("the body is %s, not JSON, so a field cannot be changed with all else left as it is: %s, or edit it in the UI", body.Format, remedy.Use(remedy.Transform))
		}
		if err := payload.CheckJSON(text); err != nil {
			return nil, remedy.Errorf("the body is not JSON (%w): mend it with %s, or edit it in the UI", err, remedy.Transform)
		}
	}
	for _, edit := range e.fields {
		if text, err = edit(l, text); err != nil {
			return nil, err
		}
	}
	if e.transform != "" {
		if text, err = transform(ctx, e.transform, text, transformTimeout); err != nil {
			return nil, remedy.Errorf("%s: %w", remedy.Transform, err)
		}
	}
	return encodeIfChanged(body, text)
}

// encodeIfChanged returns nil for an unchanged text: compressing it again would give other bytes.
func encodeIfChanged(body *payload.Editable, text []byte) ([]byte, error) {
	if string(text) == string(body.Text) {
		return nil, nil
	}
	encoded, err := body.Encode(text)
	if err != nil {
		return nil, err
	}
	return append([]byte{}, encoded...), nil
}
