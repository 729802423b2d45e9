package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// split gives up the lines of a run's journal from the fork on, since another machine has gone on from there. The caller
// has the run's lock, and rewrites the journal next.
//
// Say that a discard went on through an alarm, and that a colleague who saw only its start has abandoned it. What it took
// after that start then becomes a finished run of its own, which lists its messages in doubt, can be undone, and is mirrored
// like any other. split returns that run's id, or "".
func (s *Store) split(run string, lines [][]byte, fork int) (id string, err error) {
	var h Header
	if err := json.Unmarshal(lines[0], &h); err != nil {
		return "", unreadable(run, err)
	}
	records := make([]Record, len(lines))
	for i := 1; i < len(lines); i++ {
		_ = json.Unmarshal(lines[i], &records[i]) // A torn line has no effect.
	}
	common := NewState(h)
	for i := range records[:fork] {
		common.Apply(&records[i])
	}
	// The id follows from the lines, so a kill before the journal is rewritten does not make a second such run.
	h.Run = fmt.Sprintf("%08x", Mark{Lines: HeadLines}.After(lines...).Sum)
	h.SplitFrom, h.Started, h.FromRecord, h.Record = run, time.Now().UTC(), false, cmp.Or(h.Record, UnknownRecord)
	h.Note = fmt.Sprintf("what run %s did on one machine, unknown to another that went on with it", run)
	for _, r := range records {
		if r.Remark != nil {
			h.Operator = r.Remark.Operator
		}
	}
	if id, err = s.createSplit(h, records[:fork], records[fork:], common); err != nil {
		return "", err
	}
	// The other machine's frames belong where this one's lie.
	for shelf := range shelves {
		if path := s.originalsPath(run, shelf); s.sizeOf(path) > common.ends[shelf] {
			err = errors.Join(err, disk.Truncate(s.disk, path, common.ends[shelf]))
		}
	}
	return id, err
}

// createSplit returns "" if the machine has done nothing to any message by itself.
//
// Entries keep their numbers, and frames their places. So the new journal has every intent, and begins by dropping the
// entries that are the other version's: all that were confirmed or given up before the fork.
func (s *Store) createSplit(h Header, before, own []Record, common *State) (string, error) {
	isTheirs := func(entry int) bool {
		open := common.open[entry]
		return entry < common.next && (open == nil || open.Confirmed)
	}
	var handover Outcome
	for entry := range common.next {
		if isTheirs(entry) {
			handover.Dropped = append(handover.Dropped, entry)
		}
	}
	records := []*Record{{Request: common.Request}}
	for _, r := range before {
		if r.Intent != nil {
			records = append(records, &Record{Intent: r.Intent})
		}
		handover.Kept = append(handover.Kept, r.frames()...)
	}
	records = append(records, &Record{Outcome: &handover})
	var entries []Entry
	for _, r := range slices.Concat(before, own) {
		entries = append(entries, r.Intent...)
	}
	for _, r := range own {
		if o := r.Outcome; o != nil {
			o.Confirmed = slices.DeleteFunc(o.Confirmed, isTheirs)
			for _, entry := range o.Confirmed {
				if h.Copies && entry >= 0 && entry < len(entries) { // Nothing has kept the other machine from copying it too.
					o.Doubts = append(o.Doubts, entries[entry].Ref)
				}
			}
		}
		if r.Settled = slices.DeleteFunc(r.Settled, isTheirs); r.Intent != nil || r.Outcome != nil || len(r.Settled) > 0 {
			records = append(records, &r)
		}
	}
	state := NewState(h)
	for _, r := range records {
		state.Apply(r)
	}
	end := End{At: h.Started, Finished: true, Matched: state.Moved, Moved: state.Moved, Discarded: state.Discarded, InDoubt: len(state.InDoubt())}
	switch {
	case end.Moved+end.Discarded+end.InDoubt+state.Resent == 0:
		return "", nil
	case s.Has(h.Run):
		return h.Run, nil
	}
	for shelf := range shelves {
		if err := s.copyOriginals(h.SplitFrom, h.Run, shelf); err != nil {
			return "", writeError(err)
		}
	}
	w, err := s.create(h, append(records, &Record{End: &end}))
	if err != nil {
		return "", err
	}
	w.Unlock()
	return h.Run, nil
}

func (s *Store) copyOriginals(from, to string, shelf Shelf) error {
	source, err := disk.Open(s.disk, s.originalsPath(from, shelf))
	if isMissing(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	draft, err := disk.NewDraft(s.disk, s.originalsPath(to, shelf), disk.Synced)
	if err != nil {
		return err
	}
	defer draft.Abort()
	if _, err := io.Copy(draft, source); err != nil {
		return err
	}
	return draft.Commit()
}
