package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// This file keeps a run from sending again, unnoticed, what earlier runs have sent.

// sending is one message on its way to one target. In a stream, identical messages are told apart by offset.
type sending struct {
	id     message.ID
	offset int64
	target string
}

// overlap is how far the work of an earlier run rules out that of this one.
type overlap uint8

const (
	unrelated overlap = iota
	// sameTarget rules out sending a message to where that run sent it.
	sameTarget
	// anyTarget rules out sending it at all. That run has already put a copy of it back into some queue.
	anyTarget
)

// sentBefore has, for each sending, the run that made it, once for each of its twins. A sending with no
// target stands for any.
type sentBefore struct {
	runs     map[sending][]sender
	isStream bool
}

// sender is a run that has sent one variant of a message.
type sender struct {
	run     string
	variant uint32
	// readSame means that it read the very file or originals that this run reads.
	readSame bool
}

// claim returns the run that has sent a message, or "". Each earlier sending answers for only one twin.
//
// Between two readings of a message, the variant 0 may be any: an earlier release recorded no other, and a message that was
// read over AMQP 0-9-1 has no other. Within one file it is a message of its own, such as the one that has no subject.
func (s sentBefore) claim(m replay.Sending) string {
	if len(s.runs) == 0 {
		return ""
	}
	for _, target := range []string{m.Target, ""} {
		key := sending{id: m.ID(), target: target}
		if s.isStream {
			key.offset = m.Offset
		}
		senders, variant := s.runs[key], m.Variant()
		i := slices.IndexFunc(senders, func(by sender) bool { return by.variant == variant })
		if i < 0 {
			i = slices.IndexFunc(senders, func(by sender) bool { return !by.readSame && (by.variant == 0 || variant == 0) })
		}
		if i >= 0 {
			senders[0], senders[i] = senders[i], senders[0]
			s.runs[key] = senders[1:]
			return senders[0].run
		}
	}
	return ""
}

// recallRepeats has the mover hold back what earlier runs have sent. That can happen wherever a message exists
// twice: nothing is removed from a file, a stream or a run's originals, and those or another queue may have
// copies of what is in a queue.
func (j *job) recallRepeats(l *look.Look) error {
	j.mover.SentBefore, j.outdone = nil, outdone{}
	// The attempt will need these for its inherited doubts. Asking now refuses a run before it has begun.
	if _, err := j.Journals.Unfinished(journal.From(j.broker, l.Source.String())); err != nil {
		return mayHaveSent(err)
	}
	if j.request.Allowed().Has(hazard.Duplicate) {
		return nil
	}
	if err := j.recallSuperseded(); err != nil {
		return mayHaveSent(err)
	}
	sent := sentBefore{runs: map[sending][]sender{}, isStream: l.Type == topology.Stream}
	underWay := map[string]bool{}
	recall := func(overlapOf func(journal.Summary) overlap, about ...journal.Topic) error {
		runs, err := j.Journals.Runs(about...)
		for _, s := range runs {
			if err == nil && s.Run != j.mover.Run && s.End.Moved > 0 && s.Parts == 0 {
				readSame := s.Copies && (l.Source.Run != "" || s.Digest != "" && s.Digest == l.Source.Digest)
				err = j.addSendings(sent, s.Run, overlapOf(s), readSame)
				underWay[journal.WholeOf(s.Run)] = s.Running && journal.WholeOf(s.Run) != journal.WholeOf(j.mover.Run)
			}
		}
		return mayHaveSent(err)
	}
	if err := recall(func(s journal.Summary) overlap { return j.overlapWith(s, l) }, j.overlapping(l)...); err != nil {
		return err
	}
	if j.request.Action == plan.Undo && l.Lease == nil { // What another has taken out of a parking queue is not there to send.
		if err := j.addPutBack(sent); err != nil {
			return mayHaveSent(err)
		}
	}
	// Only the messages say in which queues they have other copies.
	recalled := map[string]bool{"": true, l.Source.Name: true}
	j.mover.SentBefore = func(m replay.Sending) (string, error) {
		for _, queue := range append(slices.Clip(m.AlsoIn), m.Queue) {
			if recalled[queue] || sent.isStream || j.request.Action != plan.Replay {
				continue
			}
			recalled[queue] = true
			overlapOf := func(s journal.Summary) overlap { return overlapByQueue(s, l.Source.Run) }
			if err := recall(overlapOf, journal.From(j.broker, queue), journal.From(j.broker, convention.ParkingQueue(queue))); err != nil {
				return "", err
			}
		}
		run := sent.claim(m)
		if underWay[run] { // What it has sent so far is known, and what it is about to send is not.
			return "", hazard.Refuse(hazard.Duplicate, "run %s is sending copies of the same messages: wait for its end", run)
		}
		return run, nil
	}
	return nil
}

