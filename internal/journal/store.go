package journal

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const extension = ".jsonl"

// ErrRunning means that another process is at work on the run or the queue.
var ErrRunning = errors.New("another run is in progress on this machine")

// Store is the folder that holds this user's journals.
type Store struct {
	dir string

	mu sync.Mutex
	// closed has the summary of each closed journal that has been read, since every part of a run over
	// many queues asks for the list.
	closed map[string]closedJournal
}

// NewStore returns the store under a state folder, which is made when first written to.
func NewStore(stateDir string) *Store {
	return &Store{dir: stateDir, closed: map[string]closedJournal{}}
}

// Path is where a run's journal is.
func (s *Store) Path(run string) string { return filepath.Join(s.dir, "runs", run+extension) }

// Create starts a journal. It fills in the header's format, run and start.
func (s *Store) Create(h Header, request json.RawMessage) (*Writer, error) {
	id := make([]byte, 4)
	_, _ = rand.Read(id) // It cannot fail.
	h.Run, h.Started = hex.EncodeToString(id), time.Now().UTC()
	return s.create(h, []*Record{{Request: request}})
}

func (s *Store) create(h Header, records []*Record) (*Writer, error) {
	h.Format, h.Version = format, version
	state := NewState(h)
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	err := encoder.Encode(h)
	for _, record := range records {
		err = errors.Join(err, encoder.Encode(record))
		state.Apply(record)
	}
	if err != nil {
		return nil, err
	}
	w, err := s.open(h.Run, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	w.state = state
	// In one write, so that no crash leaves a run without its request.
	if w.write(bytes.TrimSpace(lines.Bytes())) != nil || w.sync() != nil {
		w.Unlock()
		s.remove(h.Run)
		return nil, w.failure
	}
	if dir, err := os.Open(filepath.Dir(s.Path(h.Run))); err == nil {
		_ = dir.Sync() // Makes the new name last; Windows has no such call.
		_ = dir.Close()
	}
	return w, nil
}

// Reopen locks a journal to go on with its run.
func (s *Store) Reopen(run string) (*Writer, error) {
	w, err := s.open(run, 0)
	if err != nil {
		return nil, err
	}
	var whole int64
	if w.state, whole, err = load(s.Path(run)); err == nil {
		err = os.Truncate(s.Path(run), whole)
	}
	if err != nil {
		w.Unlock()
		return nil, err
	}
	return w, nil
}

func (s *Store) open(run string, flags int) (*Writer, error) {
	lock, err := s.lock("run-" + run)
	if err != nil {
		return nil, err
	}
	path := s.Path(run)
	var file *os.File
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|flags, 0o600)
	}
	if err != nil {
		_ = lock.Close()
		return nil, writeError(err)
	}
	return &Writer{file: file, lock: lock}, nil
}

// Load reads a whole journal.
func (s *Store) Load(run string) (*State, error) {
	state, _, err := load(s.Path(run))
	return state, err
}

// Moves opens a journal to read back what its run moved, in all its parts if it has any.
func (s *Store) Moves(run string) (*Moves, error) {
	moves, err := openMoves(s.Path(run))
	if err != nil {
		return nil, err
	}
	for i := range moves.reader.header.Parts {
		if part := PartID(run, i); s.Has(part) {
			moves.later = append(moves.later, s.Path(part))
		}
	}
	return moves, nil
}

// Find returns the run whose id starts with prefix. A part of a run is found only by its whole id.
func (s *Store) Find(prefix string) (string, error) {
	matches := slices.DeleteFunc(s.runs(), func(run string) bool {
		return run != prefix && (WholeOf(run) != run || !strings.HasPrefix(run, prefix))
	})
	switch {
	case len(matches) == 0 || prefix == "":
		return "", fmt.Errorf("no run %q on this machine: acemq-tui history lists them", prefix)
	case len(matches) > 1:
		return "", fmt.Errorf("%q could be any of the runs %s", prefix, strings.Join(matches, ", "))
	}
	return matches[0], nil
}

func (s *Store) runs() []string {
	files, _ := os.ReadDir(filepath.Dir(s.Path(""))) // No folder, no runs.
	var runs []string
	for _, f := range files {
		run, ok := strings.CutSuffix(f.Name(), extension)
		// An empty file is a run that is just starting, or that was killed before it had done anything.
		if info, err := f.Info(); ok && err == nil && info.Size() > 0 {
			runs = append(runs, run)
		}
	}
	return runs
}

// Prune deletes the plans, and the journals of finished runs, that were last written longer ago than retention.
// An unfinished run is kept, since it may hold the only word on messages in doubt. So is the
// run that an unfinished undo reads from. A run over many queues and its parts go together.
func (s *Store) Prune(retention time.Duration) {
	old := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && time.Since(info.ModTime()) > retention
	}
	if slices.ContainsFunc(s.runs(), func(run string) bool { return old(s.Path(run)) }) {
		needed := map[string]bool{}
		runs, _ := s.List()
		for _, r := range runs {
			if !r.End.Finished {
				needed[WholeOf(r.Undoes)] = true
			}
			if !r.End.Finished || !old(s.Path(r.Run)) {
				needed[WholeOf(r.Run)] = true
			}
		}
		for _, r := range runs {
			if !needed[WholeOf(r.Run)] {
				s.remove(r.Run)
			}
		}
	}
	plans, _ := filepath.Glob(filepath.Join(s.dir, "plans", "*.json"))
	inputs, _ := filepath.Glob(filepath.Join(s.dir, inputFolder, "*"))
	for _, path := range slices.Concat(plans, inputs) {
		if old(path) {
			_ = os.Remove(path)
		}
	}
}

// Forget deletes a finished run's journal before its time. The caller must know that it holds nothing
// that anyone could need: no original, nothing in doubt, and no move that can be undone.
func (s *Store) Forget(run string) { s.remove(run) }

func (s *Store) remove(run string) {
	s.mu.Lock()
	delete(s.closed, run)
	s.mu.Unlock()
	_ = os.Remove(s.Path(run))
	_ = os.Remove(s.lockPath("run-" + run))
}

func (s *Store) lockPath(name string) string { return filepath.Join(s.dir, "locks", name) }

func (s *Store) lock(name string) (*flock.Flock, error) {
	path := s.lockPath(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, writeError(err)
	}
	lock := flock.New(path, flock.SetPermissions(0o600))
	// A listing takes the lock for an instant to see whether it is free.
	for range 5 {
		locked, err := lock.TryLock()
		if err != nil {
			return nil, writeError(err)
		}
		if locked {
			return lock, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, ErrRunning
}
