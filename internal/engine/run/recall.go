package run

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/reconcile"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// A canary that fails lands at the tail of the source. Left there, the first of a customer's 20 updates would arrive
// after the other 19. So a resume recalls it: the journal lists it as one of the run's messages again, under the id that
// it has now, and it is sent before all others. From then on a kill leaves it to the reconciler, like any other.

// mayRecall is false for a watcher's run, since its rule decides when a message is tried again.
func (t *transfer) mayRecall() bool {
	return t.request.Action == plan.Replay && t.request.Rule == "" && t.strategy.kind() == reconcile.Moving
}

// returned is a message of the run that has come back, at a row of the look.
type returned struct {
	journal.Recall
	row    int
	sentAt time.Time
	// isSame means that it has failed for the cause that it had.
	isSame bool
}

// recallReturns lists the messages that are to be sent again, and makes them the run's own in the observation.
// The rows in removed have left the queue.
func (at *attempt) recallReturns(o reconcile.Observation, removed []int) error {
	t := at.transfer
	if !t.mayRecall() || !t.request.Pace.HasHadCanary() {
		return nil
	}
	back, err := at.findReturns(o, removed)
	if err != nil {
		return err
	}
	var outcome journal.Outcome
	again, keys := t.choose(back), t.keys
	for _, r := range back {
		if !again(r) {
			t.stuck[keys[r.Of]] = keys[r.Of] != 0 // It is older than the rest of its key, and is not being sent.
			continue
		}
		outcome.Recalled = append(outcome.Recalled, r.Recall)
		at.recalled[r.ID] = r.Recall
		seen := &o.Messages[r.row]
		seen.Own, seen.Redelivered = false, true
	}
	if outcome.Recalled == nil {
		return nil
	}
	return t.journal.Report(outcome)
}

// choose says which of the messages that came back go again. Failures that the canary has tolerated do not: they would
// make up the whole of the new canary, and stop a run whose consumer is well.
func (t *transfer) choose(back []returned) (again func(returned) bool) {
	pace := t.request.Pace
	var moved, stoppedAt, pending int
	var atStart plan.Request
	t.journal.Read(func(s *journal.State) {
		moved, stoppedAt, pending = s.Moved, s.CanaryStoppedAt, s.Pending()
		if pace.Tolerate != nil {
			_ = json.Unmarshal(s.Request, &atStart) // The resume has read it already.
		}
	})
	// A kill may have come before the verdict, so this also asks what the verdict would have been.
	hasOldCause := slices.ContainsFunc(back, func(r returned) bool { return r.isSame })
	failed := pending > 0 || moved <= stoppedAt || hasOldCause && moved <= stoppedAt+cmp.Or(pace.Canary, pace.FormerCanary) ||
		float64(len(back))*100 > pace.Tolerance()*float64(moved)
	toleratesMore := pace.Tolerate != nil && pace.Tolerance() > atStart.Pace.Tolerance()
	// An attempt that follows a lost connection only goes on with what the one before it was doing.
	return func(r returned) bool { return t.attempts == 1 && failed && (r.isSame || !toleratesMore) }
}

// findReturns goes by package verify's judgement, and ties each message to the entry that first sent it.
func (at *attempt) findReturns(o reconcile.Observation, removed []int) (back []returned, err error) {
	t := at.transfer
	var suspects []int
	var moved, older int
	var hasDoubts bool
	var cameBackAs map[int]message.ID
	taken, isRecalled := map[int]bool{}, map[message.ID]bool{}
	t.journal.Read(func(s *journal.State) {
		moved, older, hasDoubts = s.Moved, s.Left()+len(removed), len(s.Doubts) > 0
		for row, seen := range o.Messages {
			isListed := s.Waiting[seen.ID] > 0 || t.request.Select.Exact[seen.ID] > s.Done[seen.ID]
			if (seen.Own || !isListed && !seen.Earlier && (seen.Later || row >= older)) && !slices.Contains(removed, row) {
				suspects = append(suspects, row)
			}
		}
		cameBackAs = maps.Clone(s.CameBackAs)
		for entry, id := range cameBackAs {
			taken[entry] = s.ToResend[id] > 0
		}
		for id := range s.Recalled {
			isRecalled[id] = true
		}
	})
	if moved == 0 || suspects == nil {
		return nil, nil
	}
	sent, entries, err := t.sentSoFar()
	if err != nil {
		return nil, err
	}
	for _, row := range suspects {
		l, err := at.look.Letter(row)
		if err != nil {
			return nil, err
		}
		isOwn := o.Messages[row].Own
		if !isOwn && !sent.Has(l, true) {
			continue
		}
		// A second copy stays in the queue when the first goes again. Its stamp then tells it from a new failure of that one.
		_, sentAt, _ := convention.Replayed(l.Content())
		first, isKnown := entries.claim(l, taken, func(entry int) bool {
			return !sentAt.IsZero() && sentAt.Before(entries.resentAt[cameBackAs[entry]])
		})
		if !isKnown && (hasDoubts || !isOwn || isRecalled[l.ID()]) {
			continue // It is the second copy of one that this run or a later one had in doubt, and the first is sent in its place.
		}
		first.ID, isRecalled[l.ID()] = l.ID(), true
		back = append(back, returned{first, row, sentAt, sent.CauseOf(l).Same})
	}
	slices.SortStableFunc(back, func(a, b returned) int { return cmp.Or(cmp.Compare(a.Entry, b.Entry), a.sentAt.Compare(b.sentAt)) })
	return back, nil
}

