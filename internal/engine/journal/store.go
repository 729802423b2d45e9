package journal

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

const (
	runFolder = "runs"
	extension = ".jsonl"
)

// ErrRunning means that another process is at work on the run or the queue.
var ErrRunning = errors.New("another run is in progress")

// Store is the folder that holds this user's journals.
type Store struct {
	disk    disk.Disk
	dir     string
	keeping Keeping

	compressor   func() *zstd.Encoder
	decompressor func() *zstd.Decoder

	// room is how many bytes of evictable originals may be written before the folder is counted again.
	roomMu sync.Mutex
	room   int64

	mu    sync.Mutex
	index index

	// elsewhere has the runs that another machine is at work on, as its keys.
	elsewhere sync.Map
}

// NewStore returns the store under a state folder, which is made when first written to.
func NewStore(d disk.Disk, stateDir string, keeping Keeping) *Store {
	return &Store{
		disk: d, dir: stateDir, keeping: keeping, index: index{disk: d, path: filepath.Join(stateDir, indexName)},
		compressor: sync.OnceValue(newCompressor), decompressor: sync.OnceValue(newDecompressor),
	}
}

// Disk is the disk that the state folder is on.
func (s *Store) Disk() disk.Disk { return s.disk }

// Path is where a run's journal is.
func (s *Store) Path(run string) string { return s.pathOf(runFolder, run+extension) }

// pathOf keeps a file in its folder, whatever its name. The id of a run may come from the team's record.
func (s *Store) pathOf(folder, name string) string {
	return filepath.Join(s.dir, folder, filepath.Base(name))
}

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
	return s.open(h.Run, func() (*State, error) {
		if s.Has(h.Run) {
			return nil, writeError(&fs.PathError{Op: "create", Path: s.Path(h.Run), Err: fs.ErrExist})
		}
		// In one step, so that no crash leaves a run without its header or its request.
		if err := disk.Replace(s.disk, s.Path(h.Run), lines.Bytes(), disk.SyncedUnderLock); err != nil {
			return nil, writeError(err)
		}
		err := s.announce(h, state.End)
		if err != nil {
			s.remove(h.Run)
		}
		return state, err
	})
}

// Reopen locks a journal to go on with its run.
func (s *Store) Reopen(run string) (*Writer, error) {
	return s.open(run, func() (*State, error) {
		state, whole, err := s.load(run)
		if err != nil {
			return nil, err
		}
		if err := disk.Truncate(s.disk, s.Path(run), whole); err != nil {
			return nil, writeError(err)
		}
		// The run may have been killed before it had synced the journal's name. A power cut would then take the
		// whole journal with it, however often its content had been synced since.
		if err := s.disk.SyncDir(filepath.Dir(s.Path(run))); err != nil {
			return nil, writeError(err)
		}
		return state, nil
	})
}

// open locks a run, has prepare make its journal ready, and opens that for appending.
func (s *Store) open(run string, prepare func() (*State, error)) (*Writer, error) {
	lock, err := s.lock("run-" + run)
	if err != nil {
		return nil, err
	}
	state, err := prepare()
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	file, err := openAppendFile(s.disk, s.Path(run), 0)
	if err != nil {
		_ = lock.Close()
		return nil, writeError(err)
	}
	return &Writer{file: file, lock: lock, state: state, keeper: keeper{store: s, run: run, ends: state.ends}}, nil
}

// Load reads a whole journal.
func (s *Store) Load(run string) (*State, error) {
	state, _, err := s.load(run)
	if err == nil && !state.FromRecord && !s.HasEvictable(run) {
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

func (s *Store) lockPath(name string) string { return s.pathOf("locks", name) }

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
