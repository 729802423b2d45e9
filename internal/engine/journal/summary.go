package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// Summary is a run's line in the history.
type Summary struct {
	Header
	// End is that of the last attempt. If that was killed or is running, it has the counts so far.
	End     End
	Running bool
}

// isFinal reports whether nothing will follow this in its journal. An undo that was abandoned can be resumed.
func (e End) isFinal() bool { return e.Finished && !e.Abandoned }

// UnreadableError means that an answer depends on a journal that cannot be read. Err names the file.
type UnreadableError struct {
	Run string
	Err error
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("the journal of run %s cannot be read: %v. Restore that file, or move it out of its folder to go on as if the run had never been made", e.Run, e.Err)
}

func (e *UnreadableError) Unwrap() error { return e.Err }

func unreadable(run string, err error) error {
	if err == nil || isMissing(err) {
		return err
	}
	return &UnreadableError{Run: run, Err: err}
}

// summaryAt is a journal as it was at one size and time. With an error, it has the header if that could be read.
type summaryAt struct {
	Summary
	size     int64
	modified time.Time
	err      error
}

// readSummary returns nil if there is no such run, and the last reading if the file has not changed since.
// An empty file is from an earlier release's run that is just starting, or was killed before it had done anything.
func (s *Store) readSummary(run string, last *summaryAt) *summaryAt {
	info, err := s.disk.Stat(s.Path(run))
	if isMissing(err) || err == nil && info.Size() == 0 {
		return nil
	}
	read := &summaryAt{}
	if err == nil {
		read.size, read.modified = info.Size(), info.ModTime()
		if last != nil && last.err == nil && last.size == read.size && last.modified.Equal(read.modified) {
			return last
		}
		err = s.summarize(run, read)
	}
	if isMissing(err) {
		return nil // Another process has just pruned it.
	}
	read.Run, read.err = run, unreadable(run, err)
	return read
}

// summarize reads only the two ends of a journal that was closed.
func (s *Store) summarize(run string, into *summaryAt) error {
	r, err := s.openReader(run)
	if r != nil {
		into.Header = r.header
	}
	if err != nil {
		return err
	}
	defer r.close()
	for _, length := range []int64{4 << 10, 128 << 10} { // An end with many causes is long.
		if end := lastEnd(r.file, into.size, length); end != nil {
			into.End = *end
			return nil
		}
	}
	state := NewState(r.header)
	if err := r.each(state.Apply); err != nil {
		return err
	}
	into.End = End{Matched: state.Moved, Moved: state.Moved, Discarded: state.Discarded, InDoubt: len(state.InDoubt()), Causes: state.Causes()}
	if state.End != nil {
		into.End = *state.End
	}
	return nil
}

func lastEnd(file disk.File, size, length int64) *End {
	tail := make([]byte, min(size, length))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil
	}
	tail, whole := bytes.CutSuffix(tail, []byte("\n"))
	var rec Record
	if !whole || json.Unmarshal(tail[bytes.LastIndexByte(tail, '\n')+1:], &rec) != nil {
		return nil
	}
	return rec.End
}

// Running reports whether a process is at work on the run, here or, as far as is known, on another machine.
func (s *Store) Running(run string) bool {
	_, elsewhere := s.elsewhere.Load(WholeOf(run))
	return elsewhere || s.RunningHere(run)
}

// RunningHere reports whether a process of this machine is at work on the run.
func (s *Store) RunningHere(run string) bool { return s.disk.IsLocked(s.lockPath("run-" + run)) }

// SetRunningElsewhere says whether another machine is at work on a whole run.
func (s *Store) SetRunningElsewhere(run string, running bool) {
	if running {
		s.elsewhere.Store(run, nil)
	} else {
		s.elsewhere.Delete(run)
	}
}
