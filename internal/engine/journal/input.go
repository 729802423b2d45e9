package journal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
)

const inputFolder = "input"

// SaveInput keeps an archive that can be read only once, and returns its path. The name ends as its
// compression calls for. Prune removes it in time.
func (s *Store) SaveInput(r io.Reader) (path string, err error) {
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(4) // The copy meets the same error.
	pattern := "*.jsonl"
	if bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		pattern += ".gz"
	} else if bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")) {
		pattern += ".zst"
	}
	if path, err = s.pathIn(inputFolder, pattern); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(filepath.Dir(path), pattern)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, buffered)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}
