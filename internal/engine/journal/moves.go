package journal

import (
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/message"
)

// Moves reads back the messages that a run removed or may have removed, in order.
type Moves struct {
	store  *Store
	reader *reader
	// ends has what the journal says of each entry, by number.
	ends []ending
	// doubts counts, by id, the entries of which it could not say for certain.
	doubts map[message.ID]int
	// saved has the originals that version 1 added to entries afterwards.
	saved     map[int]json.RawMessage
	originals *frameReader
	batch     []Entry
	number    int
	attempt   MoveAttempt
	// part is the id of the part that is being read, if the run has parts, and later are those yet to be read.
	part  string
	later []string
}

// ending is what became of an entry.
type ending uint8

const (
	unconfirmed ending = iota
	// unaccounted was confirmed, and the journal does not say whether it then left its source.
	unaccounted
	accounted
)

// Move is one message that left its source.
type Move struct {
	Entry
	// Part and Number tell it from every other move of the run.
	Part   string
	Number int
	// Doubt means that it may also be in the source still, or be read back a second time.
	Doubt bool
	// Lasting means that its original is on that shelf.
	Lasting bool
	Attempt MoveAttempt

	originals *frameReader
}

// MoveAttempt is the try at a run or a part that has made a move. Number counts from 1.
type MoveAttempt struct {
	Number int
	At     time.Time
}

// Message is the original, or nil if the run does not have it. Call it before the next Next.
func (m Move) Message() (*message.Message, error) {
	record := []byte(m.Original)
	if record == nil {
		var err error
		if record, err = m.originals.record(m.Number); record == nil {
			return nil, err
		}
	}
	return archive.ParseRecord(record)
}

func (s *Store) openMoves(run string) (*Moves, error) {
	first, err := s.openReader(run)
	if err != nil {
		return nil, unreadable(run, err)
	}
	defer first.close()
	m := &Moves{store: s, doubts: map[message.ID]int{}, saved: map[int]json.RawMessage{}, originals: &frameReader{store: s, run: run}}
	m.originals.isShared = first.header.Record != "" || first.header.FromRecord
	err = first.each(func(r *Record) {
		m.ends = append(m.ends, make([]ending, len(r.Intent))...)
		if r.Outcome != nil {
			m.note(r.Outcome, first.header.Copies)
		}
		m.mark(r.Settled, accounted)
		m.originals.isShared = m.originals.isShared || r.Remark != nil
	})
	if err == nil {
		err = m.originals.openFiles()
	}
	if err == nil {
		m.reader, err = s.openReader(run)
	}
	if err != nil {
		m.originals.close()
		return nil, unreadable(run, err)
	}
	return m, nil
}

func (m *Moves) endOf(entry int) ending {
	if entry < 0 || entry >= len(m.ends) {
		return unconfirmed
	}
	return m.ends[entry]
}

func (m *Moves) mark(entries []int, end ending) {
	for _, n := range entries {
		if n >= 0 && n < len(m.ends) {
			m.ends[n] = end
		}
	}
}

func (m *Moves) note(o *Outcome, copies bool) {
	if copies {
		m.mark(o.Confirmed, accounted) // Nothing is acknowledged in a file or a stream.
	} else {
		m.mark(o.Confirmed, unaccounted)
	}
	for _, n := range o.Dropped {
		if m.endOf(n) == unaccounted {
			m.ends[n] = accounted // It is among the doubts.
		}
	}
	for _, frame := range o.Kept {
		m.originals.add(frame, len(m.ends))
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
			if rec.Attempt != nil {
				m.attempt = MoveAttempt{m.attempt.Number + 1, rec.Attempt.At}
			}
			m.batch = rec.Intent
		}
		move := Move{Entry: m.batch[0], Part: m.part, Number: m.number, Attempt: m.attempt, originals: m.originals}
		if move.Original == nil {
			move.Original = m.saved[move.Number]
		}
		move.Lasting = move.Original != nil || m.originals.isLasting(move.Number)
		m.batch = m.batch[1:]
		m.number++
		if end := m.endOf(move.Number); end != unconfirmed && !move.Aside {
			move.Doubt = end == unaccounted
			if end == accounted && m.doubts[move.ID] > 0 {
				move.Doubt = true
				m.doubts[move.ID]--
			}
			return move, nil
		}
	}
}

func (m *Moves) nextPart() error {
	next, err := m.store.openMoves(m.later[0])
	if err != nil {
		return err
	}
	m.Close()
	next.part, next.later = m.later[0], m.later[1:]
	*m = *next
	return nil
}

// Close closes the journal.
func (m *Moves) Close() {
	m.reader.close()
	m.originals.close()
}
