package journal

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"

	"github.com/gofrs/flock"
)

// Summary is a run's line in the history.
type Summary struct {
	Header
	// End is that of the last attempt. If that was killed or is running, it has the counts so far.
	End     End
	Running bool
}

// List returns the runs, newest first, and an error for each journal that cannot be read.
func (s *Store) List() (summaries []Summary, damaged []error) {
	for _, run := range s.runs() {
		summary, err := s.summary(run)
		if err != nil {
			damaged = append(damaged, err)
			continue
		}
		summaries = append(summaries, summary)
	}
	slices.SortFunc(summaries, func(a, b Summary) int { return b.Started.Compare(a.Started) })
	return summaries, damaged
}

// summary reads only the two ends of a journal that was closed.
func (s *Store) summary(run string) (Summary, error) {
	r, err := openReader(s.Path(run))
	if err != nil {
		return Summary{}, err
	}
	defer r.close()
	if end := lastEnd(r.file); end != nil {
		return Summary{Header: r.header, End: *end}, nil
	}
	state := NewState(r.header)
	if err := r.each(state.Apply); err != nil {
		return Summary{}, err
	}
	if state.End == nil {
		state.End = &End{Matched: state.Moved, Moved: state.Moved, InDoubt: len(state.InDoubt())}
	}
	return Summary{Header: r.header, End: *state.End, Running: s.Running(run)}, nil
}

func lastEnd(file *os.File) *End {
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	tail := make([]byte, min(info.Size(), 4<<10))
	if _, err := file.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return nil
	}
	tail, whole := bytes.CutSuffix(tail, []byte("\n"))
	var rec Record
	if !whole || json.Unmarshal(tail[bytes.LastIndexByte(tail, '\n')+1:], &rec) != nil {
		return nil
	}
	return rec.End
}

// Running reports whether a process is at work on the run.
func (s *Store) Running(run string) bool {
	lock := flock.New(s.lockPath("run-"+run), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
