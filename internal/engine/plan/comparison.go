package plan

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// Comparison applies an Ordering to the messages of all a run's sources. It reads no source itself, and is not safe for
// concurrent use.
type Comparison struct {
	Ordering
	expressions
	places     []source.Place
	candidates []*candidate
	seed       maphash.Seed
	// limit, unless it is 0, is the most messages that get a turn.
	limit int
	// isRules means that a watcher's rule has made the request.
	isRules bool
}

// Met is a message as a comparison is shown it.
type Met struct {
	*letter.Letter
	// Source is the index of its place.
	Source int
	// Target names where it would be sent, within Vhost.
	Vhost    string
	Target   replay.Destination
	Selected bool
	// Outdone means that an earlier run has superseded it, and has sent its sibling.
	Outdone bool
}

type candidate struct {
	id                message.ID
	variant           uint32
	source            int
	target            target
	selected, outdone bool
	same, key         filter.Digest
	rank              filter.Rank
	// body is a hash of it.
	body uint64
	// arrived never falls within a source. So it merges several by their times of failure, and keeps the order of each.
	arrived time.Time
	// replays counts the times that it has been replayed before, most recently at sentAt.
	replays int
	sentAt  time.Time

	// by is the sibling that supersedes it. twins is as in Sibling.
	by    *candidate
	twins int
}

func (c *candidate) hasTurn() bool { return c.selected && !c.outdone && c.by == nil }

// compare puts a message that has come back before those that have never been sent. It stands at the tail of its queue,
// but was the older when its turn came, and so was one that has come back more often.
func (c *candidate) compare(other *candidate) int {
	return cmp.Or(c.rank.Compare(other.rank), cmp.Compare(other.replays, c.replays), c.sentAt.Compare(other.sentAt), c.arrived.Compare(other.arrived))
}

type target struct {
	vhost string
	replay.Destination
}

// valueAt is a value within one target.
type valueAt struct {
	target target
	value  filter.Digest
}

// NewComparison is for a request whose sources are at these places.
func NewComparison(r Request, places []source.Place) (*Comparison, error) {
	compiled, err := r.Ordering.compile(r.Select.At)
	return &Comparison{Ordering: r.Ordering, expressions: compiled, places: places, seed: maphash.MakeSeed(), limit: r.Select.Limit, isRules: r.Rule != ""}, err
}

// Add takes each source's messages in their order, one source after the other. The limit plays no part in Selected.
func (c *Comparison) Add(m Met) {
	added := &candidate{
		source: m.Source, target: target{m.Vhost, m.Target}, selected: m.Selected, outdone: m.Outdone,
		key: c.key.Digest(m.Letter), same: c.sameBy.Digest(m.Letter),
	}
	if !m.Selected && (m.Outdone || added.key == filter.Digest{} && added.same == filter.Digest{}) {
		return
	}
	added.id, added.variant, added.body = m.ID(), m.Variant(), maphash.Bytes(c.seed, m.Content().Body)
	if added.replays = convention.ReplaysTo("", m.Content(), m.Failure()); added.replays > 0 {
		_, added.sentAt, _ = convention.Replayed(m.Content())
	}
	added.rank, added.arrived = c.orderBy.Rank(m.Letter), m.Failure().At
	if n := len(c.candidates); n > 0 && c.candidates[n-1].source == m.Source && c.candidates[n-1].arrived.After(added.arrived) {
		added.arrived = c.candidates[n-1].arrived
	}
	c.candidates = append(c.candidates, added)
}

// Arrangement is what a comparison has decided.
type Arrangement struct {
	// Sources are the indexes of the places, in the order in which they must take their turns.
	Sources []int
	Notes   []remedy.Sentence

	lineups []Lineup
	stays   []stayList
}

// Fix returns the request of the source at an index, with what was decided in place of its selection.
func (a Arrangement) Fix(r Request, index int) Request {
	r.Lineup, r.Stays = &a.lineups[index], a.stays[index].stays
	r.Select = replay.Selection{Exact: map[message.ID]int{}}
	for _, turn := range r.Lineup.Turns {
		r.Select.Exact[turn.ID]++
	}
	return r
}

// Arrange ends the comparison.
func (c *Comparison) Arrange() (Arrangement, error) {
	notes, err := c.notes()
	if err != nil {
		return Arrangement{}, err
	}
	ranks := make([]filter.Rank, len(c.candidates))
	for i, m := range c.candidates {
		ranks[i] = m.rank
	}
	filter.Align(ranks)
	slices.SortStableFunc(c.candidates, (*candidate).compare)
	if err := c.supersede(); err != nil {
		return Arrangement{}, err
	}
	c.applyLimit()
	if n := c.countUnlike(); n > 0 && c.UniqueBy != "" {
		notes = append(notes, remedy.Say("%s with another body than the one that is sent: those may be no copies. To tell them apart, %s",
			text.Count(n, "superseded message"), remedy.Pass(remedy.UniqueBy).Of("["+c.UniqueBy+", body]")))
	}

	a := Arrangement{Sources: c.orderOfSources(), Notes: notes, lineups: make([]Lineup, len(c.places)), stays: make([]stayList, len(c.places))}
	if err := c.lineUp(a); err != nil {
		return Arrangement{}, err
	}
	for _, m := range c.candidates {
		own, superseded := &a.lineups[m.source], Superseded{ID: m.id, Variant: m.variant, By: c.sibling(m.by, m.source), To: m.target.Destination}
		if m.selected && !m.hasTurn() {
			own.Superseded = append(own.Superseded, superseded)
		} else if !m.selected && m.by != nil {
			own.Bystanders = append(own.Bystanders, superseded)
		}
	}
	return a, nil
}

