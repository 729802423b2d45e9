package archive

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/acemq/acemq-tui/internal/system/disk"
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

	// draft is the file being written beside path. It is nil for a stream.
	draft *disk.Draft
	path  string
	// checkFree fails if the draft may not take the name.
	checkFree func() error
}

// NewWriter writes to w, uncompressed. Close flushes and leaves w open.
func NewWriter(w io.Writer) *Writer { return &Writer{out: bufio.NewWriterSize(w, bufferSize)} }

// Create starts an archive that only its owner can read, compressed if path ends in .gz or .zst.
// Nothing changes at path before Close. Without overwrite, an existing file is an fs.ErrExist.
func Create(d disk.Disk, path string, overwrite bool) (*Writer, error) {
	if err := checkFree(d, path, overwrite); err != nil {
		return nil, err
	}
	draft, err := disk.NewDraft(d, path, disk.Synced)
	if err != nil {
		return nil, err
	}
	w := NewWriter(draft)
	w.draft, w.path = draft, path
	w.checkFree = func() error { return checkFree(d, path, overwrite) }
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

func checkFree(d disk.Disk, path string, overwrite bool) error {
	info, err := d.Lstat(path)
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
		err = w.checkFree() // Another program may have taken the name meanwhile.
	}
	if err == nil {
		err = w.draft.Commit()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", w.path, err)
	}
	return nil
}

// Abort removes an unfinished file. After Close it does nothing, so it can be deferred.
func (w *Writer) Abort() {
	if w.draft != nil {
		w.draft.Abort()
	}
}
