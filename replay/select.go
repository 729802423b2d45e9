package replay

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// Selection says which messages are meant. A message must pass every part that is set.
type Selection struct {
	Where string `json:"where,omitempty"`
	// At is the moment by which Where and By read now, an age and a time without a zone. If zero, they go by the clock.
	At time.Time `json:"at,omitzero"`
	// IDs are ids or message_ids.
	IDs []string `json:"ids,omitempty"`
	// Groups are ids of causes, or of groups by the expression By.
	Groups []string `json:"groups,omitempty"`
	By     string   `json:"by,omitempty"`
	// Causes are ids of causes across origins.
	Causes []string `json:"causes,omitempty"`
	Limit  int      `json:"limit,omitempty"`
	All    bool     `json:"all,omitempty"`
	// Exact, if not nil, stands in for all the rest: so many messages of each id, and no others.
	Exact map[message.ID]int `json:"exact,omitzero"`
}

// IsZero reports whether nothing was asked for, not even everything.
func (s Selection) IsZero() bool {
	return s.Where == "" && len(s.IDs)+len(s.Groups)+len(s.Causes)+s.Limit == 0 && !s.All && s.Exact == nil
}

// Selector applies a Selection to messages in their order. It is not safe for concurrent use.
type Selector struct {
	// Lacking counts the messages that did not match for want of a field.
	Lacking int

	hint   string
	where  *filter.Filter
	ids    map[string]bool
	groups []string
	causes []string
	key    cause.Key
	exact  map[message.ID]int
	// left is how many more may match, or negative if there is no limit.
	left int
}

// NewSelector checks a selection before any message is taken.
func NewSelector(s Selection) (_ *Selector, err error) {
	sel := &Selector{left: -1}
	if s.Exact != nil {
		sel.exact, sel.left = maps.Clone(s.Exact), 0
		for _, n := range s.Exact {
			sel.left += n
		}
		return sel, nil
	}
	if s.Limit < 0 {
		return nil, remedy.Errorf("%s %d: a limit is 1 or more", remedy.Limit, s.Limit)
	} else if s.Limit > 0 {
		sel.left = s.Limit
	}
	if s.Where != "" {
		if sel.where, err = filter.CompileAt(s.Where, s.At); err != nil {
			return nil, remedy.Errorf("%s: %w", remedy.Where, err)
		}
	}
	if s.By != "" {
		by, err := filter.CompileKey(s.By, s.At)
		if err != nil {
			return nil, remedy.Errorf("%s: %w", remedy.By, err)
		}
		sel.key = func(l *letter.Letter) (string, string) {
			if value, ok := by.Of(l); ok {
				return value, ""
			}
			return "(none)", ""
		}
	}
	if len(s.IDs) > 0 {
		sel.ids = make(map[string]bool, len(s.IDs))
		for _, id := range s.IDs {
			sel.ids[id] = true
		}
	}
	for _, group := range s.Groups {
		if group == cause.OtherID {
			return nil, remedy.Errorf("%s %s: that line only sums up groups too small to list; select them with %s", remedy.Group, group, remedy.Where)
		}
		sel.groups = append(sel.groups, strings.ToLower(group))
	}
	for _, id := range s.Causes {
		if id == cause.OtherID {
			return nil, remedy.Errorf("%s %s: that line only sums up causes too small to list; select them with %s", remedy.Cause, id, remedy.Where)
		}
		sel.causes = append(sel.causes, strings.ToLower(id))
	}
	return sel, nil
}

// Key is how the selection groups messages; nil is by cause.
func (s *Selector) Key() cause.Key { return s.key }

// Select reports whether l is meant, and counts it towards the limit.
func (s *Selector) Select(l *letter.Letter) bool {
	if s.left == 0 || !s.matches(l) {
		return false
	}
	s.left--
	return true
}

func (s *Selector) matches(l *letter.Letter) bool {
	if s.exact != nil {
		if s.exact[l.ID()] == 0 {
			return false
		}
		s.exact[l.ID()]--
		return true
	}
	if s.ids != nil && !s.ids[l.ID().String()] && !s.hasMessageID(l) {
		return false
	}
	if s.groups != nil && !s.inGroups(l.Shown()) {
		return false
	}
	if s.causes != nil && !s.isNamedIn(s.causes, l.Shown()) {
		return false
	}
	if s.where == nil {
		return true
	}
	verdict := s.where.Test(l)
	if verdict == filter.Lacking {
		const mostExamined = 50
		s.Lacking++
		if s.hint == "" && s.Lacking <= mostExamined {
			s.hint = s.where.Hint(l)
		}
	}
	return verdict == filter.Match
}

// inGroups takes the ids of the first release too, which an operator, a plan or a journal may still have.
func (s *Selector) inGroups(l *letter.Letter) bool {
	return s.isNamedIn(s.groups, l) || slices.Contains(s.groups, cause.ReleasedIDOf(l, s.key))
}

// isNamedIn takes a group's id and a cause's alike. They look the same, so each must select what it was
// printed for, whichever flag it is given to.
func (s *Selector) isNamedIn(ids []string, l *letter.Letter) bool {
	return slices.Contains(ids, cause.IDOf(l, s.key)) || slices.Contains(ids, cause.AcrossID(l))
}

func (s *Selector) hasMessageID(l *letter.Letter) bool {
	id := l.Content().Properties.MessageID
	return id != "" && s.ids[id]
}

// Deduct takes off what earlier attempts at the run have moved: in all, and for Exact by id.
func (s *Selector) Deduct(moved int, byID map[message.ID]int) {
	if s.left > 0 {
		s.left = max(s.left-moved, 0)
	}
	if s.exact != nil {
		for id, n := range byID {
			s.exact[id] = max(s.exact[id]-n, 0)
		}
	}
}

// Hint says what the filter may have meant, going by the messages that were Lacking. It may be empty.
func (s *Selector) Hint() string { return s.hint }

// Satisfied reports whether no further message can match.
func (s *Selector) Satisfied() bool { return s.left == 0 }

// Missing is the number of messages of an Exact selection that have not been met.
func (s *Selector) Missing() int {
	if s.exact == nil {
		return 0
	}
	return s.left
}
