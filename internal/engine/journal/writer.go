package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// errWrite marks every failure to write a journal.
var errWrite = errors.New("the journal cannot be written")

// Writer appends to one run's journal, which it has locked. It is safe for concurrent use.
//
// After one failed write it refuses all others, so that only the last line can be torn.
type Writer struct {
	file *appendFile
	lock io.Closer
	// mirror is nil unless the run is in a team's record.
	mirror Mirror

	keeping sync.Mutex
	keeper  keeper

	mu      sync.Mutex
	state   *State
	failure error
	// halt is why nothing more may be sent or removed, though the journal itself can still be written.
	halt error
	// unlisted are the frames of originals that the journal has yet to name. overCap is as in Outcome.
	unlisted []Frame
	overCap  bool
}

// Mirror keeps a copy of a journal on the broker. Its methods may be called at the same time.
type Mirror interface {
	// Flush copies what has been written so far. The run waits for it as it does for the disk. An error halts the run,
	// so a mirror that the run can do without returns none.
	Flush() error
	// Retry says that the run has just connected, so the next Flush goes by nothing that it knew.
	Retry()
	Close()
}

// MirrorTo sets the mirror, before anything is written.
func (w *Writer) MirrorTo(m Mirror) { w.mirror = m }

func (w *Writer) flush() {
	if err := w.mirror.Flush(); err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.halt = cmp.Or(w.halt, err)
	}
}

// Read calls read with the state, which must not be kept or changed.
func (w *Writer) Read(read func(*State)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	read(w.state)
}

// Begin starts an attempt on a source of the given depth.
func (w *Writer) Begin(depth int) error {
	err := w.append(&Record{Attempt: &Attempt{At: time.Now().UTC(), Depth: depth}})
	if w.mirror != nil {
		w.mirror.Retry()
		w.flush()
	}
	return err
}

// Remark records who is taking the run up again.
func (w *Writer) Remark(r Remark) error {
	r.At = time.Now().UTC()
	return w.append(&Record{Remark: &r})
}

// Saw records messages that belong to the run. It leaves syncing to the next record: if this one
// is lost, a resume is merely less sure of them.
func (w *Writer) Saw(ids []message.ID) error { return w.append(&Record{Seen: ids}) }

// Intend puts entries on disk before they are published, and returns the number of the first.
func (w *Writer) Intend(entries []Entry) (first int, err error) {
	r := &Record{Intent: entries}
	line, err := json.Marshal(r)
	if err != nil {
		return 0, err
	}
	w.mu.Lock()
	first = w.state.next
	if err = w.halt; err == nil {
		err = w.write(line)
	}
	if err == nil {
		w.state.Apply(r)
	}
	w.mu.Unlock()
	if err != nil {
		return 0, err
	}
	return first, w.sync()
}

// SaveOriginals puts originals on disk. The next Report says where they are. After an error, every Report fails too.
func (w *Writer) SaveOriginals(originals []Original) error {
	if len(originals) == 0 || w.halted() != nil {
		return w.halted()
	}
	w.keeping.Lock()
	frames, err := w.keeper.keep(originals)
	w.mu.Lock()
	w.unlisted, w.overCap = append(w.unlisted, frames...), w.keeper.overCap
	w.mu.Unlock()
	w.keeping.Unlock()
	if err != nil {
		w.stopFor(err)
	}
	return w.halted()
}

// Report puts an outcome on disk, and its originals before it. Nothing in it may be acknowledged after an error.
func (w *Writer) Report(o Outcome) error {
	_ = w.SaveOriginals(o.Originals) // The sync returns its error.
	w.mu.Lock()
	o.Kept, o.OverCap, w.unlisted = w.unlisted, w.overCap, nil
	w.mu.Unlock()
	// What was confirmed is recorded even without its originals, so that a resume does not send it again.
	o.Unacked = o.Unacked || w.halted() != nil
	r := &Record{Outcome: &o}
	for i, stay := range o.Stayed {
		if stay.Quotes && r.Local == nil {
			r.Local, o.Stayed = o.Stayed, slices.Clone(o.Stayed)
		}
		if stay.Quotes {
			o.Stayed[i].Why, o.Stayed[i].Remedies = WithheldReason, nil
		}
	}
	if err := w.append(r); err != nil {
		return err
	}
	return w.sync()
}

func (w *Writer) halted() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.halt
}

// stopFor halts the run. If its files have been deleted, it first writes them again.
func (w *Writer) stopFor(cause error) {
	if errors.Is(cause, errDeleted) {
		w.keeping.Lock()
		defer w.keeping.Unlock()
		for _, file := range append(w.keeper.openFiles(), w.file) {
			if err := file.restore(); err != nil {
				cause = writeError(err)
			}
		}
	} else {
		cause = writeError(cause)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.halt = cmp.Or(w.halt, cause)
}

// Settled records committed acknowledgements. It leaves syncing to the next record: if this one is
// lost, the entries are merely in doubt.
func (w *Writer) Settled(entries []int) error { return w.append(&Record{Settled: entries}) }

// LeaveTrail records where the attempt has sent its messages.
func (w *Writer) LeaveTrail(trail json.RawMessage) error { return w.append(&Record{Trail: trail}) }

// Close ends the attempt and unlocks the journal.
func (w *Writer) Close(end End) error {
	end.At = time.Now().UTC()
	w.Read(func(s *State) { end.Causes = s.Causes() })
	err := w.append(&Record{End: &end})
	if err == nil {
		err = w.sync()
	}
	if err == nil && end.isFinal() {
		_ = w.keeper.store.announce(w.state.Header, &end) // Without the line, the next question reads the journal, and adds it.
	}
	w.Unlock()
	return err
}

// Unlock closes the journal without a word in it.
func (w *Writer) Unlock() {
	for _, file := range append(w.keeper.openFiles(), w.file) {
		file.close()
	}
	if w.mirror != nil {
		w.mirror.Close()
	}
	_ = w.lock.Close()
}

// append records something that has happened, so the state takes it even if the disk does not.
func (w *Writer) append(r *Record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.state.Apply(r)
	return w.write(line)
}

func (w *Writer) write(line []byte) error {
	if w.failure == nil {
		if err := w.file.write(append(line, '\n')); err != nil {
			w.failure = writeError(err)
		}
	}
	return w.failure
}

// sync runs outside the lock, so that an intent and an outcome can wait for the disk together.
func (w *Writer) sync() error {
	var flushing sync.WaitGroup
	if w.mirror != nil {
		flushing.Go(w.flush)
	}
	err := w.file.sync()
	flushing.Wait()
	if errors.Is(err, errDeleted) {
		w.stopFor(err)
		err = nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil && w.failure == nil {
		w.failure = writeError(err)
	}
	return cmp.Or(w.failure, w.halt)
}

func writeError(err error) error {
	return fmt.Errorf("%w (%w): free some space there, or point XDG_STATE_HOME elsewhere", errWrite, err)
}
