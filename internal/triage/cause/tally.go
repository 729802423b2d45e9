package cause

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/clue"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

const (
	maxGroups = 10_000
	// maxProfiles is how many groups are searched for clues.
	maxProfiles = 256
)

// OtherID is the id of the group that takes in the smallest groups once there are too many. No
// message has it, so it selects nothing.
const OtherID = "other"

// Tally counts messages by group in bounded memory, but for the 8 bytes that tell each from its copies. Up to 10,000 groups the result is exact and
// the same in any order of arrival. Past that, the smaller half is folded into OtherID, and a
// group's count is a lower bound. It is not safe for concurrent use.
type Tally struct {
	key    Key
	total  int
	groups map[string]*group
	other  group
	// named finds a group by cause and origin, which spares hashing an id for every message.
	named map[groupName]*group
	clock clock
	// sampled counts the samples of all groups, and sampleSize is the most that one may keep.
	sampled, sampleSize int

	standard clue.Standard
	budget   *clue.Budget
	profiles int
}

type groupName struct{ cause, origin string }

type group struct {
	Group
	places      map[location]*Share
	buckets     buckets
	exampleRank rank
	samples     []sample
	distinct    letter.Distinct
	// profile is nil for a group that gets no clues. cluesAt is the count at which Clues was made.
	profile *clue.Profile
	cluesAt int
}

// NewTally groups by key.
func NewTally(key Key) *Tally {
	return &Tally{
		key: key, groups: map[string]*group{}, named: map[groupName]*group{}, sampleSize: maxGroupSamples, budget: clue.NewBudget(),
		other: group{Group: Group{ID: OtherID, Cause: "too many small groups to list"}},
	}
}

// CompareWith has every group searched for departures from a standard. Call it before Add.
func (t *Tally) CompareWith(standard clue.Standard) { t.standard = standard }

// Add counts a message as it may be shown, and returns the id of its group.
func (t *Tally) Add(l *letter.Letter) string { return t.count(t.key.diagnose(l)) }

// A diagnosis is the costly part of counting a message, which needs nothing of the tally.
type diagnosis struct {
	original      *letter.Letter
	cause, origin string
	checksum      uint64
}

func (k Key) diagnose(original *letter.Letter) diagnosis {
	var l *letter.Letter
	if k == nil && !Unexplained(original) {
		l = original.WithShownFailure()
	} else {
		l = original.Shown() // A key, a task's name and the clues are read from the rest of the message.
	}
	cause, origin := k.of(l)
	return diagnosis{original, cause, origin, checksum(original)}
}

func (t *Tally) count(d diagnosis) string {
	l := d.original // Its example and its sample, which few messages become, are taken from Shown.
	f, sum := l.Failure(), d.checksum
	g := t.groupOf(d.cause, d.origin, l)
	g.offerExample(l, sum)
	t.total++
	g.Count++
	g.distinct.Add(l, f.Origin.Queue)
	g.shareAt(location{l.Vhost(), l.Queue}).add(f)
	if f.Replays > 0 {
		g.Replayed++
	}
	t.addTime(g, f.At)
	if !f.At.IsZero() && f.Moment != convention.Failed {
		g.Estimated++
	}
	t.addSample(g, l, sum)
	if g.profile != nil {
		g.profile.Add(d.original)
	}
	return g.ID
}

func (t *Tally) groupOf(cause, origin string, l *letter.Letter) *group {
	if g := t.named[groupName{cause, origin}]; g != nil {
		return g
	}
	id := groupID(cause, origin)
	g := t.groups[id]
	if g == nil {
		g = t.newGroup(id, cause, origin, l.Shown())
	}
	// A group clips a long origin, and under a key its cause too. A clipped name could be several groups'.
	if t.key == nil && g.Origin == origin {
		t.named[groupName{g.Cause, g.Origin}] = g
	}
	return g
}

