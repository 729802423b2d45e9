package archive

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/acemq/acemq-tui/internal/jsontext"
)

// maxRecord leaves room for the largest body that RabbitMQ 3.13 accepts by default, fully escaped.
const maxRecord = 1 << 30

const readAhead = 1 << 20

// jsonFile yields the objects of a file, whether they stand one to a line, are indented, or are
// wrapped in arrays.
type jsonFile struct {
	path    string
	text    io.Reader
	closers []io.Closer

	buffer  []byte
	unread  []byte
	atEnd   bool
	inArray bool
	// line is the number of the line on which unread starts.
	line int

	batches    []*batch
	justFilled bool
}

func openJSON(path string) (*jsonFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &jsonFile{path: path, line: 1, closers: []io.Closer{file}}
	var data io.Reader = bufio.NewReaderSize(file, 32<<10)
	switch ending(path) {
	case ".gz":
		if data, err = gzip.NewReader(data); err != nil {
			return nil, errors.Join(fmt.Errorf("%s is not gzip, as its name says: %w", path, err), f.close())
		}
	case ".zst":
		decoder, _ := zstd.NewReader(data) // Only an option can make it fail.
		data, f.closers = decoder, append(f.closers, decoder.IOReadCloser())
	}
	f.text = transform.NewReader(data, unicode.BOMOverride(transform.Nop))
	return f, nil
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
	for len(f.unread) > 0 {
		switch b := f.unread[0]; {
		case b == '[' && !f.inArray, b == ']' && f.inArray:
			f.inArray = !f.inArray
		case bytes.HasPrefix(f.unread, []byte("\ufeff")): // left by joining files
			f.advance(2)
		case b != '\n' && b != '\r' && b != ' ' && b != '\t' && b != ',':
			return
		}
		f.advance(1)
	}
}

func (f *jsonFile) advance(n int) {
	f.line += bytes.Count(f.unread[:n], []byte("\n"))
	f.unread = f.unread[n:]
}

// fill reads more. The buffer doubles for a long record, so parsing that again stays linear.
func (f *jsonFile) fill() error {
	if len(f.unread) >= maxRecord {
		return errors.New("the record is larger than 1 GiB")
	}
	// It starts small for the directories that have a file for each message.
	if len(f.unread) == len(f.buffer) || len(f.buffer) < readAhead {
		f.buffer = make([]byte, max(2*len(f.buffer), 16<<10))
	}
	n := copy(f.buffer, f.unread)
	var err error
	// Not io.ReadFull, whose error for a short file is the same as gzip's for a truncated one.
	for n < len(f.buffer) && err == nil {
		var more int
		more, err = f.text.Read(f.buffer[n:])
		n += more
	}
	f.unread, f.justFilled = f.buffer[:n], true
	if f.atEnd = errors.Is(err, io.EOF); err != nil && !f.atEnd {
		return fmt.Errorf("cannot read on: %w", err)
	}
	return nil
}
