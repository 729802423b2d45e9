package team

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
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

// sendFrames returns the size of those that are now in the second stream. If there is no such stream, or this login may
// not write to it, the run is mirrored without them.
func (r *Record) sendFrames(ctx context.Context, run string, frames []journal.Frame) (size int64, err error) {
	if len(frames) == 0 {
		return 0, nil
	}
	if takes, err := r.TakesOriginals(ctx); !takes {
		return 0, err
	}
	var entries []entry
	for _, frame := range frames {
		e := r.newEntry(kindFrame)
		e.Run, e.Shelf, e.Place = run, frame.Shelf, frame.At
		if e.payload, err = r.Journals.FrameData(run, frame); err != nil {
			return 0, err
		} else if e.payload != nil { // Otherwise it has been evicted.
			entries, size = append(entries, e), size+frame.Size
		}
	}
	err = r.write(ctx, Originals, entries...)
	if errors.Is(err, broker.ErrDenied) || errors.Is(err, broker.ErrNotFound) {
		r.complain(unkept, err)
		r.setTakesOriginals(false)
		return 0, nil
	}
	return size, err
}

// TakesOriginals reports whether the record has its second stream.
func (r *Record) TakesOriginals(ctx context.Context) (bool, error) {
	r.mu.Lock()
	takes, isKnown := r.takesOriginals, time.Since(r.originalsAskedAt) < time.Minute
	r.mu.Unlock()
	if isKnown {
		return takes, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := r.Vhost.Depth(ctx, Originals)
	isMissing := errors.Is(err, broker.ErrNotFound) && !broker.NodeIsDown(err)
	if err != nil && !isMissing && !errors.Is(err, broker.ErrDenied) { // A login that may not ask may still write.
		return false, explain(err)
	}
	r.setTakesOriginals(!isMissing)
	return !isMissing, nil
}

func (r *Record) setTakesOriginals(takes bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.takesOriginals, r.originalsAskedAt = takes, time.Now()
}

// Unkept lists this machine's runs that are in the record without some of their originals.
func (r *Record) Unkept() (runs []string) {
	r.reading.Lock()
	defer r.reading.Unlock()
	for run, shared := range r.cache.Runs {
		if !shared.Lacks {
			continue
		}
		if s, err := r.Journals.Summary(run); err == nil && !s.FromRecord && r.Journals.HasOriginals(run) {
			runs = append(runs, run)
		}
	}
	slices.Sort(runs)
	return runs
}

// pushOriginals adds those that this machine has of a run, as far as the record takes any.
func (r *Record) pushOriginals(ctx context.Context, run string) error {
	e := r.newEntry(kindKept)
	e.Run = run
	for excerpt := (journal.Excerpt{HasMore: true}); excerpt.HasMore; {
		var err error
		if excerpt, err = r.Journals.Excerpt(run, excerpt.To, excerptSize); err != nil {
			return err
		}
		size, err := r.sendFrames(ctx, run, excerpt.Frames)
		if err != nil {
			return err
		}
		e.Kept += size
	}
	if e.Kept == 0 {
		return nil
	}
	return r.write(ctx, Stream, e)
}

// pushUnkept is for the commands that an operator runs for the record's sake, since it can take long.
func (r *Record) pushUnkept(ctx context.Context) error {
	for _, run := range r.Unkept() {
		if err := r.pushOriginals(ctx, run); err != nil {
			return err
		}
	}
	return nil
}
