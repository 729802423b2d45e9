package run

import (
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/message"
)

// metIDs gathers the ids of the messages that a run meets, until the journal is next written.
type metIDs struct {
	mu  sync.Mutex
	ids []message.ID
	// flushing keeps an intent from being written while another goroutine has yet to write its ids.
	flushing wait.Mutex
}

func (s *metIDs) add(id message.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids = append(s.ids, id)
}

func (s *metIDs) flush(w *journal.Writer) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	s.mu.Lock()
	ids := s.ids
	s.ids = nil
	s.mu.Unlock()
	if len(ids) == 0 {
		return nil
	}
	return w.Saw(ids)
}

// listingJournal writes what has been seen ahead of each intent and each outcome, so that both share one sync.
type listingJournal struct {
	*journal.Writer
	seen *metIDs
}

func (j listingJournal) Intend(entries []journal.Entry) (int, error) {
	if err := j.seen.flush(j.Writer); err != nil {
		return 0, err
	}
	return j.Writer.Intend(entries)
}

// Report lists what has been read since the intent. A resume then knows of a twin that stands right behind the batch.
func (j listingJournal) Report(outcome journal.Outcome) error {
	if err := j.seen.flush(j.Writer); err != nil {
		return err
	}
	return j.Writer.Report(outcome)
}

// landmarks are the messages of a queue that a fixed selection leaves out. Such a run lists none as seen, so each
// of its entries names the nearest one ahead, by which a resume knows the message's place. The zero value notes nothing.
type landmarks struct {
	listed    map[message.ID]int
	positions []int
	ids       []message.ID
}

// note is told of messages in the queue's order, and passes over those that it has heard of.
func (l *landmarks) note(id message.ID, tag broker.Tag) {
	isNew := len(l.positions) == 0 || tag.Position() > l.positions[len(l.positions)-1]
	if l.listed != nil && l.listed[id] == 0 && isNew {
		l.positions, l.ids = append(l.positions, tag.Position()), append(l.ids, id)
	}
}

// ahead returns the zero id if there is none ahead of a message.
func (l *landmarks) ahead(tag broker.Tag) (id message.ID) {
	if i, _ := slices.BinarySearch(l.positions, tag.Position()); i > 0 {
		id = l.ids[i-1]
	}
	return id
}
