package journal

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/acemq/acemq-tui/internal/archive"
	"github.com/acemq/acemq-tui/message"
)

// Moves reads back the messages that a run removed or may have removed, in order.
type Moves struct {
	reader *reader
	// closed has an entry for each confirmed number: whether the journal says what became of it.
	closed map[int]bool
	// doubts counts, by id, those of which it could not say for certain.
	doubts map[message.ID]int
	// saved has the originals that were added to entries afterwards.
	saved  map[int]json.RawMessage
	batch  []Entry
	number int
	// later are the journals of the parts that are yet to be read.
	later []string
}

// Move is one message that left its source.
type Move struct {
	Entry
	Number int
	// Doubt means that it may also be in the source still, or be read back a second time.
	Doubt bool
}

// Message is the original, if the journal has it, and otherwise nil.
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
	m := &Moves{closed: map[int]bool{}, doubts: map[message.ID]int{}, saved: map[int]json.RawMessage{}}
	err = first.each(func(r *Record) {
		if r.Outcome != nil {
			m.note(r.Outcome, first.header.Copies)
		}
		for _, n := range r.Settled {
			m.closed[n] = true
		}
	})
	if err != nil {
		return nil, err
	}
	m.reader, err = openReader(path)
	return m, err
}

func (m *Moves) note(o *Outcome, copies bool) {
	for _, n := range o.Confirmed {
		m.closed[n] = copies
	}
	for _, n := range o.Dropped {
		if _, confirmed := m.closed[n]; confirmed {
			m.closed[n] = true // It is among the doubts.
		}
	}
	for _, saved := range o.Saved {
		m.saved[saved.Entry] = saved.Original
	}
	for _, ref := range o.Doubts {
		m.doubts[ref.ID]++
	}
}

// Next returns io.EOF at the end.
func (m *Moves) Next() (Move, error) {
	for {
		for len(m.batch) == 0 {
			var rec Record
			err := m.reader.decode(&rec)
			if errors.Is(err, io.EOF) && len(m.later) > 0 {
				err = m.nextPart()
			}
			if err != nil {
				return Move{}, err
			}
			m.batch = rec.Intent
		}
		move := Move{Entry: m.batch[0], Number: m.number}
		if move.Original == nil {
			move.Original = m.saved[move.Number]
		}
		m.batch = m.batch[1:]
		m.number++
		if closed, confirmed := m.closed[move.Number]; confirmed && !move.Aside {
			move.Doubt = !closed
			if closed && m.doubts[move.ID] > 0 {
				move.Doubt = true
				m.doubts[move.ID]--
			}
			return move, nil
		}
	}
}

func (m *Moves) nextPart() error {
	next, err := openMoves(m.later[0])
	if err != nil {
		return err
	}
	m.Close()
	next.later = m.later[1:]
	*m = *next
	return nil
}

// Close closes the journal.
func (m *Moves) Close() { m.reader.close() }
