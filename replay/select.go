package replay

import (
	"cmp"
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
	// The last Listed of the IDs were read from IDFiles, which a command line names in their place.
	IDFiles []string `json:"id_files,omitempty"`
	Listed  int      `json:"listed,omitempty"`
	// Groups are ids of causes, or of groups by the expression By.
	Groups []string `json:"groups,omitempty"`
	By     string   `json:"by,omitempty"`
	// Causes are ids of causes across origins.
	Causes []string `json:"causes,omitempty"`
	Limit  int      `json:"limit,omitempty"`
	All    bool     `json:"all,omitempty"`
	// Exact, if not nil, stands in for all the rest: so many messages of each id, and no others.
	Exact map[message.ID]int `json:"exact,omitzero"`
	// Variants narrows Exact, for an id that it has, to one message for each variant listed. It leaves out the variant 0.
	Variants map[message.ID][]uint32 `json:"variants,omitempty"`
}

// IsZero reports whether nothing was asked for, not even everything.
func (s Selection) IsZero() bool {
	return !s.Describes() && s.Limit == 0 && !s.All
}

// Describes reports whether the selection tells messages apart by what they are, and not only by their number.
func (s Selection) Describes() bool {
	return s.Where != "" || len(s.IDs)+len(s.Groups)+len(s.Causes) > 0 || s.Exact != nil
}

// TypedIDs are those of the IDs that no file has given.
func (s Selection) TypedIDs() []string { return s.IDs[:max(len(s.IDs)-max(s.Listed, 0), 0)] }

// Misses says where a selection has failed to match in a way that suggests a mistake in it.
type Misses struct {
	// Lacking counts the messages that did not match for want of a field, and FilterHint says what the filter may have meant.
	Lacking    int    `json:"lacking"`
	FilterHint string `json:"filter_hint,omitempty"`
	// MetIDs says of each id of a group or a cause whether any message had it.
	MetIDs map[string]bool `json:"-"`
	// NotFound are the ids and message_ids that no message had, sorted. soughtIDs means that any were asked for.
	NotFound  []string `json:"not_found,omitempty"`
	soughtIDs bool
}

// AddMisses takes in those in another source.
func (m *Misses) AddMisses(other Misses) {
	m.Lacking += other.Lacking
	m.FilterHint = cmp.Or(m.FilterHint, other.FilterHint)
	met := map[string]bool{}
	maps.Copy(met, m.MetIDs)
	for id, isMet := range other.MetIDs {
		met[id] = met[id] || isMet
	}
	m.MetIDs = met
	if !m.soughtIDs {
		m.NotFound, m.soughtIDs = other.NotFound, other.soughtIDs
	} else if other.soughtIDs {
		m.NotFound = inBoth(m.NotFound, other.NotFound)
	}
}

// inBoth takes two sorted lists.
func inBoth(a, b []string) (both []string) {
	for _, id := range a {
		for len(b) > 0 && b[0] < id {
			b = b[1:]
		}
		if len(b) > 0 && b[0] == id {
			both = append(both, id)
		}
	}
	return both
}

// UnmetIDs is an error that names the ids of groups and causes which no message had, or nil.
func (m Misses) UnmetIDs() error {
	unmet := slices.DeleteFunc(slices.Sorted(maps.Keys(m.MetIDs)), func(id string) bool { return m.MetIDs[id] })
	if len(unmet) == 0 {
		return nil
	}
	return remedy.Errorf("no message that was read has the cause %s. Ids can change with an upgrade: run %s again for today's",
		strings.Join(unmet, " or "), remedy.Command("groups"))
}

// Selector applies a Selection to messages in their order. It is not safe for concurrent use.
type Selector struct {
	misses Misses
	where  *filter.Filter
	// ids are sorted, and found says of each whether a message has had it. They are searched and not hashed, since each
	// of hundreds of queues has a selector of its own, and a file's ids are sorted already.
	ids   []string
	found []bool
	// resumed means that earlier attempts have moved messages, whose ids this one cannot find.
	resumed  bool
	groups   []string
	causes   []string
	key      cause.Key
	exact    map[message.ID]int
	variants map[message.ID][]uint32
	// left is how many more may match, or negative if there is no limit.
	left int
	// reserved counts by id the messages for which a part of that is kept, and reservedCount is their sum.
	reserved      map[message.ID]int
	reservedCount int
}

// Include adds one message to an Exact selection.
func (s *Selection) Include(id message.ID, variant uint32) {
	if s.Exact == nil {
		s.Exact = map[message.ID]int{}
	}
	s.Exact[id]++
	if variant == 0 {
		return
	}
	if s.Variants == nil {
		s.Variants = map[message.ID][]uint32{}
	}
	s.Variants[id] = append(s.Variants[id], variant)
}

