package present

import (
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// WordedError is an error whose text is final, so that Error returns it as it is.
type WordedError struct {
	Err  error
	Text string
}

func (e *WordedError) Error() string { return e.Text }
func (e *WordedError) Unwrap() error { return e.Err }

// Error is an error's sentence. For an incomplete run it says what was tried, what stayed and why, and
// what to do next.
func Error(err error) remedy.Sentence {
	if worded, ok := errors.AsType[*WordedError](err); ok {
		return remedy.Plain(worded.Text)
	}
	e, ok := errors.AsType[*run.Incomplete](err)
	if !ok {
		return remedy.Of(err)
	}
	heading := fmt.Sprintf("%s %s: ", e.Action, e.Source)
	if e.Stayed > 0 {
		heading += fmt.Sprintf("%s of %s stayed: ", text.Number(e.Stayed), text.Number(e.Matched))
	}
	why := reasons(e)
	if e.Parts != nil {
		why = troubles(e)
	}
	lines := []remedy.Sentence{remedy.Say("%s%s", heading, remedy.Join(why, "\n  "))}
	if e.AtRisk > 0 {
		lines = append(lines, AtRisk(e.Result, e.Vhost))
	}
	var closing []remedy.Sentence
	if e.Counted {
		closing = remedy.Plains("Nothing was lost.")
	}
	if next := nextStep(e); !next.IsZero() {
		closing = append(closing, next)
	}
	if closing != nil {
		lines = append(lines, remedy.Join(closing, " "))
	}
	return remedy.Join(lines, "\n")
}

// reasons are what stopped a run, which may be nothing, and then why messages stayed.
func reasons(e *run.Incomplete) []remedy.Sentence {
	const shown = 5
	if e.Cause == nil && len(e.Reasons) == 1 {
		return []remedy.Sentence{e.Reasons[0].Sentence()}
	}
	lines := []remedy.Sentence{remedy.Of(e.Cause)}
	for _, reason := range e.Reasons[:min(len(e.Reasons), shown)] {
		lines = append(lines, remedy.Say("%s: %s", text.Number(reason.Count), reason.Sentence()))
	}
	if more := len(e.Reasons) - shown; more > 0 {
		lines = append(lines, remedy.Say("and %s", text.Count(more, "other reason")))
	}
	return lines
}

func nextStep(e *run.Incomplete) remedy.Sentence {
	resume := remedy.Command("resume", e.Run).In(e.Vhost)
	switch e.Next {
	case run.ResumeRun:
		return remedy.Say("To go on, run: %s", resume)
	case run.MendAndResume:
		return remedy.Say("Other flags need a new run. Once the cause is mended, this tries the rest again: %s", resume)
	case run.ProtectAndResume:
		return remedy.Say("The queue has no deliveries to spare, so first lift its limit: %s\nThen go on with: %s\nOr, without lifting it: %s",
			remedy.Protect(e.Vhost, e.Source), resume, resume.With(remedy.Allow, string(hazard.SpendDelivery)))
	case run.RestoreOrAbandon:
		return remedy.Say("No resume can finish without the missing queues. If they are gone for good, close the run: %s", resume.With(remedy.Abandon))
	case run.PlanAnew:
		if e.Uncertain > 0 && e.Action != plan.Renew {
			more := Words{remedy.DryRun.String()}
			more.Text(remedy.Vhost.String(), e.Vhost)
			return remedy.Say("To see a plan for them, run: %s", remedy.Remedy{Command: Args(e.Request, more)[1:]})
		}
		if e.Action == plan.Undo {
			return remedy.Say("Once the cause is mended, this puts back the rest: %s", remedy.Command("undo", e.Request.Undoes).In(e.Vhost))
		}
		return remedy.Plain("A run moves no more than its plan showed. Once the cause is mended, make a new plan for the rest.")
	}
	return remedy.Sentence{}
}

// Moved says what a run has moved, such as "Replayed 4 of 5 selected messages from orders.dlq".
func Moved(r run.Result) string {
	verb := text.Capital(r.Action.Past())
	if r.FailedAgain > 0 {
		return fmt.Sprintf("%s %s from %s, of which at least %s failed again", verb, text.Count(r.Moved, "message"), r.Source, text.Number(r.FailedAgain))
	}
	return fmt.Sprintf("%s %s of %s from %s", verb, text.Number(r.Moved), text.Count(r.Matched, "selected message"), r.Source)
}

// Distinct is "770 messages, 154 distinct", or only the first half if no message is a copy of another.
func Distinct(count, distinct int) string {
	if distinct >= count {
		return text.Count(count, "message")
	}
	return text.Count(count, "message") + ", " + text.Number(distinct) + " distinct"
}

// Superseded says what a replay has done with the messages that it did not send for a sibling, or is "".
func Superseded(r run.Result) string {
	switch count := text.Number(r.Superseded); r.Discarded {
	case 0:
		if r.Superseded == 0 {
			return ""
		}
		return count + " superseded, and left in place"
	case r.Superseded:
		return count + " superseded, and discarded"
	default:
		return count + " superseded, of which " + text.Number(r.Discarded) + " were discarded"
	}
}

// AtRisk says how many moved messages may be gone from their target, and how to get them back.
func AtRisk(r run.Result, vhost string) remedy.Sentence {
	risk := fmt.Sprintf("Up to %s of the %s moved may be gone from their target, or expire there.", text.Number(r.AtRisk), text.Count(r.Moved, "message"))
	switch {
	case r.Originals == 0:
		return remedy.Plain(risk)
	case r.Action == plan.Park:
		return remedy.Say("%s This puts back what is left, and finds what is not: %s", risk, remedy.Command("undo", r.Run).In(vhost))
	}
	return remedy.Say("%s The run has kept their originals: %s", risk, remedy.Command("peek").In(vhost).With(remedy.Run, r.Run))
}

// Outgrown says how many originals a run has kept that had no room for them all. For any other it is "".
func Outgrown(r run.Result) string {
	if !r.OverCap {
		return ""
	}
	return fmt.Sprintf("only %s of %s originals are kept, as max_state_bytes has no room for more", text.Number(r.Originals), text.Number(r.Moved))
}

// Unanswered words the messages that lack a field of the filter. If that is all that were read, the
// filter is most likely wrong, and "nothing matched" would mislead.
func Unanswered(lacking, scanned int, hint string) string {
	sentence := text.Number(lacking) + " lack a field that the filter needs, or have it in another type"
	if lacking >= scanned {
		sentence = "no message could answer the filter: " + sentence
	}
	if hint != "" {
		sentence += ": " + hint
	}
	return sentence
}

// Gone words the messages of a plan that its run no longer finds.
func Gone(n int) string {
	if n == 1 {
		return "1 of the plan's messages is gone from the source"
	}
	return fmt.Sprintf("%s of the plan's messages are gone from the source", text.Number(n))
}
