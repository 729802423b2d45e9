package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// reader goes through a journal's whole lines. A last line without its newline was torn by a
// crash; nothing was done on the strength of it, so it is passed over.
type reader struct {
	file   disk.File
	lines  *bufio.Reader
	header Header
	line   int
	// whole is the length of the lines read so far.
	whole int64
}

// openReader returns, along with an error in the header, a closed reader that has what could be read of it.
func (s *Store) openReader(run string) (*reader, error) {
	path := s.Path(run)
	file, err := disk.Open(s.disk, path)
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, lines: bufio.NewReaderSize(file, 8<<10)}
	err = r.decode(&r.header)
	switch {
	case errors.Is(err, io.EOF), err == nil && r.header.Format != format:
		err = fmt.Errorf("%s is not a journal", path)
	case err == nil && r.header.Version > version:
		err = fmt.Errorf("%s is a version %d journal: it needs a newer acemq-tui", path, r.header.Version)
	}
	if err != nil {
		r.close()
	}
	return r, err
}

func (r *reader) decode(into any) error {
	line, err := r.lines.ReadBytes('\n')
	if err != nil {
		return err
	}
	r.line++
	if err := json.Unmarshal(line, into); err != nil {
		if _, end := r.lines.Peek(1); end != nil {
			return end // After a power cut even a torn line can end in a newline.
		}
		return fmt.Errorf("%s is damaged at line %d: %w", r.file.Name(), r.line, err)
	}
	r.whole += int64(len(line))
	return nil
}

// each calls visit with every record that is left.
func (r *reader) each(visit func(*Record)) error {
	for {
		var rec Record
		if err := r.decode(&rec); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if rec.Outcome != nil && slices.ContainsFunc(rec.Outcome.Kept, Frame.isDamaged) {
			return fmt.Errorf("%s is damaged at line %d: it lists a frame that cannot exist", r.file.Name(), r.line)
		}
		visit(&rec)
	}
}

func (r *reader) close() { _ = r.file.Close() }

// load returns a journal's state, and the length of its whole lines.
func (s *Store) load(run string) (*State, int64, error) {
	r, err := s.openReader(run)
	if err != nil {
		return nil, 0, unreadable(run, err)
	}
	defer r.close()
	state := NewState(r.header)
	err = r.each(state.Apply)
	return state, r.whole, unreadable(run, err)
}
