package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/message"
)

// Reader reads messages from our own archives and from other tools' files.
type Reader struct {
	disk   disk.Disk
	paths  []string
	file   *jsonFile
	losses []string
}

// Open reads a file, or the message files in a directory in the order of their numbers.
func Open(d disk.Disk, path string) (*Reader, error) {
	info, err := d.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return &Reader{disk: d, paths: []string{path}}, nil
	}
	entries, err := d.ReadDir(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{disk: d}
	for _, entry := range entries {
		if !entry.IsDir() && holdsMessages(entry.Name()) {
			r.paths = append(r.paths, filepath.Join(path, entry.Name()))
		}
	}
	if len(r.paths) == 0 {
		return nil, fmt.Errorf("%s holds no .json, .jsonl or msg-0000 files: name the file to read", path)
	}
	slices.SortStableFunc(r.paths, byNumber)
	return r, nil
}

func holdsMessages(name string) bool {
	if strings.HasPrefix(name, ".") || strings.HasSuffix(name, dumpMetadata) {
		return false
	}
	plain := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst")
	return isDumpBody(name) || slices.Contains([]string{".json", ".jsonl", ".ndjson"}, ending(plain))
}

// byNumber puts msg-9999 before msg-10000.
func byNumber(a, b string) int {
	split := func(path string) (stem, number string) {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		stem = strings.TrimRight(name, "0123456789")
		return stem, strings.TrimLeft(name[len(stem):], "0")
	}
	stemA, numberA := split(a)
	stemB, numberB := split(b)
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(len(numberA), len(numberB)), cmp.Compare(numberA, numberB))
}

// Next returns the next message, or io.EOF. Any other error names the file and line, and ends the reading.
func (r *Reader) Next() (*message.Message, error) {
	m, err := r.next()
	if err != nil {
		return nil, err
	}
	m.Unstow()
	return m, nil
}

func (r *Reader) next() (m *message.Message, err error) {
	for {
		if r.file == nil {
			if len(r.paths) == 0 {
				return nil, io.EOF
			}
			path := r.paths[0]
			r.paths = r.paths[1:]
			if body := strings.TrimSuffix(path, dumpMetadata); isDumpBody(filepath.Base(body)) {
				return r.readDump(body)
			}
			if r.file, err = openJSON(r.disk, path); err != nil {
				return nil, err
			}
		}
		if m = r.file.nextDecoded(); m != nil {
			return m, nil
		}
		err = r.file.next(func(text []byte) (n int, err error) {
			if m, n, err = r.parse(text); err == nil {
				if err = checkSendable(m); err != nil {
					n = 0
				}
			}
			return n, err
		})
		if !errors.Is(err, io.EOF) {
			return m, err
		}
		if err := r.Close(); err != nil {
			return nil, err
		}
	}
}

// parse reads the object that text starts with, and returns its length or the place of the error.
func (r *Reader) parse(text []byte) (*message.Message, int, error) {
	own := jsontext.NewCursor(text)
	if own.Peek() != '{' {
		return nil, 0, notARecord(text)
	}
	m := readRecord(own)
	if own.Err() == nil {
		return m, own.Offset(), nil
	}
	other, fields := jsontext.NewCursor(text), map[string]bool{}
	other.Object(func(name []byte) {
		fields[string(name)] = true
		other.Raw()
	})
	if other.Err() != nil {
		return nil, other.Offset(), other.Err()
	}
	var err error
	switch record := text[:other.Offset()]; {
	case fields[versionField] || fields["body"]:
		return nil, own.Offset(), own.Err()
	case fields["payload_encoding"]:
		m, err = r.readManagement(record)
	case fields["Body"] && fields["RoutingKey"]:
		m, err = r.readRabtap(record)
	case fields["id"] && (fields["text"] || fields["failure"]):
		err = remedy.Errorf("this is the output of peek, which lacks header types and exact bodies: save the messages with %s", remedy.Command("export"))
	default:
		err = errors.New("this is not a message saved by export, rabtap, rabbitmq-dump-queue or the management API")
	}
	if err != nil {
		return nil, 0, err
	}
	return m, other.Offset(), nil
}

// Losses says what the files read so far had lost when another tool saved them.
func (r *Reader) Losses() []string { return r.losses }

func (r *Reader) lost(what string) {
	if !slices.Contains(r.losses, what) {
		r.losses = append(r.losses, what)
	}
}

// Close closes the file being read.
func (r *Reader) Close() error {
	file := r.file
	r.file = nil
	if file == nil {
		return nil
	}
	return file.close()
}
