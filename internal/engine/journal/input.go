package journal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

const (
	inputFolder = "input"
	planFolder  = "plans"
)

// SaveInput keeps an archive that can be read only once, and returns its path. The name ends as its
// compression calls for. Prune removes it in time.
func (s *Store) SaveInput(r io.Reader) (path string, err error) {
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(4) // The copy meets the same error.
	name := disk.RandomName() + extension
	if bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		name += ".gz"
	} else if bytes.HasPrefix(start, []byte(frameMagic)) {
		name += ".zst"
	}
	if path, err = s.pathIn(inputFolder, name); err != nil {
		return "", err
	}
	file, err := s.disk.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, buffered)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = s.disk.Remove(path)
		return "", err
	}
	return path, nil
}
