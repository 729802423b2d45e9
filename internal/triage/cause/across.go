package cause

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/clue"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// everyOrigin stands in a cause's id where a group's has its origin. It is no queue's name.
const everyOrigin = "\xfe"

// Share is the part of a cause that lies in one queue and came from one origin.
type Share struct {
	Vhost  string `json:"vhost"`
	Queue  string `json:"queue"`
	Origin string `json:"origin"`
	Count  int    `json:"count"`
	// First and Last are as in Group. Undated means that some of its messages do not say when they failed.
	First, Last time.Time `json:"-"`
	Undated     bool      `json:"-"`
}

func (s *Share) add(f *convention.Failure) {
	s.Count++
	s.Undated = s.Undated || f.Moment != convention.Failed || !isTime(f.At)
	if isTime(f.At) {
		s.First, s.Last = widen(s.First, s.Last, f.At)
	}
}

// location is where a message was read.
type location struct{ vhost, queue string }

// AcrossID returns the id of the message's cause, which is the same whatever its queue.
func AcrossID(l *letter.Letter) string { return causeID(Of(l), l) }

// causeID takes the origins of one error together. But "rejected" is no error: one consumer may have lost its
// database and another be broken. Such a cause is one origin's alone, and has the id of its group.
func causeID(cause string, l *letter.Letter) string {
	if origin := l.Failure().Origin.Queue; Unexplained(l) {
		return groupID(cause, origin)
	}
	return groupID(cause, everyOrigin)
}

// CauseOf returns the id of the cause that a group is one origin's share of.
func (t *Tally) CauseOf(group string) string { return t.groups[group].CauseID }

// QueueCount is the number of queues in which a cause lies.
func (g Group) QueueCount() int {
	places := map[location]bool{}
	for _, share := range g.Queues {
		places[location{share.Vhost, share.Queue}] = true
	}
	return len(places)
}

// Causes returns the groups with all the origins of each cause taken together, largest first. Each has
// its Queues, and an Origin only if there is just one. A tally by another key has no causes.
func (t *Tally) Causes() []Group {
	if t.key != nil {
		return []Group{}
	}
	byID := map[string]*group{}
	for _, g := range t.largestFirst() {
		if byID[g.CauseID] == nil {
			byID[g.CauseID] = &group{Group: Group{ID: g.CauseID, Cause: g.Cause, Origin: g.Origin, Clues: []clue.Clue{}, Unexplained: g.Unexplained}}
		}
		byID[g.CauseID].absorb(g, t.sampleSize)
	}
	causes := slices.SortedFunc(maps.Values(byID), func(a, b *group) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Cause, b.Cause))
	})
	for _, c := range causes {
		slices.SortFunc(c.Queues, func(a, b Share) int {
			return cmp.Or(b.Count-a.Count, cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Origin, b.Origin))
		})
		slices.SortStableFunc(c.Clues, func(a, b clue.Clue) int { return b.Count - a.Count })
		c.Clues = c.Clues[:min(len(c.Clues), clue.MaxClues)]
	}
	return t.describe(causes)
}

// absorb adds a group to its cause. Each group has kept its samples of lowest rank, so the lowest of
// them all are those that the cause would have kept itself.
func (c *group) absorb(g *group, sampleSize int) {
	if c.Count == 0 || g.exampleRank.compare(c.exampleRank) < 0 {
		c.Example, c.exampleRank = g.Example, g.exampleRank
	}
	if c.Origin != g.Origin {
		c.Origin = ""
	}
	if g.Unexplained {
		c.profile, c.cluesAt = g.profile, g.Count // The cause is this one group.
	}
	c.addCounts(g)
	c.GroupIDs = append(c.GroupIDs, g.ID)
	for _, share := range g.places {
		c.Queues = append(c.Queues, *share)
	}
	g.updateClues()
	c.Clues = append(c.Clues, g.Clues...)
	c.samples = append(c.samples, g.samples...)
	slices.SortFunc(c.samples, func(a, b sample) int { return a.rank.compare(b.rank) })
	c.samples = c.samples[:min(len(c.samples), sampleSize)]
}