func mayHaveSent(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("an earlier run may have sent the same messages, and %w", err)
}

// overlapping has the topics of the earlier runs that may have sent copies of what this one reads.
func (j *job) overlapping(l *look.Look) (topics []journal.Topic) {
	add := func(applies bool, about journal.Topic) {
		if applies {
			topics = append(topics, about.On(j.broker))
		}
	}
	switch {
	case j.request.Action == plan.Undo:
		add(true, journal.ResendsOf(j.request.Undoes)) // addPutBack counts the other undos.
	case l.Lease != nil:
		add(j.request.Action == plan.Replay, journal.ReplaysOfCopies(j.broker))
	default:
		add(true, journal.CopiesOf(l.Source.String()))
		add(l.Source.Digest != "", journal.CopiesOfContent(l.Source.Digest))
		add(l.Source.Run != "", journal.UndosOf(l.Source.Run))
		add(l.Source.Run != "", journal.UndosOfParts(l.Source.Run))
	}
	return topics
}

// overlapWith judges one of those runs.
func (j *job) overlapWith(s journal.Summary, l *look.Look) overlap {
	if j.request.Action == plan.Undo || s.Undoes != "" && journal.WholeOf(s.Undoes) == l.Source.Run {
		return anyTarget
	}
	return sameTarget
}

// overlapByQueue judges a run whose source was a message's queue or its parking queue. An operator who names a run
// as the source knows that it has sent the messages, and means to send them again.
func overlapByQueue(s journal.Summary, named string) overlap {
	if !s.Copies && plan.Action(s.Action) == plan.Replay && s.Run != named && journal.WholeOf(s.Run) != named {
		return sameTarget
	}
	return unrelated
}

func (j *job) addSendings(sent sentBefore, run string, how overlap, readSame bool) error {
	if how == unrelated {
		return nil
	}
	if sent.isStream {
		// A stream's run is filed under the stream's broker, and may have sent to another.
		if record, err := j.Record(run); err != nil || record.Request.Target.Profile != j.request.Target.Profile {
			return err
		}
	}
	// Most messages have no twin and no variant, and share this list. It has no spare capacity, so an append copies it.
	once := []sender{{run: journal.WholeOf(run), readSame: readSame}}
	return j.eachMove(run, func(move journal.Move) {
		if move.Superseded {
			return
		}
		key := sending{id: move.ID}
		if how == sameTarget {
			key.target = move.To
		}
		if sent.isStream {
			key.offset = move.Offset
		}
		if earlier := sent.runs[key]; earlier == nil && move.Variant == 0 {
			sent.runs[key] = once
		} else {
			sent.runs[key] = append(earlier, sender{once[0].run, move.Variant, readSame})
		}
	})
}

