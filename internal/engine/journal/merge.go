package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// Merged is what Merge has done.
type Merged struct {
	// Size is that of the journal if it now ends where the record does, and otherwise 0.
	Size int64
	// Salvaged, if set, is an archive of the messages that this machine's own version of the run had removed, or was
	// about to, and that the record's lacks.
	Salvaged string
}

// Merge puts lines from the team's record into a run's journal, behind a mark. Progress.With has passed them. here is
// the broker of that record. It returns ErrRunning if it cannot do so yet, and ErrDiverged if it never will.
//
// Usually the journal is missing, or ends at the mark, or has the lines already. But say that this machine was killed
// with some lines not yet mirrored, and that a colleague has resumed the run without them. There are then two versions,
// and the record's wins, since it is the one that everybody else has.
func (s *Store) Merge(run string, from Mark, lines [][]byte, here Broker) (Merged, error) {
	own, agreed, err := s.compare(run, from, lines)
	if end := from.Lines + len(lines); err != nil || agreed == end {
		if len(own) == end {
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
	salvaged, err := s.salvage(run, own[agreed:])
	if err != nil {
		return Merged{}, err
	}
	merged, err := s.rewrite(run, slices.Concat(own[:agreed], lines[agreed-from.Lines:]))
	merged.Salvaged = salvaged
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
	for agreed < min(len(own), from.Lines+len(lines)) && (agreed < HeadLines || bytes.Equal(own[agreed], lines[agreed-from.Lines])) {
		agreed++
	}
	return own, agreed, nil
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

// salvage moves the originals that some lines name to an archive of their own, since the lines are about to be given up.
// It returns the archive's path, or "" if no message can have been removed on their word.
func (s *Store) salvage(run string, lines [][]byte) (path string, err error) {
	var frames []byte
	var hasConfirmed bool
	ends := map[Shelf]int64{}
	for _, line := range lines {
		var r Record
		_ = json.Unmarshal(line, &r) // A torn line has no effect.
		hasConfirmed = hasConfirmed || r.Outcome != nil && len(r.Outcome.Confirmed) > 0
		for _, frame := range r.frames() {
			data, err := s.FrameData(run, frame)
			if err != nil {
				return "", err
			}
			frames = append(frames, data...)
			if _, isLater := ends[frame.Shelf]; !isLater && data != nil {
				ends[frame.Shelf] = frame.At
			}
		}
	}
	if hasConfirmed && len(frames) > 0 {
		path = s.pathOf("salvaged", run+"-"+disk.RandomName()+archiveEnding)
		if err := disk.Replace(s.disk, path, frames, disk.Synced); err != nil {
			return "", writeError(err)
		}
	}
	for shelf, end := range ends {
		err = errors.Join(err, disk.Truncate(s.disk, s.originalsPath(run, shelf), end))
	}
	return path, err
}

// A run that more than one machine has worked on has gaps in its files of originals, where the others' frames belong.

// frameMagic starts every Zstandard frame.
const frameMagic = "\x28\xb5\x2f\xfd"

// hasFrame tells a frame from a gap. The file may be nil.
func hasFrame(file disk.File, f Frame) bool {
	if file == nil {
		return false
	}
	start, last := make([]byte, len(frameMagic)), make([]byte, 1)
	_, startErr := file.ReadAt(start, f.At)
	_, lastErr := file.ReadAt(last, f.At+f.Size-1)
	return startErr == nil && lastErr == nil && string(start) == frameMagic
}

// FrameData returns a frame as it is stored, or nil if this machine lacks it.
func (s *Store) FrameData(run string, f Frame) ([]byte, error) {
	file, err := disk.Open(s.disk, s.originalsPath(run, f.Shelf))
	if isMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if !hasFrame(file, f) {
		return nil, nil
	}
	data := make([]byte, f.Size)
	_, err = file.ReadAt(data, f.At)
	return data, err
}

// MissingFrames lists the frames that a journal names and this machine lacks.
func (s *Store) MissingFrames(run string) ([]Frame, error) {
	moves, err := s.openMoves(run)
	if err != nil {
		return nil, err
	}
	defer moves.Close()
	kept := moves.originals
	return slices.DeleteFunc(kept.frames, func(f Frame) bool { return hasFrame(kept.files[f.Shelf], f) }), nil
}

// PutFrame fills a gap with a frame from the team's record, unless that is not what the journal describes.
func (s *Store) PutFrame(run string, f Frame, data []byte) error {
	if _, err := s.decodeFrame(data, f); err != nil {
		return fmt.Errorf("%w: %w", ErrNotTheFrame, err)
	}
	path := s.originalsPath(run, f.Shelf)
	if err := s.disk.MkdirAll(filepath.Dir(path)); err != nil {
		return writeError(err)
	}
	file, err := s.disk.OpenFile(path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return writeError(err)
	}
	// Its start comes last, so that a kill leaves a gap and not half a frame.
	if _, err = file.WriteAt(data[len(frameMagic):], f.At+int64(len(frameMagic))); err == nil {
		_, err = file.WriteAt(data[:len(frameMagic)], f.At)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return writeError(err)
	}
	return nil
}

// ErrNotTheFrame is PutFrame's refusal.
var ErrNotTheFrame = errors.New("it is not the frame that the journal describes")

// RecordDir is the folder for what this machine has read of a vhost's record. It needs no broker to be found.
func (s *Store) RecordDir(addresses []string, vhost string) string {
	return filepath.Join(s.dir, "team", queueKey(slices.Min(addresses), vhost, ""))
}
