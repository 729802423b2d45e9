package run

import (
	"errors"
	"fmt"
	"io"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/look"
	"github.com/acemq/acemq-tui/internal/plan"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/message"
)

// This file keeps a run from sending again, unnoticed, what this machine's earlier runs have sent.

// sending is one message on its way to one target. In a stream, identical messages are told apart by offset.
type sending struct {
	id     message.ID
	offset int64
	target string
}

// sentBefore has, for each sending, the run that made it, once for each of its twins.
type sentBefore struct {
	runs     map[sending][]string
	isStream bool
}

// claim returns the run that has sent a message, or "". Each earlier sending answers for only one twin.
func (s sentBefore) claim(l *letter.Letter, target string) string {
	key := sending{id: l.ID(), target: target}
	if s.isStream {
		key.offset = l.Offset
	}
	runs := s.runs[key]
	if len(runs) == 0 {
		return ""
	}
	s.runs[key] = runs[1:]
	return runs[0]
}

// recallRepeats has the mover hold back what earlier runs have sent from the same file, stream or originals.
// Nothing is removed from those, so a new plan would select it again. An undo keeps a count of its own.
func (j *job) recallRepeats(l *look.Look) error {
	j.mover.SentBefore = nil
	if l.Lease != nil || j.request.Action == plan.Undo || j.request.Allowed().Has(hazard.Duplicate) {
		return nil
	}
	sent := sentBefore{runs: map[sending][]string{}, isStream: l.Type == topology.Stream}
	runs, _ := j.Journals.List()
	for _, s := range runs {
		sameSource := s.Source == l.Source.String() || s.Digest != "" && s.Digest == l.Source.Digest
		if !s.Copies || !sameSource || !s.Broker.Is(j.broker) || s.Run == j.mover.Run || s.End.Moved == 0 {
			continue
		}
		if err := j.addSendings(sent, s.Run); err != nil {
			return fmt.Errorf("run %s has read the same source, and what it has sent is unknown: %w", s.Run, err)
		}
	}
	if len(sent.runs) > 0 {
		j.mover.SentBefore = sent.claim
	}
	return nil
}

func (j *job) addSendings(sent sentBefore, run string) error {
	record, err := j.Record(run)
	if err != nil {
		return err
	}
	if sent.isStream && record.Request.Target.Profile != j.request.Target.Profile {
		return nil // A stream's run is filed under the stream's broker, and this one sent to another.
	}
	moves, err := j.Journals.Moves(run)
	if err != nil {
		return err
	}
	defer moves.Close()
	once := []string{journal.WholeOf(run)}
	for {
		move, err := moves.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		key := sending{id: move.ID, target: move.To}
		if sent.isStream {
			key.offset = move.Offset
		}
		if earlier := sent.runs[key]; earlier == nil {
			sent.runs[key] = once
		} else {
			sent.runs[key] = append(earlier[:len(earlier):len(earlier)], once[0])
		}
	}
}

// inheritedDoubts counts by id the messages of the source that an unfinished run may have sent. If this run sends
// one, it lists it as in doubt too, so that no duplicate is known only to a receipt that nobody is reading.
func (r *Run) inheritedDoubts(l *look.Look) map[message.ID]int {
	doubts := map[message.ID]int{}
	runs, _ := r.Journals.List()
	for _, s := range runs {
		isOpen := (!s.End.Finished || s.End.Abandoned) && !s.Running && s.End.InDoubt > 0
		if !isOpen || s.Source != l.Source.String() || !s.Broker.Is(r.broker) {
			continue
		}
		if state, err := r.Journals.Load(s.Run); err == nil {
			for _, ref := range state.InDoubt() {
				doubts[ref.ID]++
			}
		}
	}
	return doubts
}
