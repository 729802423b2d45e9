package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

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
