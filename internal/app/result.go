package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

// Result is the outcome of a whole run, over all its attempts.
type Result struct {
	Run     string `json:"run"`
	Action  Action `json:"action"`
	Source  string `json:"source"`
	Matched int    `json:"matched"`
	Moved   int    `json:"moved"`
	Stayed  int    `json:"stayed"`
	// InDoubt may have arrived twice, or have arrived and also be in the source still.
	InDoubt []journal.Ref `json:"in_doubt"`
	// Gone were planned but no longer there. Rotated went to the source's tail.
	Gone    int `json:"gone"`
	Rotated int `json:"rotated"`
	Lacking int `json:"lacking"`
	// Coverage is that of the last attempt.
	Coverage
	Targets []replay.Line `json:"targets"`
	// Reasons say why messages stayed.
	Reasons []replay.Line `json:"reasons"`
	// Finished means that resume has nothing to do.
	Finished bool   `json:"finished"`
	Error    string `json:"error,omitempty"`
}

// resultOf is what a journal alone can say.
func resultOf(s *journal.State) Result {
	r := Result{
		Run: s.Run, Action: Action(s.Action), Source: s.Source, Matched: s.Moved, Moved: s.Moved, Rotated: s.Aside,
		InDoubt: s.InDoubt(), Targets: lines(s.Targets), Reasons: lines(s.Stayed),
	}
	if end := s.End; end != nil {
		r.Matched, r.Stayed, r.Finished, r.Error = end.Matched, end.Stayed, end.Finished, end.Error
	}
	return r
}

func lines(counts map[string]int) []replay.Line {
	all := []replay.Line{}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if key != "" {
			all = append(all, replay.Line{Text: key, Count: counts[key]})
		}
	}
	slices.SortStableFunc(all, func(a, b replay.Line) int { return b.Count - a.Count })
	return all
}

// conclude closes the journal, and sets the run's result and error.
func (r *Run) conclude(ctx context.Context, cause error) {
	at := r.current
	var res Result
	var guarded int
	r.journal.Read(func(s *journal.State) { res, guarded = resultOf(s), s.Guarded })
	res.Coverage, res.Lacking = at.look.Status().Coverage, at.selector.Lacking
	res.Matched = max(at.movedBefore+int(at.matched.Load()), res.Moved)

	gap := res.gap()
	switch {
	case r.plan != nil && r.plan.unseen() != nil && !r.resumed:
		gap = r.plan.unseen()
	case r.renewal != nil, at.satisfied():
		gap = nil
	case at.stranded != nil:
		gap = at.stranded
	case at.passedAll() && res.Elsewhere == 0:
		gap = nil
	}
	if cause == nil && gap == nil {
		res.Gone = at.selector.Missing()
	} else {
		res.Matched = max(res.Matched, r.size)
	}
	res.Stayed = res.Matched - res.Moved
	if ctx.Err() != nil && cause != nil {
		cause = ErrStopped
	}
	cause = cmp.Or(needing("write permission on the exchange that it names", cause), gap)
	res.Finished = cause == nil && res.Stayed == 0
	if cause != nil {
		res.Error = cause.Error()
	}
	closeErr := r.journal.Close(journal.End{
		Finished: res.Finished, Lost: r.interrupted, Error: res.Error,
		Matched: res.Matched, Moved: res.Moved, Stayed: res.Stayed, InDoubt: len(res.InDoubt),
	})
	if r.result = res; res.Finished && closeErr == nil {
		return
	}

	err := &runError{res, cmp.Or(cause, closeErr)}
	untouched := res.Moved+res.Rotated+len(res.InDoubt) == 0
	switch {
	case untouched && cause == nil && guarded == res.Stayed:
		r.err = &refusal{err}
	case untouched && cause != nil && !errors.Is(cause, gap):
		r.err = err
	default:
		r.err = &PartialError{err}
	}
}

// ErrStopped is the cause of a run whose context was cancelled.
var ErrStopped = errors.New("stopped on request")

// runError says what was tried, what stayed and why, and what to do next.
type runError struct {
	Result
	cause error
}

func (e *runError) Unwrap() error { return e.cause }

func (e *runError) Error() string {
	const shownReasons = 5
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s: ", e.Action, e.Source)
	if e.Stayed > 0 {
		fmt.Fprintf(&b, "%s of %s stayed: ", text.Number(e.Stayed), text.Number(e.Matched))
	}
	if e.cause != nil {
		b.WriteString(e.cause.Error())
	} else if len(e.Reasons) == 1 {
		b.WriteString(e.Reasons[0].Text)
	}
	if e.cause != nil || len(e.Reasons) > 1 {
		for _, reason := range e.Reasons[:min(len(e.Reasons), shownReasons)] {
			fmt.Fprintf(&b, "\n  %s: %s", text.Number(reason.Count), reason.Text)
		}
		if more := len(e.Reasons) - shownReasons; more > 0 {
			fmt.Fprintf(&b, "\n  and %s", text.Count(more, "other reason"))
		}
	}
	switch {
	case e.Finished:
	case e.cause == nil:
		fmt.Fprintf(&b, "\nNothing was lost. Other flags need a new run. Once the cause is mended, this tries the rest again: acemq-tui resume %s", e.Run)
	case errors.Is(e.cause, errCapped):
		b.WriteString("\nNothing was lost.") // Resuming would stop at the same place.
	default:
		fmt.Fprintf(&b, "\nNothing was lost. To go on, run: acemq-tui resume %s", e.Run)
	}
	return b.String()
}
