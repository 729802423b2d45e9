package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/acemq/acemq-tui/internal/archive"
	"github.com/acemq/acemq-tui/message"
)

// reader goes through a journal's whole lines. A last line without its newline was torn by a
// crash; nothing was done on the strength of it, so it is passed over.
type reader struct {
	file   *os.File
	lines  *bufio.Reader
	header Header
	line   int
	// whole is the length of the lines read so far.
	whole int64
}

func openReader(path string) (*reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, lines: bufio.NewReaderSize(file, 64<<10)}
	err = r.decode(&r.header)
	switch {
	case errors.Is(err, io.EOF), err == nil && r.header.Format != format:
		err = fmt.Errorf("%s is not a journal", path)
	case err == nil && r.header.Version > version:
		err = fmt.Errorf("%s is a version %d journal: it needs a newer acemq-tui", path, r.header.Version)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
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
func (r *reader) each(visit func(*record)) error {
	for {
		var rec record
		if err := r.decode(&rec); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		visit(&rec)
	}
}

func (r *reader) close() { _ = r.file.Close() }

// load returns a journal's state, and the length of its whole lines.
func load(path string) (*State, int64, error) {
	r, err := openReader(path)
	if err != nil {
		return nil, 0, err
	}
	defer r.close()
	state := newState(r.header)
	err = r.each(state.apply)
	return state, r.whole, err
}

// Moves reads back the messages that a run removed or may have removed, in order.
type Moves struct {
	reader *reader
	// settled has an entry for each confirmed number: whether its acknowledgement is on record.
	settled map[int]bool
	batch   []Entry
	number  int
}

// Move is one message that left its source.
type Move struct {
	Entry
	Number int
	// Doubt means that it may also be in the source still.
	Doubt bool
}

// Message is the original of a discarded or edited message, and nil for any other.
func (m Move) Message() (*message.Message, error) {
	if m.Original == nil {
		return nil, nil
	}
	return archive.ParseRecord(m.Original)
}

func openMoves(path string) (*Moves, error) {
	first, err := openReader(path)
	if err != nil {
		return nil, err
	}
	defer first.close()
	m := &Moves{settled: map[int]bool{}}
	err = first.each(func(r *record) {
		if r.Outcome != nil {
			for _, n := range r.Outcome.Confirmed {
				m.settled[n] = first.header.Copies
			}
		}
		for _, n := range r.Settled {
			m.settled[n] = true
		}
	})
	if err != nil {
		return nil, err
	}
	m.reader, err = openReader(path)
	return m, err
}

// Next returns io.EOF at the end.
func (m *Moves) Next() (Move, error) {
	for {
		for len(m.batch) == 0 {
			var rec record
			if err := m.reader.decode(&rec); err != nil {
				return Move{}, err
			}
			m.batch = rec.Intent
		}
		move := Move{Entry: m.batch[0], Number: m.number}
		m.batch, m.number = m.batch[1:], m.number+1
		if settled, confirmed := m.settled[move.Number]; confirmed && !move.Aside {
			move.Doubt = !settled
			return move, nil
		}
	}
}

// Close closes the journal.
func (m *Moves) Close() { m.reader.close() }