func (t *Tally) newGroup(id, cause, origin string, first *letter.Letter) *group {
	if len(t.groups) == maxGroups {
		t.foldSmallest()
	}
	if t.key != nil {
		cause = clip(cause)
	}
	g := &group{Group: Group{ID: id, Cause: cause, Origin: clip(origin), CauseID: causeID(cause, first)}, places: map[location]*Share{}}
	g.Unexplained = t.key == nil && Unexplained(first)
	t.groups[id] = g
	// Once groups have been folded, a new one may have lost its first messages, and its clues would miscount.
	mayHaveClues := t.key == nil && t.profiles < maxProfiles && t.other.Count == 0
	if mayHaveClues && (!t.standard.IsZero() || g.Unexplained) {
		g.profile = clue.NewProfile(t.standard, t.budget)
		t.profiles++
	}
	return g
}

func (g *group) offerExample(l *letter.Letter, checksum uint64) {
	if g.Count > 0 && checksum > g.exampleRank.checksum {
		return
	}
	r := rank{checksum, l.ID()}
	if g.Count > 0 && r.compare(g.exampleRank) >= 0 {
		return
	}
	l = l.Shown()
	content, f := l.Content(), l.Failure()
	g.exampleRank = r
	g.Example = Example{
		ID: r.id, MessageID: clip(content.Properties.MessageID), Error: clip(f.Error), Root: clip(l.RootError()), Hint: convention.Hint(content, f),
	}
}

// updateClues narrows each clue's filter to the group, so that it selects the same messages in the whole source.
func (g *group) updateClues() {
	if g.profile == nil || g.cluesAt == g.Count {
		return
	}
	g.Clues, g.cluesAt = g.profile.Clues(), g.Count
	for i := range g.Clues {
		g.Clues[i].Where = g.narrowed(g.Clues[i].Where)
	}
}

func (g *group) narrowed(where string) string { return fmt.Sprintf("group == %q && %s", g.ID, where) }

func (g *group) shareAt(at location) *Share {
	share := g.places[at]
	if share == nil {
		share = &Share{Vhost: at.vhost, Queue: at.queue, Origin: g.Origin}
		g.places[at] = share
	}
	return share
}

func (g *group) span(at time.Time) {
	if !at.IsZero() {
		g.First, g.Last = widen(g.First, g.Last, at)
	}
}

// widen returns a period, which is zero at first, with a time in it.
func widen(first, last, at time.Time) (_, _ time.Time) {
	if first.IsZero() || at.Before(first) {
		first = at
	}
	if at.After(last) {
		last = at
	}
	return first, last
}

func (t *Tally) largestFirst() []*group {
	return slices.SortedFunc(maps.Values(t.groups), func(a, b *group) int {
		if a.Count != b.Count {
			return b.Count - a.Count
		}
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.ID, b.ID))
	})
}

func (g *group) addCounts(other *group) {
	g.Count += other.Count
	g.distinct.Merge(&other.distinct)
	g.Replayed += other.Replayed
	g.Estimated += other.Estimated
	g.span(other.First)
	g.span(other.Last)
	for i, n := range other.buckets {
		g.buckets[i] += n
	}
}

func (t *Tally) foldSmallest() {
	for _, g := range t.largestFirst()[maxGroups/2:] {
		t.other.addCounts(g)
		t.sampled -= len(g.samples)
		delete(t.groups, g.ID)
		delete(t.named, groupName{g.Cause, g.Origin})
	}
}

// Groups returns the groups so far, largest first, with OtherID last if there is one.
func (t *Tally) Groups() []Group { return t.describe(t.largestFirst()) }

// Distinct counts all the messages, with the copies of each as one. Those may have failed for different causes.
func (t *Tally) Distinct() int {
	var all letter.Distinct
	all.Merge(&t.other.distinct)
	for _, g := range t.groups {
		all.Merge(&g.distinct)
	}
	return all.Count()
}

// describe adds what depends on all the groups together.
func (t *Tally) describe(groups []*group) []Group {
	all, periods := countValues(groups), periodsOf(groups)
	if t.other.Count > 0 {
		groups = append(groups, &t.other)
	}
	result := make([]Group, len(groups))
	for i, g := range groups {
		g.updateClues()
		g.Distinct = g.distinct.Count()
		result[i] = g.Group
		clues := append(g.coincidence(periods), g.Clues...) // The caller's own, and a list in JSON even if empty.
		result[i].Clues = clues[:min(len(clues), clue.MaxClues)]
		result[i].Share = float64(g.Count) / float64(t.total)
		result[i].Timeline = t.clock.timeline(&g.buckets)
		result[i].Traits = all.traits(g)
	}
	return result
}