// orderOfSources has each source go when its first message is due. Those that send nothing come last.
func (c *Comparison) orderOfSources() (order []int) {
	listed := make([]bool, len(c.places))
	list := func(index int) {
		if !listed[index] {
			listed[index], order = true, append(order, index)
		}
	}
	for _, m := range c.candidates {
		if m.hasTurn() {
			list(m.source)
		}
	}
	for index := range c.places {
		list(index)
	}
	return order
}

// chain is the messages of one key so far.
type chain struct {
	number int
	last   *candidate
	// broken, once set, is why all the later ones stay.
	broken *replay.Obstacle
}

// lineUp gives out the turns. Sources go one after the other, so no message can follow one whose source comes later.
func (c *Comparison) lineUp(a Arrangement) error {
	turnOf := make([]int, len(c.places))
	for turn, index := range a.Sources {
		turnOf[index] = turn
	}
	cannotFollow := func(m, older *candidate) bool { return older != nil && turnOf[older.source] > turnOf[m.source] }
	type twin struct {
		source int
		id     message.ID
	}
	chains, lastFor, twins := map[valueAt]*chain{}, map[target]*candidate{}, map[twin]int{}
	for _, m := range c.candidates {
		ch := chains[valueAt{m.target, m.key}]
		if ch == nil && m.key != (filter.Digest{}) {
			ch = &chain{number: len(chains) + 1}
			chains[valueAt{m.target, m.key}] = ch
		}
		if ch != nil && !m.selected && !m.outdone && m.by == nil {
			ch.broken = cmp.Or(ch.broken, overtaking("is not selected: select that too, or %s", remedy.LeaveOut(remedy.Key)))
		}
		if !m.hasTurn() {
			continue
		}
		if older := lastFor[m.target]; c.Key == "" && cannotFollow(m, older) && older.rank.Compare(m.rank) < 0 {
			one, other := c.places[m.source].Queue, c.places[older.source].Queue
			return problem.Refusef("%s would mix the messages of %q with those of %q, and a run sends from one queue after the other. Gather them in one first: %s",
				remedy.OrderBy, one, other, remedy.Command("park", other).With(remedy.All).With(remedy.ToQueue, one))
		} else if !cannotFollow(m, older) {
			lastFor[m.target] = m
		}
		m.twins = twins[twin{m.source, m.id}]
		twins[twin{m.source, m.id}]++

		own, turn := &a.lineups[m.source], Turn{ID: m.id, Variant: m.variant}
		if ch != nil {
			turn.Key = ch.number
			if ch.broken == nil && cannotFollow(m, ch.last) {
				ch.broken = overtaking("is in %q, whose turn comes later: replay them once that has gone", c.places[ch.last.source].Queue)
			}
			c.follow(ch, m, own, &a.stays[m.source])
		}
		own.Turns = append(own.Turns, turn)
	}
	return nil
}

// follow adds a message to its chain, or has it stay.
func (c *Comparison) follow(ch *chain, m *candidate, own *Lineup, stays *stayList) {
	if ch.broken != nil {
		stays.add(*ch.broken, m.id, 1)
		return
	}
	if ch.last != nil && ch.last.source != m.source {
		if own.Awaits == nil {
			own.Awaits = map[int]Sibling{}
		}
		own.Awaits[ch.number] = *c.sibling(ch.last, m.source)
	}
	ch.last = m
}

func overtaking(which string, args ...any) *replay.Obstacle {
	return &replay.Obstacle{Why: remedy.Say("they would overtake an older message with the same key, which "+which, args...), Guard: true}
}

// sibling names a message, which may be nil, as the source at an index sees it.
func (c *Comparison) sibling(m *candidate, from int) *Sibling {
	if m == nil {
		return nil
	}
	s := &Sibling{ID: m.id, Twins: m.twins}
	if m.source != from {
		s.Place = c.places[m.source]
	}
	return s
}

// notes tell of the selected messages that lack a value. If they all do, a field is most likely misspelt, and going on
// would send every copy, or in any order. A rule's few messages in one pass prove no such thing.
func (c *Comparison) notes() (notes []remedy.Sentence, err error) {
	selected := slices.DeleteFunc(slices.Clone(c.candidates), func(m *candidate) bool { return !m.selected })
	note := func(option remedy.Option, expression string, lacks func(*candidate) bool, consequence string) {
		lacking := 0
		for _, m := range selected {
			if lacks(m) {
				lacking++
			}
		}
		switch {
		case expression == "" || lacking == 0:
		case lacking == len(selected) && lacking > 1 && !c.isRules:
			err = problem.Refusef("none of the %s has a value for %s: correct that, or %s", text.Count(lacking, "selected message"), expression, remedy.LeaveOut(option))
		default:
			notes = append(notes, remedy.Say("%s with no value for %s: %s", text.Count(lacking, "selected message"), expression, consequence))
		}
	}
	note(c.Option(), c.UniqueBy+c.LatestBy, func(m *candidate) bool { return m.same == filter.Digest{} }, "each of those is sent")
	note(remedy.OrderBy, c.OrderBy, func(m *candidate) bool { return m.rank == nil }, "those go last")
	note(remedy.Key, c.Key, func(m *candidate) bool { return m.key == filter.Digest{} }, "those wait for no other")
	return notes, err
}
