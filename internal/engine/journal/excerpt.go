package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// A team's record has each journal as excerpts, in order. This file reads them out of a journal, and checks those that
// come from elsewhere. merge.go puts them into one.

// HeadLines are a journal's header and its request. Each machine has its own form of them: the record lacks their
// secrets, and a copy names the broker as its reader knows it.
const HeadLines = 2

// ErrDiverged means that this machine's journal of a run does not begin as the record's does.
var ErrDiverged = errors.New("another machine has gone on with the run from an earlier point")

// Mark is a point in a journal that is the same on every machine: so many lines, with the checksum of those after the head.
type Mark struct {
	Lines int    `json:"lines"`
	Sum   uint32 `json:"sum"`
}

// After returns the mark behind some further lines.
func (m Mark) After(lines ...[]byte) Mark {
	for _, line := range lines {
		if m.Lines >= HeadLines {
			m.Sum = crc32.Update(m.Sum, crc32.IEEETable, shared(line))
		}
		m.Lines++
	}
	return m
}

// shared returns a line as the record has it, without its Local field. It cuts the text and does not encode the line
// again, so that every release comes to the same bytes.
func shared(line []byte) []byte {
	if !isOutcome(line) {
		return line
	}
	if kept, _, isCut := bytes.Cut(line, []byte(`},"local":`)); isCut {
		return slices.Concat(kept, []byte("}}\n"))
	}
	return line
}

func isOutcome(line []byte) bool { return bytes.HasPrefix(line, []byte(`{"outcome"`)) }

// Place is a Mark in this machine's file.
type Place struct {
	Mark
	offset int64
}

// Excerpt is some whole lines of a journal as the record is to have them, and the frames of originals that they name.
type Excerpt struct {
	From, To Place
	Lines    [][]byte
	Frames   []Frame
	// HasMore means that it has ended for its size.
	HasMore bool
}

// Locate finds a mark in a run's journal, or returns ErrDiverged.
func (s *Store) Locate(run string, mark Mark) (at Place, err error) {
	err = s.eachLine(run, at, func(line []byte) bool {
		if at.Lines == mark.Lines {
			return false
		}
		at = Place{at.After(line), at.offset + int64(len(line))}
		return true
	})
	if err == nil && at.Mark != mark {
		err = ErrDiverged
	}
	return at, err
}

// Excerpt reads on from a place, until the lines and their frames come to size or the journal ends. It has the head whole.
func (s *Store) Excerpt(run string, from Place, size int64) (Excerpt, error) {
	e := Excerpt{From: from, To: from}
	err := s.eachLine(run, from, func(line []byte) bool {
		var r Record
		if isOutcome(line) && json.Unmarshal(line, &r) != nil || !json.Valid(line) {
			return false // A power cut has torn it.
		}
		e.Lines = append(e.Lines, shared(line))
		e.To = Place{e.To.After(line), e.To.offset + int64(len(line))}
		size -= int64(len(line))
		for _, frame := range r.frames() {
			e.Frames = append(e.Frames, frame)
			size -= frame.Size
		}
		e.HasMore = size <= 0 && e.To.Lines >= HeadLines
		return !e.HasMore
	})
	return e, err
}

func (r Record) frames() []Frame {
	if r.Outcome == nil {
		return nil
	}
	return r.Outcome.Kept
}

// eachLine visits the whole lines behind a place, until visit returns false.
func (s *Store) eachLine(run string, from Place, visit func(line []byte) bool) error {
	file, err := disk.Open(s.disk, s.Path(run))
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(io.NewSectionReader(file, from.offset, math.MaxInt64-from.offset), 32<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) || err == nil && !visit(line) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Progress is how far a journal has come in the record.
type Progress struct {
	Mark
	// Ended means that its last attempt has an end, and Final that nothing can follow.
	Ended bool `json:"ended,omitempty"`
	Final bool `json:"final,omitempty"`
	// ByRule means that a watcher made it, which may delete it early.
	ByRule bool `json:"by_rule,omitempty"`
}

// mostParts is far above the queues of any broker.
const mostParts = 1_000_000

var runID = regexp.MustCompile(`^[0-9a-f]{8}(\.[1-9][0-9]{0,6})?$`)

// With returns the progress after further lines from the record, or says why no run can have written them.
func (p Progress) With(run, vhost string, lines [][]byte) (Progress, error) {
	if !runID.MatchString(run) {
		return p, errors.New("it names no run")
	}
	for _, line := range lines {
		var err error
		switch {
		case !bytes.HasSuffix(line, []byte("\n")):
			err = errors.New("it is cut short")
		case p.Lines == 0:
			err = p.takeHeader(line, run, vhost)
		default:
			err = p.take(line)
		}
		if err != nil {
			return p, fmt.Errorf("line %d of run %s: %w", p.Lines+1, run, err)
		}
		p.Mark = p.After(line)
	}
	if p.Lines < HeadLines {
		return p, fmt.Errorf("run %s has no request", run)
	}
	return p, nil
}

func (p *Progress) takeHeader(line []byte, run, vhost string) error {
	var h Header
	switch err := json.Unmarshal(line, &h); {
	case err != nil:
		return err
	case h.Format != format || h.Version != version:
		return fmt.Errorf("it is not a version %d journal", version)
	case h.Run != run, h.Parts < 0, h.Parts > mostParts:
		return errors.New("its header is not that of this run")
	case h.Broker.Vhost != vhost:
		return fmt.Errorf("it is for vhost %q", h.Broker.Vhost)
	}
	p.ByRule = h.Rule != ""
	return nil
}

func (p *Progress) take(line []byte) error {
	var r Record
	switch err := json.Unmarshal(line, &r); {
	case err != nil:
		return err
	case p.Final:
		return errors.New("it comes after the end of the run")
	case (r.Request != nil) != (p.Lines == 1):
		return errors.New("a run has one request, on its second line")
	case slices.ContainsFunc(r.frames(), Frame.isDamaged):
		return errors.New("it lists a frame that cannot exist")
	case r.End != nil:
		p.Ended, p.Final = true, r.End.isFinal()
	case r.Attempt != nil:
		p.Ended = false
	}
	return nil
}
