// Package clue finds what is odd about a set of messages, for failures that come with no error text.
//
// A clue's count is exact, and its filter selects just the messages that were counted. So nothing
// here samples: a Profile counts every message, and stays small by refusing to start new counters,
// never by dropping or approximating one that it has.
package clue

import (
	"cmp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/schema"
)

// MaxClues is the most that a group is given.
const MaxClues = 8

// Clue is something odd that some of a group's messages have.
type Clue struct {
	Text  string `json:"text"`
	Count int    `json:"count"`
	// Where is a filter that selects those messages.
	Where string `json:"where"`
}

// Standard is what messages should be like. Either part can be nil. Without both, messages are
// compared with each other.
type Standard struct {
	// Good is a profile of messages that were handled without fault.
	Good   *Profile
	Schema *schema.Schema
}

// IsZero reports whether there is nothing to compare with.
func (s Standard) IsZero() bool { return s.Good == nil && s.Schema == nil }

// strength is how likely a finding is to be why the messages failed.
type strength int

const (
	// circumstance is true of healthy messages too: their type, a common header, a busy minute.
	circumstance strength = iota
	// remote is more likely an optional field than a fault, and doubtful may be either.
	remote
	doubtful
	likely
	// certain is what no consumer would accept, or what departs from the standard.
	certain
)

// finding is a clue before it is ranked.
type finding struct {
	// subject and predicate make up the text. Findings with one predicate and the same messages are
	// told as one.
	subject, predicate string
	where              string
	messages           set
	strength           strength
}

// Clues returns the strongest first, and the largest first among equals. Their filters say nothing
// of the group, so the caller must add that.
func (p *Profile) Clues() []Clue {
	findings := slices.Concat(p.bodyFindings(), p.schemaFindings(), p.fieldFindings(), p.headerFindings(), p.times.burst())
	findings = append(findings, p.typeFindings(len(findings) == 0)...)
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(b.strength, a.strength), cmp.Compare(b.messages.count, a.messages.count))
	})
	var clues []Clue
	for len(findings) > 0 && len(clues) < MaxClues {
		var next Clue
		next, findings = p.takeStrongest(findings)
		clues = append(clues, next)
	}
	return clues
}

// takeStrongest makes a clue of the first finding and those about the very same messages, which
// would be the same row to act on. Where that is all the messages, it is no sign that the findings
// belong together, and only those with the same words are joined.
func (p *Profile) takeStrongest(findings []finding) (c Clue, rest []finding) {
	const mostRemarks = 2
	first := findings[0]
	var subjects, remarks []string
	for _, f := range findings {
		switch {
		case f.messages == first.messages && f.predicate == first.predicate:
			subjects = append(subjects, f.subject)
		case f.messages == first.messages && f.strength < first.strength && f.messages != p.all.set:
			remarks = append(remarks, sentence([]string{f.subject}, f.predicate))
		default:
			rest = append(rest, f)
		}
	}
	parts := append([]string{sentence(subjects, first.predicate)}, remarks[:min(len(remarks), mostRemarks)]...)
	return Clue{Text: strings.Join(parts, "; "), Count: first.messages.count, Where: first.where}, rest
}
