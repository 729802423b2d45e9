package journal

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Keeping says how long a store keeps what its runs have recorded.
type Keeping struct {
	// Journals is how long a finished run is kept, with its lasting originals.
	Journals time.Duration
	// Originals is how long evictable originals are kept. With 0, none are written.
	Originals time.Duration
	// MaxBytes is the room for the evictable originals of all runs.
	MaxBytes int64
	// Profile is whose settings these are. Another profile's originals are kept as long as that one said.
	Profile string
}

// Prune deletes what is past its time: plans, the journals of finished runs, and evictable originals.
func (s *Store) Prune() {
	s.pruneOriginals()
	old := func(path string) bool {
		info, err := s.disk.Stat(path)
		return err == nil && time.Since(info.ModTime()) > s.keeping.Journals
	}
	if slices.ContainsFunc(s.runs(), func(run string) bool { return old(s.Path(run)) }) {
		runs, _ := s.List()
		needed := inUse(runs)
		for _, r := range runs {
			if !old(s.Path(r.Run)) {
				needed[WholeOf(r.Run)] = true
			}
		}
		for _, r := range runs {
			if !needed[WholeOf(r.Run)] {
				s.remove(r.Run)
			}
		}
	}
	for _, folder := range []string{planFolder, inputFolder} {
		files, _ := s.disk.ReadDir(filepath.Join(s.dir, folder)) // No folder, no files.
		for _, file := range files {
			path := filepath.Join(s.dir, folder, file.Name())
			if (folder == inputFolder || filepath.Ext(path) == ".json") && old(path) {
				_ = s.disk.Remove(path)
			}
		}
	}
}

// inUse has the runs that must be kept whole, whatever their age. An unfinished run may hold the only word on
// messages in doubt, and needs the run that it reads from. A run over many queues stands for its parts.
func inUse(runs []Summary) map[string]bool {
	needed := map[string]bool{}
	for _, r := range runs {
		if !r.End.Finished {
			needed[WholeOf(r.Run)] = true
			needed[WholeOf(r.Undoes)] = true
			needed[WholeOf(r.Reads)] = true
		}
	}
	return needed
}

// evictable is the file of one run's evictable originals.
type evictable struct {
	run string
	fs.FileInfo
}

// evictables returns the files, oldest first, and their size.
func (s *Store) evictables() (files []evictable, size int64) {
	entries, _ := s.disk.ReadDir(filepath.Join(s.dir, evictableFolder)) // No folder, no originals.
	for _, entry := range entries {
		run, ok := strings.CutSuffix(entry.Name(), archiveEnding)
		if info, err := entry.Info(); ok && err == nil {
			files = append(files, evictable{run, info})
			size += info.Size()
		}
	}
	slices.SortFunc(files, func(a, b evictable) int { return a.ModTime().Compare(b.ModTime()) })
	return files, size
}

func (s *Store) pruneOriginals() {
	files, _ := s.evictables()
	if len(files) == 0 || time.Since(files[0].ModTime()) <= s.keeping.Originals {
		return
	}
	s.evict(files, func(file evictable, of Header) bool {
		keep := of.KeepOriginals
		if of.Broker.Profile == s.keeping.Profile {
			keep = s.keeping.Originals
		}
		return time.Since(file.ModTime()) > keep
	})
}

// evict deletes each file that is wanted gone and that no unfinished run needs. It asks in order, and keeps the
// originals of a journal that cannot be read.
func (s *Store) evict(files []evictable, wanted func(evictable, Header) bool) {
	runs, _ := s.List()
	needed, headers := inUse(runs), map[string]Header{}
	for _, r := range runs {
		headers[r.Run] = r.Header
	}
	for _, file := range files {
		header, readable := headers[file.run]
		if (readable || !s.Has(file.run)) && !needed[WholeOf(file.run)] && wanted(file, header) {
			_ = s.disk.Remove(s.originalsPath(file.run, Evictable))
		}
	}
}

// makeRoom reports whether so many more bytes of evictable originals fit under the cap, if need be in place of
// the oldest. It counts the folder again after each sixteenth of the cap, since other processes write there too.
func (s *Store) makeRoom(size int64) bool {
	s.roomMu.Lock()
	defer s.roomMu.Unlock()
	if size > s.room {
		files, used := s.evictables()
		if used+size > s.keeping.MaxBytes && size <= s.keeping.MaxBytes {
			s.evict(files, func(file evictable, _ Header) bool {
				needed := used+size > s.keeping.MaxBytes
				if needed {
					used -= file.Size()
				}
				return needed
			})
		}
		s.room = min(s.keeping.MaxBytes-used, max(s.keeping.MaxBytes/16, size))
	}
	fits := size <= s.room
	if fits {
		s.room -= size
	}
	return fits
}

// HasEvictable reports whether a run's evictable originals are still there.
func (s *Store) HasEvictable(run string) bool {
	_, err := s.disk.Stat(s.originalsPath(run, Evictable))
	return err == nil
}

// Forget deletes a finished run's journal and originals before their time. The caller must know that they hold
// nothing that anyone could need: no only copy, nothing in doubt, and no move that can be undone.
func (s *Store) Forget(run string) { s.remove(run) }

func (s *Store) remove(run string) {
	s.mu.Lock()
	delete(s.closed, run)
	s.mu.Unlock()
	for shelf := range shelves {
		_ = s.disk.Remove(s.originalsPath(run, shelf))
	}
	_ = s.disk.Remove(s.Path(run))
	_ = s.disk.Remove(s.lockPath("run-" + run))
}
