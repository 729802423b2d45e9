package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// Merged is what Merge has done.
type Merged struct {
	// Size is that of the journal if it now ends where the record does, and otherwise 0.
	Size int64
	// Split, if set, is the run that now has what only this machine's version had.
	Split string
}

// Merge puts lines from the team's record into a run's journal, behind a mark. Progress.With has passed them. here is
// the broker of that record. It returns ErrRunning if it cannot do so yet, and ErrDiverged if it needs the lines before the mark too.
//
// Usually the journal is missing, or ends at the mark, or has the lines already. But say that this machine was killed
// with some lines not yet mirrored, and that a colleague has resumed the run without them. There are then two versions,
// and the record's wins, since it is the one that everybody else has. See split for what becomes of the other.
func (s *Store) Merge(run string, from Mark, lines [][]byte, here Broker) (Merged, error) {
	own, agreed, err := s.compare(run, from, lines)
	if err != nil {
		return Merged{}, err
	}
	if end := from.Lines + len(lines); agreed == end {
		// The caller will not ask for these lines again, so a power cut must not take them.
		if err = s.syncJournal(run); len(own) == end {
			return Merged{Size: sizeOf(own)}, err
		}
		return Merged{}, err
	}
	if len(own) == 0 {
		lines = slices.Clone(lines)
		if lines[0], err = adopt(lines[0], here); err != nil {
			return Merged{}, err
		}
		return s.rewrite(run, lines)
	}
	lock, err := s.lock("run-" + run)
	if err != nil {
		return Merged{}, err
	}
	defer lock.Close()
	if own, agreed, err = s.compare(run, from, lines); err != nil || agreed == from.Lines+len(lines) {
		return Merged{}, err
	}
	split, err := s.split(run, own, agreed)
	if err != nil {
		return Merged{}, err
	}
	merged, err := s.rewrite(run, slices.Concat(own[:agreed], lines[agreed-from.Lines:]))
	merged.Split = split
	return merged, err
}

// compare returns a journal's lines, and how many of them are as the record has them.
func (s *Store) compare(run string, from Mark, lines [][]byte) (own [][]byte, agreed int, err error) {
	err = s.eachLine(run, Place{}, func(line []byte) bool {
		own = append(own, line)
		return true
	})
	switch {
	case err != nil && !isMissing(err):
		return nil, 0, err
	case len(own) < from.Lines || (Mark{}).After(own[:from.Lines]...) != from:
		return nil, 0, ErrDiverged
	case from.Lines == 0 && len(own) > 0 && !isSameRun(own[0], lines[0]):
		return nil, 0, fmt.Errorf("%w: this machine has another run with the id %s", ErrDiverged, run)
	}
	agreed = from.Lines
	for agreed < min(len(own), from.Lines+len(lines)) && (agreed < HeadLines || bytes.Equal(shared(own[agreed]), shared(lines[agreed-from.Lines]))) {
		agreed++
	}
	return own, agreed, nil
}

func (s *Store) syncJournal(run string) error {
	file, err := s.disk.OpenFile(s.Path(run), os.O_WRONLY)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if err != nil && !isMissing(err) {
		return writeError(err)
	}
	return nil
}

func isSameRun(header, other []byte) bool {
	var a, b Header
	err := errors.Join(json.Unmarshal(header, &a), json.Unmarshal(other, &b))
	return err == nil && a.Started.Equal(b.Started) && a.Action == b.Action && a.Broker.Vhost == b.Broker.Vhost
}

// adopt marks a header as untrusted, and has it name the broker as this machine does. Its writer may have reached
// another node of the cluster, under another name.
func adopt(header []byte, here Broker) ([]byte, error) {
	var h Header
	if err := json.Unmarshal(header, &h); err != nil {
		return nil, err
	}
	h.Broker, h.FromRecord = here, true
	adopted, err := json.Marshal(h)
	return append(adopted, '\n'), err
}

func sizeOf(lines [][]byte) (size int64) {
	for _, line := range lines {
		size += int64(len(line))
	}
	return size
}

func (s *Store) rewrite(run string, lines [][]byte) (Merged, error) {
	if err := disk.Replace(s.disk, s.Path(run), bytes.Join(lines, nil), disk.Synced); err != nil {
		return Merged{}, writeError(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index.listed = time.Time{}
	if e := s.index.entries[run]; e != nil {
		e.finalSize = 0 // The next question reads it again.
	}
	return Merged{Size: sizeOf(lines)}, nil
}
