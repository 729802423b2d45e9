package journal

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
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

const (
	// A history of more than manyRuns is pruned at most once in each pruneInterval, since that looks at every file.
	// The time of the last pruning is that of the file prunedMark.
	manyRuns      = 200
	pruneInterval = time.Hour
	prunedMark    = "pruned"
)

// Prune deletes what is past its time: plans, the journals of finished runs, and evictable originals.
// It is housekeeping, so whatever it cannot read or remove it leaves.
func (s *Store) Prune() {
	if s.compactIndex() > manyRuns {
		mark := filepath.Join(s.dir, prunedMark)
		if info, err := s.disk.Stat(mark); err == nil && time.Since(info.ModTime()).Abs() < pruneInterval {
			return
		}
		_ = disk.WriteFile(s.disk, mark, []byte(time.Now().UTC().Format(time.RFC3339)))
	}
	s.pruneOriginals()
	s.pruneJournals()
	s.pruneFiles(planFolder, "*.json")
	s.pruneFiles(inputFolder, "*")
	s.pruneFiles(cacheFolder, "*")
	s.pruneFiles(runFolder, ".*") // Drafts and probes that a kill has left.
}

// compactIndex returns the number of journals.
func (s *Store) compactIndex() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refresh() == nil {
		s.index.compact()
	}
	return s.index.journals
}

// MayHavePruned reports whether a journal that was last written at some time is old enough for that.
func (s *Store) MayHavePruned(written time.Time) bool {
	return time.Since(written) > s.keeping.Journals-time.Hour
}

func (s *Store) isOld(path string) bool {
	info, err := s.disk.Stat(path)
	return err == nil && time.Since(info.ModTime()) > s.keeping.Journals
}

// pruneJournals removes a run over many queues with its parts, once all of them are old.
func (s *Store) pruneJournals() {
	var runs []string
	files, _ := s.disk.ReadDir(filepath.Join(s.dir, runFolder)) // No folder, no runs.
	for _, file := range files {
		if run, isJournal := strings.CutSuffix(file.Name(), extension); isJournal {
			runs = append(runs, run)
		}
	}
	recent := map[string]bool{}
	for _, run := range runs {
		if !s.isOld(s.Path(run)) {
			recent[WholeOf(run)] = true
		}
	}
	runs = slices.DeleteFunc(runs, func(run string) bool { return recent[WholeOf(run)] })
	if len(runs) == 0 {
		return
	}
	isNeeded, standing := s.inUse(), s.standingMarks()
	for _, run := range runs {
		if read := s.readSummary(run, nil); read != nil && read.err == nil && read.End.Finished && !isNeeded(run) && !standing[run] {
			s.remove(run)
		}
	}
}

func (s *Store) pruneFiles(folder, pattern string) {
	files, _ := s.disk.ReadDir(filepath.Join(s.dir, folder)) // No folder, no files.
	for _, file := range files {
		path := filepath.Join(s.dir, folder, file.Name())
		if matches, _ := filepath.Match(pattern, file.Name()); matches && s.isOld(path) {
			_ = s.disk.Remove(path)
		}
	}
}

// inUse returns a test for the runs that must be kept whole, whatever their age. An unfinished run may hold the
// only word on messages in doubt, and needs the run that it reads from. One that cannot be read may be unfinished.
// A run over many queues stands for its parts.
func (s *Store) inUse() func(run string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refresh() != nil {
		return func(string) bool { return true }
	}
	needed, topics := map[string]bool{}, map[topicKey]bool{}
	for _, e := range s.candidates(Everything(), true) {
		if read := s.current(e); read != nil && !read.End.Finished {
			needed[WholeOf(e.run)] = true
			for _, key := range e.topics {
				topics[key] = true
			}
		}
	}
	return func(run string) bool {
		run = WholeOf(run)
		return needed[run] || topics[UndosOf(run).key] || topics[UndosOfParts(run).key] || topics[ResendsOf(run).key]
	}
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
	s.evict(files, func(file evictable) bool {
		age := time.Since(file.ModTime())
		if age <= s.keeping.Originals {
			return false // If its own profile keeps it for less, that one's next run removes it.
		}
		run := s.readSummary(file.run, nil)
		return run == nil || run.err == nil && (run.Broker.Profile == s.keeping.Profile || age > run.KeepOriginals)
	})
}

// evict deletes each file that is wanted gone and that no unfinished run needs. It asks in order.
func (s *Store) evict(files []evictable, wanted func(evictable) bool) {
	isNeeded := s.inUse()
	for _, file := range files {
		if isNeeded(file.run) || !wanted(file) {
			continue
		}
		_ = s.disk.Remove(s.originalsPath(file.run, Evictable))
	}
}

// makeRoom reports whether so many more bytes of evictable originals fit under the cap, if need be in place of
// the oldest. It counts the folder again after each sixteenth of the cap, since other processes write there too.
func (s *Store) makeRoom(size int64) bool {
	s.roomMu.Lock()
	defer s.roomMu.Unlock()
	if size > s.room {
		var files []evictable
		used := s.evictableAtMost()
		if used+size+s.keeping.MaxBytes/16 > s.keeping.MaxBytes {
			files, used = s.evictables()
		}
		if used+size > s.keeping.MaxBytes && size <= s.keeping.MaxBytes {
			s.evict(files, func(file evictable) bool {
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

// evictableAtMost is the size of all evictable originals if none had been evicted. It spares a history that is well
// below its cap a look at each file.
func (s *Store) evictableAtMost() (size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refresh() != nil {
		return s.keeping.MaxBytes
	}
	for _, e := range s.index.byTopic[everything] {
		switch {
		case e.absent:
		case e.finalSize == 0:
			size += s.evictableSize(e.run)
		default:
			size += e.originals
		}
	}
	return size
}

func (s *Store) evictableSize(run string) int64 { return s.sizeOf(s.originalsPath(run, Evictable)) }

// HasEvictable reports whether a run's evictable originals are still there.
func (s *Store) HasEvictable(run string) bool {
	_, err := s.disk.Stat(s.originalsPath(run, Evictable))
	return err == nil
}

// HasOriginals reports whether a run has any here.
func (s *Store) HasOriginals(run string) bool {
	return s.HasEvictable(run) || s.sizeOf(s.originalsPath(run, Lasting)) > 0
}

// Forget deletes a finished run's journal and originals before their time. The caller must know that they hold
// nothing that anyone could need: no only copy, nothing in doubt, and no move that can be undone.
func (s *Store) Forget(run string) { s.remove(run) }

func (s *Store) remove(run string) {
	for shelf := range shelves {
		_ = s.disk.Remove(s.originalsPath(run, shelf))
	}
	_ = s.disk.Remove(s.VerificationPath(run))
	_ = s.disk.Remove(s.VerificationPath(run) + ".lock")
	_ = s.disk.Remove(s.Path(run))
	_ = s.disk.Remove(s.pathOf(sharedFolder, run))
	_ = s.disk.Remove(s.lockPath("run-" + run))
}