// NewSelector checks a selection before any message is taken.
func NewSelector(s Selection) (_ *Selector, err error) {
	sel := &Selector{left: -1}
	if s.Exact != nil {
		sel.exact, sel.variants, sel.left = maps.Clone(s.Exact), make(map[message.ID][]uint32, len(s.Variants)), 0
		for id, listed := range s.Variants {
			sel.variants[id] = slices.Concat(listed, make([]uint32, max(s.Exact[id]-len(listed), 0)))
		}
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
		sel.ids, sel.found = s.IDs, make([]bool, len(s.IDs))
		if !slices.IsSorted(sel.ids) {
			sel.ids = slices.Sorted(slices.Values(sel.ids))
		}
	}
	if slices.Contains(slices.Concat(s.Groups, s.Causes), cause.OtherID) {
		return nil, remedy.Errorf("%s %s: that line only sums up causes too small to list; select them with %s", remedy.Cause, cause.OtherID, remedy.Where)
	}
	for _, group := range s.Groups {
		sel.groups = append(sel.groups, strings.ToLower(group))
	}
	for _, id := range s.Causes {
		sel.causes = append(sel.causes, strings.ToLower(id))
	}
	sel.misses.MetIDs = map[string]bool{}
	for _, id := range slices.Concat(sel.groups, sel.causes) {
		sel.misses.MetIDs[id] = false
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
	if s.reservedCount > 0 && s.reserved[l.ID()] > 0 {
		s.reserved[l.ID()]--
		s.reservedCount--
	} else if s.left > 0 && s.left <= s.reservedCount {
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
		if left, narrowed := s.variants[l.ID()]; narrowed {
			i := slices.Index(left, l.Variant())
			if i < 0 {
				return false
			}
			s.variants[l.ID()] = slices.Delete(left, i, i+1)
		}
		s.exact[l.ID()]--
		return true
	}
	inGroups := s.groups == nil || s.isNamedIn(s.groups, l.Shown())
	inCauses := s.causes == nil || s.isNamedIn(s.causes, l.Shown())
	if inIDs := s.ids == nil || s.isListed(l); !inGroups || !inCauses || !inIDs {
		return false
	}
	if s.where == nil {
		return true
	}
	verdict := s.where.Test(l)
	if verdict == filter.Lacking {
		const mostExamined = 50
		s.misses.Lacking++
		if s.misses.FilterHint == "" && s.misses.Lacking <= mostExamined {
			s.misses.FilterHint = s.where.Hint(l)
		}
	}
	return verdict == filter.Match
}

// isNamedIn takes a group's id and a cause's alike. They look the same, so each must select what it was
// printed for, whichever flag it is given to.
func (s *Selector) isNamedIn(ids []string, l *letter.Letter) (named bool) {
	for _, id := range [...]string{cause.IDOf(l, s.key), cause.AcrossID(l)} {
		if slices.Contains(ids, id) {
			s.misses.MetIDs[id], named = true, true
		}
	}
	return named
}

func (s *Selector) isListed(l *letter.Letter) (listed bool) {
	for _, id := range [...]string{l.ID().String(), l.Content().Properties.MessageID} {
		if i, sought := slices.BinarySearch(s.ids, id); sought && id != "" {
			s.found[i], listed = true, true
		}
	}
	return listed
}

// Deduct takes off what earlier attempts at the run have moved: in all, and for Exact by id.
func (s *Selector) Deduct(moved int, byID map[message.ID]int) {
	s.resumed = moved > 0
	if s.left > 0 {
		s.left = max(s.left-moved, 0)
	}
	if s.exact != nil {
		for id, n := range byID {
			s.exact[id] = max(s.exact[id]-n, 0)
		}
	}
}

// Reserve keeps a place within a limit for each of some messages, which may have been sent already. Their queue can have
// changed its order since, and others would then be sent besides them.
func (s *Selector) Reserve(byID map[message.ID]int) {
	if s.exact != nil || s.left <= 0 {
		return
	}
	s.reserved = byID
	for _, n := range byID {
		s.reservedCount += n
	}
}

// Misses are those among the messages so far. A selection that has reached its limit may not have come to an id yet.
func (s *Selector) Misses() Misses {
	misses := s.misses
	misses.MetIDs = nil
	if !s.Satisfied() {
		misses.MetIDs = maps.Clone(s.misses.MetIDs)
	}
	misses.soughtIDs = s.ids != nil
	if !s.Satisfied() && !s.resumed {
		for i, id := range s.ids {
			if isRepeat := i > 0 && id == s.ids[i-1]; !s.found[i] && !isRepeat {
				misses.NotFound = append(misses.NotFound, id)
			}
		}
	}
	return misses
}

// Hint is the FilterHint so far.
func (s *Selector) Hint() string { return s.misses.FilterHint }

// Satisfied reports whether no further message can match.
func (s *Selector) Satisfied() bool { return s.left == 0 }

// Missing is the number of messages of an Exact selection that have not been met.
func (s *Selector) Missing() int {
	if s.exact == nil {
		return 0
	}
	return s.left
}
