package archive

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/system/disk"
)

const (
	// The buffer starts small, for the directories that have a file for each message, and grows to readAhead.
	firstBuffer = 16 << 10
	readAhead   = 1 << 20
	// longRecord is the length from which a record is measured before more of it is kept.
	longRecord = 16 << 20
)

// jsonFile yields the objects of a file, whether they stand one to a line, are indented, or are
// wrapped in arrays.
type jsonFile struct {
	disk    disk.Disk
	path    string
	text    *bufio.Reader
	closers []io.Closer
	// rereadable is whether the file is no pipe, so that a scout can open it again.
	rereadable bool
	scout      *scout

	// unread is the end of what text has buffered.
	unread  []byte
	atEnd   bool
	inArray bool
	// line is the number of the line on which unread starts.
	line int
	// offset is where unread starts in the text.
	offset int64

	batches    []*batch
	justFilled bool
}

func openJSON(d disk.Disk, path string) (*jsonFile, error) {
	f := &jsonFile{disk: d, path: path, line: 1}
	text, err := f.openText()
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	f.text = bufio.NewReaderSize(text, firstBuffer)
	return f, nil
}

// openText opens the file from its start, expanded and as UTF-8, until f is closed.
func (f *jsonFile) openText() (io.Reader, error) {
	file, err := disk.Open(f.disk, f.path)
	if err != nil {
		return nil, err
	}
	f.closers = append(f.closers, file)
	info, err := file.Stat()
	f.rereadable = err == nil && info.Mode().IsRegular() && !strings.HasPrefix(f.path, "/dev/")

	var data io.Reader = bufio.NewReaderSize(file, 32<<10)
	switch ending(f.path) {
	case ".gz", ".tgz":
		if data, err = gzip.NewReader(data); err != nil {
			return nil, fmt.Errorf("%s is not gzip, as its name says: %w", f.path, err)
		}
	case ".zst":
		decoder, _ := zstd.NewReader(data) // Only an option can make it fail.
		data = decoder
		f.closers = append(f.closers, decoder.IOReadCloser())
	}
	return transform.NewReader(data, unicode.BOMOverride(transform.Nop)), nil
}

func (f *jsonFile) close() (err error) {
	f.dropBatches()
	for _, c := range f.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

// next hands parse the text from the next object on, and again with more of it for as long as
// parse finds it incomplete. Parse returns how far it read. At the end next returns io.EOF.
func (f *jsonFile) next(parse func(text []byte) (int, error)) error {
	for {
		f.skipBetween()
		n, err := 0, jsontext.ErrIncomplete
		if len(f.unread) > 0 {
			n, err = parse(f.unread)
		}
		switch {
		case err == nil:
			f.advance(n)
			return nil
		case !errors.Is(err, jsontext.ErrIncomplete):
			f.advance(n)
		case !f.atEnd:
			if err = f.fill(); err == nil {
				continue
			}
		case len(f.unread) == 0 && !f.inArray:
			return io.EOF
		}
		return fmt.Errorf("%s, line %d: %w", f.path, f.line, err)
	}
}

func (f *jsonFile) skipBetween() {
	for {
		f.advance(len(f.unread) - len(bytes.TrimLeft(f.unread, "\n\r \t,")))
		if len(f.unread) == 0 {
			return
		}
		switch b := f.unread[0]; {
		case b == '[' && !f.inArray, b == ']' && f.inArray:
			f.inArray = !f.inArray
		case bytes.HasPrefix(f.unread, []byte("\ufeff")): // left by joining files
			f.advance(2)
		default:
			return
		}
		f.advance(1)
	}
}

func (f *jsonFile) advance(n int) {
	f.line += bytes.Count(f.unread[:n], []byte("\n"))
	f.unread = f.unread[n:]
	f.offset += int64(n)
}

// nextBufferSize doubles the buffer for a record that fills it, so that parsing that again stays
// linear. A long record is measured first: one past the limit is then refused without being kept.
func (f *jsonFile) nextBufferSize() (int, error) {
	size := f.text.Size()
	isFull := len(f.unread) == size
	switch {
	case len(f.unread) >= maxRecord:
		return 0, errRecordTooLong
	case isFull && size >= longRecord && f.rereadable:
		length, err := f.measureRecord()
		return max(length, size) + readAhead, err
	case isFull || size < readAhead && f.offset > 0:
		return min(2*size, maxRecord), nil
	}
	return size, nil
}

func (f *jsonFile) measureRecord() (int, error) {
	if f.scout == nil {
		text, err := f.openText()
		if err != nil {
			return 0, err
		}
		f.scout = &scout{text: bufio.NewReaderSize(text, 64<<10)}
	}
	return f.scout.measure(f.offset)
}

// fill reads more.
func (f *jsonFile) fill() error {
	size, err := f.nextBufferSize()
	if err != nil {
		return err
	}
	_, _ = f.text.Discard(f.text.Buffered() - len(f.unread)) // They are in the buffer.
	f.text = bufio.NewReaderSize(f.text, size)
	f.unread, err = f.text.Peek(size)
	f.justFilled = true
	f.atEnd = errors.Is(err, io.EOF)
	if err != nil && !f.atEnd {
		return fmt.Errorf("cannot read on: %w", err)
	}
	return nil
}