// firstSendings has the entries that have sent a message for the first time, in order.
type firstSendings struct {
	byTrace     map[uint64][]journal.Recall
	byMessageID map[string][]journal.Recall
	// resentAt has, by the id of a recalled message, when the attempt began that last sent it again.
	resentAt map[message.ID]time.Time
}

func (t *transfer) sentSoFar() (sent *verify.Sent, entries firstSendings, err error) {
	sent = verify.NewSent(t.id, t.started, time.Time{})
	entries = firstSendings{map[uint64][]journal.Recall{}, map[string][]journal.Recall{}, map[message.ID]time.Time{}}
	var unreadable error
	err = t.eachMove(t.id, func(move journal.Move) {
		if move.Again {
			entries.resentAt[move.ID] = move.Attempt.At.Truncate(time.Millisecond) // A stamp has no more.
		}
		if !move.IsFirstSending() {
			return
		}
		first := journal.Recall{Of: move.ID, Entry: move.Number, To: move.To}
		entries.byTrace[move.Trace] = append(entries.byTrace[move.Trace], first)
		if move.MessageID != "" {
			entries.byMessageID[move.MessageID] = append(entries.byMessageID[move.MessageID], first)
		}
		original, err := move.Message()
		if unreadable = cmp.Or(unreadable, err); original != nil {
			sent.Add(t.Reader.Read(original), move.Trace)
		}
	})
	return sent, entries, cmp.Or(err, unreadable)
}

// claim takes the first entry that may have sent a message, is not taken, and has not gone again since. Without one, the
// message goes after the others.
func (f firstSendings) claim(l *letter.Letter, taken map[int]bool, hasGoneSince func(entry int) bool) (_ journal.Recall, isKnown bool) {
	entries := f.byTrace[replay.Trace(l.Content())]
	if entries == nil {
		entries = f.byMessageID[l.ShownID()] // Some frameworks rewrite the body when they retry.
	}
	for _, first := range entries {
		if !taken[first.Entry] && !hasGoneSince(first.Entry) {
			taken[first.Entry] = true
			return first, true
		}
	}
	return journal.Recall{Entry: math.MaxInt32}, false
}

// takeUpRecalled takes the recalled messages out of the look's rows, in the order in which they were first sent.
func (at *attempt) takeUpRecalled() (picks []pick, rows map[int]bool, err error) {
	var left map[message.ID]int
	at.transfer.journal.Read(func(s *journal.State) { left = maps.Clone(s.ToResend) })
	var found []returned
	rows = map[int]bool{}
	for _, row := range at.look.Candidates(replay.Selection{Exact: left}) {
		l, err := at.look.Letter(row)
		if err != nil {
			return nil, nil, err
		}
		if left[l.ID()] > 0 {
			left[l.ID()]--
			rows[row] = true
			_, sentAt, _ := convention.Replayed(l.Content())
			found = append(found, returned{Recall: at.recalled[l.ID()], row: row, sentAt: sentAt})
		}
	}
	slices.SortStableFunc(found, func(a, b returned) int { return cmp.Or(cmp.Compare(a.Entry, b.Entry), a.sentAt.Compare(b.sentAt)) })
	for _, r := range found {
		picks = append(picks, rowOf(at.look, r.row))
	}
	return picks, rows, nil
}

// decideAgain is the decision on a recalled message. Its body has had the run's edits, and must not get them twice.
// Headers and properties are set again, since the consumer may have changed or dropped them.
func (at *attempt) decideAgain(ctx context.Context, item replay.Item) (*replay.Step, error) {
	t, edits := at.transfer, at.transfer.request.Edits
	at.scope.Admit(reconcile.Evidence{Ref: journal.Ref{ID: item.ID()}})
	editor, err := edit.New(edit.Spec{SetHeader: edits.SetHeader, RemoveHeader: edits.RemoveHeader, SetProperty: edits.SetProperty}, t.Reader.Decoder)
	if err != nil {
		return nil, err
	}
	patch, err := editor.Patch(ctx, item.Letter)
	if err != nil {
		return nil, err
	}
	first := at.recalled[item.ID()]
	step, err := t.inSequence(t.keys[first.Of], func() (replay.Step, error) { return t.mover.MoveAgain(ctx, item.Letter, patch, first.To) })
	if err != nil {
		return nil, err
	}
	step.Again = true
	if step.Stay == nil && t.request.Pace.Canary > 0 {
		t.monitor.expect(item.Letter, &step, true)
	}
	t.sums.Add(&step)
	return &step, nil
}
