package story

import (
	"cmp"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// Message is the story of one message, through all its failures and the runs that moved it.
type Message struct {
	// ID is the latest that it has had, since each failure changes that.
	ID        message.ID `json:"id"`
	MessageID string     `json:"message_id"`
	Vhost     string     `json:"vhost"`
	// Queues are where it was found now.
	Queues []string `json:"queues"`
	// Events are oldest first. Omitted counts the earlier moves that they leave out.
	Events  []Event `json:"events"`
	Omitted int     `json:"omitted,omitempty"`
	// Letter is the message as it was last seen, without masks, or nil if no original of it is at hand.
	Letter *letter.Letter `json:"-"`
}

// Event is either a failure or a move. A failure that does not say when it was has no time.
type Event struct {
	At      time.Time `json:"at,omitzero"`
	Failure *Failure  `json:"failure,omitempty"`
	Move    *Move     `json:"move,omitempty"`
}

// Failure has the message's own error, masked. Without the original it has its cause instead, as the journal does.
type Failure struct {
	Error  string `json:"error"`
	Origin string `json:"origin,omitempty"`
}

// Move is what one run did with the message.
type Move struct {
	Run
	// To is empty if the message was discarded.
	To      string `json:"to,omitempty"`
	Edited  bool   `json:"edited,omitempty"`
	InDoubt bool   `json:"in_doubt,omitempty"`
	Command string `json:"command,omitempty"`
}

// LastMove is nil if no run has moved the message.
func (m *Message) LastMove() *Move {
	for _, e := range slices.Backward(m.Events) {
		if e.Move != nil {
			return e.Move
		}
	}
	return nil
}

// sighting is a message in a queue now, or as a run took it.
type sighting struct {
	// place has a queue only in the first case, and run is set only in the second.
	place  source.Place
	run    *searched
	entry  journal.Entry
	letter *letter.Letter
	// lasting and doubt are as in journal.Move.
	lasting, doubt bool
	// resumed is set if the run had been taken up again before it came to the message.
	resumed *journal.Remark
}

// at is when the attempt began that moved it. What is in a queue now comes after every move.
func (s sighting) at() time.Time {
	switch {
	case s.run == nil:
		return time.Unix(1<<40, 0)
	case s.resumed != nil:
		return s.resumed.At
	}
	return s.run.Started
}

// mostMoves bounds a story, since a publisher may give all its messages one message_id.
const mostMoves = 100

// tell puts the sightings of one message in order.
func tell(journals *journal.Store, sightings []sighting) Message {
	slices.SortStableFunc(sightings, func(a, b sighting) int { return a.at().Compare(b.at()) })
	m := Message{Queues: []string{}, Events: []Event{}}
	told := map[message.ID]bool{}
	for _, s := range sightings {
		m.ID, m.MessageID, m.Vhost = s.entry.ID, cmp.Or(s.entry.MessageID, m.MessageID), s.place.Vhost
		m.Letter = cmp.Or(s.letter, m.Letter)
		failed := s.failure()
		// A park or an undo may stamp a message, which changes its id but is no new failure.
		if failed.Failure != nil && !told[s.entry.ID] && !m.onlyRests(failed) {
			m.Events = slices.Insert(m.Events, m.placeOf(failed, s.letter), failed)
		}
		told[s.entry.ID] = true
		if s.run != nil {
			m.Events = append(m.Events, s.move(journals))
		} else if !slices.Contains(m.Queues, s.place.Queue) {
			m.Queues = append(m.Queues, s.place.Queue)
		}
	}
	return m
}

// placeOf returns where a failure belongs among the events so far. That is the end, unless it is the failure of another copy with
// the same name, as when two services fail on one event. That copy may have lain in its queue while runs moved the first,
// and has not come back from them.
func (m *Message) placeOf(failed Event, l *letter.Letter) int {
	var replayedAt time.Time
	if l != nil {
		_, replayedAt, _ = convention.Replayed(l.Content())
	}
	// A failure follows the replay whose stamp it has, even if it is undated or the consumer's clock is behind.
	if !replayedAt.IsZero() && failed.At.Before(replayedAt.Truncate(time.Second)) {
		return len(m.Events)
	}
	origin := ""
	for i, e := range m.Events {
		if e.Failure != nil {
			origin = e.Failure.Origin
		}
		isLater := !failed.At.IsZero() && failed.At.Before(e.At.Truncate(time.Second)) // The broker's times are whole seconds.
		isElsewhere := e.Move != nil && replayedAt.IsZero() && !failed.At.After(e.At) &&
			areApart(origin, failed.Failure.Origin) && e.Move.To != failed.Failure.Origin
		if isLater || isElsewhere {
			return i
		}
	}
	return len(m.Events)
}

// areApart is false if either origin is unknown.
func areApart(origin, other string) bool { return origin != "" && other != "" && origin != other }

// onlyRests reports whether a failure is the last one told, with no replay since.
func (m *Message) onlyRests(failed Event) bool {
	for _, e := range slices.Backward(m.Events) {
		if e.Failure != nil {
			return e.At.Unix() == failed.At.Unix() && !areApart(e.Failure.Origin, failed.Failure.Origin) && m.LastMove() != nil
		} else if e.Move.Action == plan.Replay {
			return false
		}
	}
	return false
}

func (s sighting) failure() (e Event) {
	if s.letter == nil {
		if i := slices.IndexFunc(s.run.End.Causes, func(c journal.MovedCause) bool { return c.Group == s.entry.Group }); i >= 0 {
			return Event{At: unix(s.entry.FailedAt), Failure: &Failure{Error: s.run.End.Causes[i].Text}}
		}
		return e
	}
	shown := s.letter.Whole()
	f := shown.Failure()
	if f.Convention+f.Error == "" {
		return e
	}
	if f.Moment == convention.Failed {
		e.At = f.At
	}
	e.Failure = &Failure{Error: text.Cut(shown.RootError(), 500), Origin: f.Origin.Queue}
	return e
}

func (s sighting) move(journals *journal.Store) Event {
	if s.run.told == nil {
		s.run.told = new(runOf(journals, s.run.Summary))
	}
	move := &Move{Run: *s.run.told, To: s.entry.To, InDoubt: s.doubt, Command: s.run.Command}
	move.Count = s.run.End.Moved
	move.Edited = s.lasting && s.entry.To != "" // Only an edit or a discard keeps an original for good.
	if r := s.resumed; r != nil {
		move.At, move.Operator, move.Note = r.At, r.Operator, cmp.Or(r.Note, move.Note)
	}
	return Event{At: s.at(), Move: move}
}