// addPutBack adds those of an undo's messages that other undos have put back since it was planned.
func (j *job) addPutBack(sent sentBefore) error {
	others, err := j.undosOf(j.request.Undoes)
	others = slices.DeleteFunc(others, func(s journal.Summary) bool { return s.Run == j.mover.Run || s.End.Moved == 0 })
	if err != nil || len(others) == 0 {
		return err
	}
	planned := j.request.Select
	if planned.Exact == nil {
		if planned, err = j.leftToPutBack(j.request.Undoes, nil); err != nil {
			return err
		}
	}
	left, err := j.leftToPutBack(j.request.Undoes, others)
	for id, count := range planned.Exact {
		variants := slices.Clone(planned.Variants[id])
		for _, variant := range left.Variants[id] {
			if i := slices.Index(variants, variant); i >= 0 {
				variants = slices.Delete(variants, i, i+1)
			}
		}
		for i := range count - left.Exact[id] {
			by := sender{run: journal.WholeOf(others[0].Run), readSame: true}
			if i < len(variants) {
				by.variant = variants[i]
			}
			sent.runs[sending{id: id}] = append(sent.runs[sending{id: id}], by)
		}
	}
	return err
}

// admitUndo comes before an undo's first attempt in this process. It may bring to light what a colleague's has put back.
func (t *transfer) admitUndo(ctx context.Context, l *look.Look) error {
	if t.request.Action != plan.Undo || t.attempts > 1 {
		return nil
	}
	if hasRead, err := t.team.AdmitUndo(ctx, t.id, t.request.Undoes, t.request.Allowed()); err != nil || !hasRead {
		return err
	}
	return t.recallRepeats(l)
}

// inheritedDoubts counts by id the messages of the source that an unfinished run may have sent. If this run sends
// one, it lists it as in doubt too, so that no duplicate is known only to a receipt that nobody is reading.
func (t *transfer) inheritedDoubts(l *look.Look) (map[message.ID]int, error) {
	runs, err := t.Journals.Unfinished(journal.From(t.broker, l.Source.String()))
	if err != nil {
		return nil, mayHaveSent(err)
	}
	if digest := l.Source.Digest; digest != "" { // The same file may have had another name.
		same, err := t.Journals.Unfinished(journal.CopiesOfContent(digest).On(t.broker))
		if err != nil {
			return nil, mayHaveSent(err)
		}
		runs = append(runs, slices.DeleteFunc(same, func(s journal.Summary) bool { return s.Source == l.Source.String() })...)
	}
	doubts := map[message.ID]int{}
	for _, s := range runs {
		if s.Running || s.End.InDoubt == 0 {
			continue
		}
		state, err := t.Journals.Load(s.Run)
		if err != nil {
			return nil, mayHaveSent(err)
		}
		for _, ref := range state.InDoubt() {
			doubts[ref.ID]++
		}
	}
	return doubts, nil
}

// doubtsOfUndone are the messages that the undone run may have copied without removing them. An undo takes back
// only what is known to have moved, and no resume can follow it, so it is the last to tell of these.
func (t *transfer) doubtsOfUndone() ([]journal.Ref, error) {
	state, err := t.Journals.Load(t.request.Undoes)
	if err != nil || len(state.InDoubt()) == 0 || plan.Action(state.Action) == plan.Replay { // Of a replay, only the discards are undone.
		return nil, err
	}
	undos, err := t.Journals.Runs(journal.UndosOf(t.request.Undoes))
	if err != nil || slices.ContainsFunc(undos, func(s journal.Summary) bool { return s.Run != t.id }) {
		return nil, err
	}
	moved, err := t.moved(t.request.Undoes, true)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(state.InDoubt(), func(ref journal.Ref) bool {
		moved[ref.ID]--
		return moved[ref.ID] >= 0 // The undo lists these as it puts them back.
	}), nil
}

// editorAfter is the mover's EditorAfter. A rule edits at each replay, since it may be counting them.
func (j *job) editorAfter() func(run string) *edit.Editor {
	if j.request.Edits.IsZero() || j.request.Rule != "" {
		return nil
	}
	editors := map[string]*edit.Editor{}
	return func(run string) *edit.Editor {
		if editor, asked := editors[run]; asked || !j.Journals.Has(run) {
			return editor
		}
		editors[run] = nil
		if record, err := j.readRecord(run); err == nil {
			if rest, differs := j.request.Edits.After(record.Request.Edits); differs {
				editors[run], _ = edit.New(rest, j.Reader.Decoder) // The whole has been parsed.
			}
		}
		return editors[run]
	}
}
