package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

// Result is the outcome of a whole run, over all its attempts.
type Result struct {
	Run     string      `json:"run"`
	Action  plan.Action `json:"action"`
	Source  string      `json:"source"`
	Matched int         `json:"matched"`
	Moved   int         `json:"moved"`
	Stayed  int         `json:"stayed"`
	// Superseded were not sent because a sibling was, and are no part of Stayed. Discarded counts those that were removed.
	Superseded int `json:"superseded"`
	Discarded  int `json:"discarded,omitempty"`
	// Resent counts the times that a moved message has come back and has been sent again.
	Resent int `json:"sent_again,omitempty"`
	// InDoubt may have arrived twice, or have arrived and also be in the source still.
	InDoubt []journal.Ref `json:"in_doubt"`
	// FailedAgain counts the moved messages that were seen to come back.
	FailedAgain int `json:"failed_again"`
	// AtRisk is the most moved messages that may be gone from their target, as it was deleted or was left with no consumer.
	AtRisk int `json:"at_risk,omitempty"`
	// Originals counts the moved messages that the run has kept whole. OverCap means that there was no room for the rest.
	Originals int  `json:"originals"`
	OverCap   bool `json:"originals_over_cap,omitempty"`
	// Gone were planned but no longer there. Rotated went to the source's tail.
	Gone    int `json:"gone"`
	Rotated int `json:"rotated"`
	replay.Misses
	// Uncertain were left alone, because they may have arrived after it began.
	Uncertain int `json:"uncertain"`
	// Coverage is that of the last attempt, and counts what earlier ones have left behind them too.
	source.Coverage
	Targets []replay.Line `json:"targets"`
	// Reasons say why messages stayed.
	Reasons []replay.Line `json:"reasons"`
	// Finished means that resume has nothing to do, and Abandoned that this is by the operator's choice.
	Finished  bool            `json:"finished"`
	Abandoned bool            `json:"abandoned,omitempty"`
	Error     remedy.Sentence `json:"error,omitzero"`
	// Verification says what has become of a replay's messages, if that has been asked.
	Verification *verify.Result `json:"verify,omitempty"`
	// Parts has each queue of a run over many, and is nil for any other run.
	Parts []Part `json:"queues,omitzero"`
}

// resultOf is what a journal alone can say.
func resultOf(s *journal.State) Result {
	r := Result{
		Run: s.Run, Action: plan.Action(s.Action), Source: s.Source, Matched: s.Moved + s.Superseded, Moved: s.Moved, Rotated: s.Aside,
		InDoubt: s.InDoubt(), Targets: lines(s.Targets, nil), Reasons: lines(s.Stayed, s.Remedies), Originals: s.Originals(), OverCap: s.OverCap,
		AtRisk: s.AtRisk, Superseded: s.Superseded, Discarded: s.Discarded, Resent: s.Resent,
	}
	if end := s.End; end != nil {
		r.Matched = max(end.Matched, r.Matched)
		r.Stayed = end.Stayed
		r.FailedAgain = end.FailedAgain
		r.Gone = end.Gone
		r.Finished, r.Abandoned, r.Error = end.Finished, end.Abandoned, end.Why()
	}
	return r
}

// End is the result as the journal's last line.
func (r Result) End(interrupted bool) journal.End {
	end := journal.End{
		Finished: r.Finished, Abandoned: r.Abandoned, Lost: interrupted, Error: r.Error.Text, Remedies: r.Error.Remedies,
		Matched: r.Matched, Moved: r.Moved, Stayed: r.Stayed, InDoubt: len(r.InDoubt), FailedAgain: r.FailedAgain, Gone: r.Gone,
		AtRisk: r.AtRisk, Discarded: r.Discarded,
	}
	for i, part := range r.Parts {
		if !part.Error.IsZero() {
			end.Troubles = append(end.Troubles, journal.Trouble{Part: i, Error: part.Error.Text, Remedies: part.Error.Remedies})
		}
	}
	return end
}

func lines(counts map[string]int, remedies map[string]remedy.Places) []replay.Line {
	all := []replay.Line{}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if key != "" {
			all = append(all, replay.Line{Text: key, Count: counts[key], Remedies: remedies[key]})
		}
	}
	slices.SortStableFunc(all, func(a, b replay.Line) int { return b.Count - a.Count })
	return all
}

// Next is what would take a run further.
type Next uint8

const (
	// Nothing would: the run is over, or its cause says what to do.
	Nothing Next = iota
	// ResumeRun goes on from where the run stopped.
	ResumeRun
	// MendAndResume tries the messages that stayed again, once what kept them has been mended.
	MendAndResume
	// PlanAnew is for messages that this run may never move: it takes a new plan, and a new consent.
	PlanAnew
	// ProtectAndResume is ResumeRun for a queue that may have no delivery to spare for it.
	ProtectAndResume
	// RestoreOrAbandon is for a queue that has been deleted, so that no resume can finish without it.
	RestoreOrAbandon
)

// Incomplete is the error of a run that did not do all that it was for.
type Incomplete struct {
	Result
	// Cause is what stopped the run. It is nil if the run reached its end, and the Reasons say it all.
	Cause error
	Next  Next
	// Counted means that a count showed every message that was not moved to be in the source still.
	Counted bool
	// Request is the run's own.
	Request plan.Request
	// Vhost is set if a command must name the run's vhost to reach it.
	Vhost string
}

func (e *Incomplete) Unwrap() error { return e.Cause }

// Error is for logs. The front ends say more, from the fields.
func (e *Incomplete) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("%s %s: %v", e.Action, e.Source, e.Cause)
	}
	return fmt.Sprintf("%s %s: %d of %d stayed", e.Action, e.Source, e.Stayed, e.Matched)
}

// ErrStopped is the cause of a run whose context was cancelled.
var ErrStopped = errors.New("stopped on request")

// ErrHungUp is a kind of ErrStopped that nobody asked for.
var ErrHungUp error = hangUp{}

type hangUp struct{}

func (hangUp) Error() string { return "the terminal was lost, as when an SSH connection drops" }
func (hangUp) Unwrap() error { return ErrStopped }

// WhyStopped is the cause of a run whose context has ended.
func WhyStopped(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), ErrHungUp) {
		return ErrHungUp
	}
	return ErrStopped
}

// UnreachableError is the cause of a run that cannot get at messages that an earlier attempt held.
type UnreachableError struct{ Count int }

func (e *UnreachableError) Error() string { return e.Sentence().Text }

// Sentence has the error's remedies.
func (e *UnreachableError) Sentence() remedy.Sentence {
	return remedy.Say("%s may be held by another client, or for a lost connection: a quorum queue keeps those until "+
		"the connection's node is back and the queue has changed its leader. Resume then, or with %s if they are gone",
		text.Count(e.Count, "message"), remedy.WriteOff)
}
