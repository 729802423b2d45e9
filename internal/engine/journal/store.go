package journal

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/disk"
)

const extension = ".jsonl"

// ErrRunning means that another process is at work on the run or the queue.
var ErrRunning = errors.New("another run is in progress on this machine")

// Store is the folder that holds this user's journals.
type Store struct {
	disk    disk.Disk
	dir     string
	keeping Keeping

	// room is how many bytes of evictable originals may be written before the folder is counted again.
	roomMu sync.Mutex
	room   int64

	mu sync.Mutex
	// closed has the summary of each closed journal that has been read, since every part of a run over
	// many queues asks for the list.
	closed map[string]closedJournal
}

// NewStore returns the store under a state folder, which is made when first written to.
func NewStore(d disk.Disk, stateDir string, keeping Keeping) *Store {
	return &Store{disk: d, dir: stateDir, keeping: keeping, closed: map[string]closedJournal{}}
}

// Disk is the disk that the state folder is on.
func (s *Store) Disk() disk.Disk { return s.disk }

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
	h.Format, h.Version, h.KeepOriginals = format, version, s.keeping.Originals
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
		return nil, cmp.Or(w.failure, w.halt)
	}
	w.file.syncName()
	return w, nil
}

// Reopen locks a journal to go on with its run.
func (s *Store) Reopen(run string) (*Writer, error) {
	w, err := s.open(run, 0)
	if err != nil {
		return nil, err
	}
	var whole int64
	if w.state, whole, err = s.load(run); err == nil {
		err = disk.Truncate(s.disk, s.Path(run), whole)
	}
	if err != nil {
		w.Unlock()
		return nil, err
	}
	w.keeper.ends = w.state.ends
	return w, nil
}

func (s *Store) open(run string, flags int) (*Writer, error) {
	lock, err := s.lock("run-" + run)
	if err != nil {
		return nil, err
	}
	file, err := openAppendFile(s.disk, s.Path(run), flags)
	if err != nil {
		_ = lock.Close()
		return nil, writeError(err)
	}
	return &Writer{file: file, lock: lock, keeper: keeper{store: s, run: run}}, nil
}

// Load reads a whole journal.
func (s *Store) Load(run string) (*State, error) {
	state, _, err := s.load(run)
	if err == nil && !s.HasEvictable(run) {
		state.Evicted, state.Kept[Evictable] = state.Kept[Evictable], 0
	}
	return state, err
}

// Moves opens a journal to read back what its run moved, in all its parts if it has any.
func (s *Store) Moves(run string) (*Moves, error) {
	moves, err := s.openMoves(run)
	if err != nil {
		return nil, err
	}
	for i := range moves.reader.header.Parts {
		if part := PartID(run, i); s.Has(part) {
			moves.later = append(moves.later, part)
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
		return "", remedy.Errorf("no run %q on this machine: %s lists them", prefix, remedy.Command("history"))
	case len(matches) > 1:
		return "", fmt.Errorf("%q could be any of the runs %s", prefix, strings.Join(matches, ", "))
	}
	return matches[0], nil
}

func (s *Store) runs() []string {
	files, _ := s.disk.ReadDir(filepath.Dir(s.Path(""))) // No folder, no runs.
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

func (s *Store) lockPath(name string) string { return filepath.Join(s.dir, "locks", name) }

func (s *Store) lock(name string) (io.Closer, error) {
	// It needs some patience, since Running takes the lock for an instant to see whether it is free.
	lock, err := disk.Lock(s.disk, s.lockPath(name), 40*time.Millisecond)
	switch {
	case errors.Is(err, disk.ErrLocked):
		return nil, ErrRunning
	case err != nil:
		return nil, writeError(err)
	}
	return lock, nil
}
