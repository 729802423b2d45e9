package plan

import (
	"cmp"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/filter"
)

// Ordering has the expressions by which a replay compares its messages with each other, within each target.
type Ordering struct {
	// Of the selected messages with one value, UniqueBy sends only the first and LatestBy only the last.
	UniqueBy string `json:"unique_by,omitempty"`
	LatestBy string `json:"latest_by,omitempty"`
	// OrderBy stands in for the order of the source.
	OrderBy string `json:"order_by,omitempty"`
	// Key keeps a message from overtaking an older one with the same value.
	Key string `json:"key,omitempty"`
	// DiscardSuperseded removes the messages that are not sent because a sibling is.
	DiscardSuperseded bool `json:"discard_superseded,omitempty"`
}

// Option is the first of the options that is set, or "".
func (o Ordering) Option() remedy.Option {
	for _, e := range o.expressions(new(expressions)) {
		if e.source != "" {
			return e.option
		}
	}
	return ""
}

// Supersedes reports whether only one of a value's messages is sent.
func (o Ordering) Supersedes() bool { return o.UniqueBy+o.LatestBy != "" }

// String describes the ordering, or is "" for the zero one.
func (o Ordering) String() string {
	var parts []string
	add := func(expression, words string) {
		if expression != "" {
			parts = append(parts, words+expression)
		}
	}
	add(o.UniqueBy, "only the first of each ")
	add(o.LatestBy, "only the last of each ")
	add(o.OrderBy, "in the order of ")
	add(o.Key, "none overtakes an older one with the same ")
	return strings.Join(parts, "; ")
}

// expressions are those of an Ordering, compiled. One that is not set is nil.
type expressions struct{ sameBy, orderBy, key *filter.Key }

type expression struct {
	option   remedy.Option
	source   string
	compiled **filter.Key
}

func (o Ordering) expressions(into *expressions) []expression {
	return []expression{
		{remedy.UniqueBy, o.UniqueBy, &into.sameBy}, {remedy.LatestBy, o.LatestBy, &into.sameBy},
		{remedy.OrderBy, o.OrderBy, &into.orderBy}, {remedy.Key, o.Key, &into.key},
	}
}

func (o Ordering) compile(at time.Time) (all expressions, err error) {
	for _, e := range o.expressions(&all) {
		if e.source == "" {
			continue
		}
		if *e.compiled, err = filter.CompileKey(e.source, at); err != nil {
			return all, remedy.Errorf("%s: %w", e.option, err)
		}
	}
	return all, nil
}

// Check finds the mistakes that lie in the ordering alone.
func (o Ordering) Check() error {
	switch {
	case o.UniqueBy != "" && o.LatestBy != "":
		return remedy.Errorf("%s sends the first of each value, and %s the last: choose one", remedy.UniqueBy, remedy.LatestBy)
	case o.DiscardSuperseded && !o.Supersedes():
		return remedy.Errorf("%s needs %s, to say which messages are superseded", remedy.DiscardSuperseded, remedy.Either(remedy.UniqueBy, remedy.LatestBy))
	}
	_, err := o.compile(time.Time{})
	return err
}

// checkOrdering refuses to compare messages in a run that never has them all before it.
func (r *Request) checkOrdering() error {
	var partial remedy.Option
	switch {
	case r.Shared:
		partial = remedy.Shared
	case r.Rotate:
		partial = remedy.Rotate
	case r.Source.Range.Follow:
		partial = remedy.Follow
	}
	var conflict error
	if option := r.Ordering.Option(); option != "" && partial != "" {
		conflict = remedy.Errorf("%s compares all the messages before it sends one, and with %s a run never has them all: %s", option, partial, remedy.LeaveOut(partial))
	}
	return cmp.Or(r.Ordering.Check(), conflict)
}

// NeedsLineup reports whether the request's messages have yet to be compared.
func (r *Request) NeedsLineup() bool { return r.Ordering.Option() != "" && r.Lineup == nil }
