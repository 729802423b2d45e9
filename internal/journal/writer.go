package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/acemq/acemq-tui/message"
)

// errWrite marks every failure to write a journal.
var errWrite = errors.New("the journal cannot be written")

// Writer appends to one run's journal, which it has locked. It is safe for concurrent use.
//
// After one failed write it refuses all others, so that only the last line can be torn.
type Writer struct {
	file *os.File
	lock *flock.Flock

	mu      sync.Mutex
	state   *State
	failure error
}

// Read calls read with the state, which must not be kept or changed.
func (w *Writer) Read(read func(*State)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	read(w.state)
}

// Begin starts an attempt on a source of the given depth.
func (w *Writer) Begin(depth int) error {
	return w.append(&Record{Attempt: &Attempt{At: time.Now().UTC(), Depth: depth}})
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
	if err = w.write(line); err == nil {
		w.state.Apply(r)
	}
	w.mu.Unlock()
	if err != nil {
		return 0, err
	}
	return first, w.sync()
}

// Report puts an outcome on disk before anything in it is acknowledged.
func (w *Writer) Report(o Outcome) error {
	if err := w.append(&Record{Outcome: &o}); err != nil {
		return err
	}
	return w.sync()
}

// Settled records committed acknowledgements. It leaves syncing to the next record: if this one is
// lost, the entries are merely in doubt.
func (w *Writer) Settled(entries []int) error { return w.append(&Record{Settled: entries}) }

// Close ends the attempt and unlocks the journal.
func (w *Writer) Close(end End) error {
	end.At = time.Now().UTC()
	err := w.append(&Record{End: &end})
	if err == nil {
		err = w.sync()
	}
	w.Unlock()
	return err
}

// Unlock closes the journal without a word in it.
func (w *Writer) Unlock() {
	_ = w.file.Close()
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
		if _, err := w.file.Write(append(line, '\n')); err != nil {
			w.failure = writeError(err)
		}
	}
	return w.failure
}

// sync runs outside the lock, so that an intent and an outcome can wait for the disk together.
func (w *Writer) sync() error {
	err := w.file.Sync()
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil && w.failure == nil {
		w.failure = writeError(err)
	}
	return w.failure
}

func writeError(err error) error {
	return fmt.Errorf("%w (%w): free some space there, or point XDG_STATE_HOME elsewhere", errWrite, err)
}
