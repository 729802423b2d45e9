package team

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

// clockSlack is how far the clocks of the broker and the operators are expected to differ.
const clockSlack = 2 * time.Minute

// frameKey tells a frame from the others, and from one that another version of the run had in its place.
type frameKey struct {
	run         string
	shelf       journal.Shelf
	place, size int64
}

// Fetch downloads the originals that this machine lacks of some runs, with their parts. It returns how many of those are
// still missing, as the record never had them or retention has taken them.
func (r *Record) Fetch(ctx context.Context, runs ...string) (missing int, err error) {
	wanted, from, until := map[frameKey]journal.Frame{}, int64(0), int64(0)
	r.Sync(ctx)
	for _, run := range r.withParts(runs) {
		frames, err := r.Journals.MissingFrames(run)
		if err != nil {
			return 0, err
		}
		shared, _ := r.sharedRun(run)
		for _, f := range frames {
			if missing += len(f.Entries); shared.KeptFrom == 0 {
				continue
			}
			wanted[frameKey{run, f.Shelf, f.At, f.Size}] = f
			if until = max(until, shared.At); from == 0 || shared.KeptFrom < from {
				from = shared.KeptFrom
			}
		}
	}
	if len(wanted) == 0 {
		return missing, nil
	}
	// The stream is searched by time, and only if a clock is far out is it read from its start.
	d := download{Record: r, wanted: wanted, until: time.Unix(until, 0).Add(clockSlack), pieces: assembly{}, first: -1}
	err = d.from(ctx, broker.StreamRead{Since: time.Unix(from, 0).Add(-clockSlack)})
	if err == nil && len(wanted) > 0 && d.first != 0 {
		d.until = time.Unix(until, 0).Add(24 * time.Hour)
		err = d.from(ctx, broker.StreamRead{})
	}
	if err != nil && !errors.Is(err, broker.ErrNotFound) || broker.NodeIsDown(err) {
		return missing - d.found, remedy.Errorf("the originals cannot be fetched from %s: %w", Originals, explain(err))
	}
	return missing - d.found, nil
}

// withParts lists the journals of some runs that may have originals on another machine.
func (r *Record) withParts(runs []string) (journals []string) {
	for _, run := range runs {
		s, err := r.Journals.Summary(run)
		if err != nil {
			continue // Its reader says why.
		}
		ids := []string{run}
		for i := range s.Parts {
			ids = append(ids, journal.PartID(run, i))
		}
		for _, id := range ids {
			if _, isShared := r.sharedRun(id); r.Journals.Has(id) && (isShared || s.FromRecord) {
				journals = append(journals, id)
			}
		}
	}
	return journals
}

// download is a search of the second stream.
type download struct {
	*Record
	wanted map[frameKey]journal.Frame
	// until is a time by which all of them had been written.
	until  time.Time
	pieces assembly
	// found counts originals. first is the offset at which the search began.
	found int
	first int64
}

func (d *download) from(ctx context.Context, start broker.StreamRead) error {
	start.Stream, start.Visit, start.Unreadable = Originals, d.take, func(int64) {} // One that was wanted is counted as missing.
	return d.readStream(ctx, start)
}

func (d *download) take(m *message.Message) error {
	if d.first < 0 {
		d.first = m.Offset
	}
	e, _ := d.pieces.add(d.codec, m) // Likewise.
	if e == nil || e.Kind != kindFrame {
		return nil
	}
	key := frameKey{e.Run, e.Shelf, e.Place, int64(len(e.payload))}
	if frame, isWanted := d.wanted[key]; isWanted {
		if err := d.Journals.PutFrame(e.Run, frame, e.payload); errors.Is(err, journal.ErrNotTheFrame) {
			d.Notify(remedy.Plain(fmt.Sprintf("the entry at offset %d of %s is skipped: %v", m.Offset, Originals, err)))
			return nil
		} else if err != nil {
			return err
		}
		d.found += len(frame.Entries)
		delete(d.wanted, key)
	}
	if len(d.wanted) == 0 || e.At.After(d.until) {
		return io.EOF
	}
	return nil
}
