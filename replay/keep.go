package replay

import "github.com/acemq/acemq-tui/internal/engine/journal"

// keep is the stage that puts each original on disk. It does so while the copy awaits its confirm, so that the
// compression and the sync add nothing to the time for which a message is in flight.
func (r *Pipeline) keep(published <-chan *move, kept chan<- *move) {
	var originals []journal.Original
	for batch := gather(published, nil); len(batch) > 0; batch = gather(published, batch[:0]) {
		for _, mv := range batch {
			if mv.Stay == nil && (mv.discard || mv.sent) && !mv.requeued {
				originals = append(originals, mv.original())
			}
		}
		if err := r.Journal.SaveOriginals(originals); err != nil {
			r.stop(err) // The batch goes on, so that its confirms are recorded. The journal lets none of it be removed.
		}
		for _, mv := range batch {
			kept <- mv
		}
		clear(originals)
		clear(batch)
		originals = originals[:0]
	}
}

// original is kept for good if the run leaves no faithful copy of it anywhere else.
func (mv *move) original() journal.Original {
	shelf := journal.Evictable
	if mv.discard || !mv.Patch.IsZero() {
		shelf = journal.Lasting
	}
	return journal.Original{Entry: mv.number, Message: mv.Message, Shelf: shelf}
}
