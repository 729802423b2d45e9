package run

import (
	"sync"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/message"
)

// metIDs gathers the ids of the messages that a run meets, until the journal is next written.
type metIDs struct {
	mu  sync.Mutex
	ids []message.ID
}

func (s *metIDs) add(id message.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids = append(s.ids, id)
}

func (s *metIDs) flush(w *journal.Writer) error {
	s.mu.Lock()
	ids := s.ids
	s.ids = nil
	s.mu.Unlock()
	if len(ids) == 0 {
		return nil
	}
	return w.Saw(ids)
}

// listingJournal writes what has been seen ahead of each intent, so that both share one sync.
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
