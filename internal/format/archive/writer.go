package archive

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/acemq/acemq-tui/message"
)

const bufferSize = 256 << 10

// Writer writes an archive. It is complete only once Close has returned nil.
type Writer struct {
	// Rewrite, if set, gives the message that is written in place of each.
	Rewrite func(*message.Message) *message.Message

	out        *bufio.Writer
	line       []byte
	compressor io.WriteCloser

	// draft is the file being written beside path. It is nil for a stream, and once finished.
	draft     *os.File
	path      string
	overwrite bool
}

// NewWriter writes to w, uncompressed. Close flushes and leaves w open.
func NewWriter(w io.Writer) *Writer { return &Writer{out: bufio.NewWriterSize(w, bufferSize)} }

// Create starts an archive that only its owner can read, compressed if path ends in .gz or .zst.
// Nothing changes at path before Close. Without overwrite, an existing file is an fs.ErrExist.
func Create(path string, overwrite bool) (*Writer, error) {
	if err := checkFree(path, overwrite); err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return nil, &fs.PathError{Op: "create", Path: path, Err: errors.Unwrap(err)}
	}
	w := NewWriter(draft)
	w.draft, w.path, w.overwrite = draft, path, overwrite
	switch ending(path) {
	case ".gz":
		w.compressor = gzip.NewWriter(draft)
	case ".zst":
		w.compressor, _ = zstd.NewWriter(draft) // Only an option can make it fail.
	default:
		return w, nil
	}
	w.out.Reset(w.compressor)
	return w, nil
}

func ending(path string) string { return strings.ToLower(filepath.Ext(path)) }

func checkFree(path string, overwrite bool) error {
	info, err := os.Lstat(path)
	if err == nil && !info.Mode().IsRegular() {
		// The rename would replace the directory, link or device itself.
		return fmt.Errorf("create %s: it is not a regular file: give the path of one", path)
	}
	if err == nil && !overwrite {
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	return nil
}

// Write adds one message. After an error, Close fails too.
func (w *Writer) Write(m *message.Message) error {
	if w.Rewrite != nil {
		m = w.Rewrite(m)
	}
	w.line = append(AppendRecord(w.line[:0], m), '\n')
	_, err := w.out.Write(w.line)
	return err
}

// Close syncs the archive to disk and gives it its name.
func (w *Writer) Close() error {
	defer w.Abort()
	err := w.out.Flush()
	if w.draft == nil {
		return err
	}
	if err == nil && w.compressor != nil {
		err = w.compressor.Close()
	}
	if err == nil {
		err = errors.Join(w.draft.Sync(), w.draft.Close(), checkFree(w.path, w.overwrite))
	}
	if err == nil {
		err = os.Rename(w.draft.Name(), w.path)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", w.path, err)
	}
	w.draft = nil
	if dir, err := os.Open(filepath.Dir(w.path)); err == nil {
		_ = dir.Sync() // Windows cannot sync a directory.
		_ = dir.Close()
	}
	return nil
}

// Abort removes an unfinished file. After Close it does nothing, so it can be deferred.
func (w *Writer) Abort() {
	if w.draft != nil {
		_ = w.draft.Close()
		_ = os.Remove(w.draft.Name())
		w.draft = nil
	}
}
