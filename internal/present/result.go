package present

import (
	"errors"
	"fmt"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/text"
)

// Error is an error's text. For an incomplete run it says what was tried, what stayed and why, and
// what to do next.
func Error(err error) string {
	if worded, ok := errors.AsType[*WordedError](err); ok {
		return worded.Text
	}
	e, ok := errors.AsType[*run.Incomplete](err)
	if !ok {
		return err.Error()
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s: ", e.Action, e.Source)
	if e.Stayed > 0 {
		fmt.Fprintf(&b, "%s of %s stayed: ", text.Number(e.Stayed), text.Number(e.Matched))
	}
	if e.Parts != nil {
		writeTroubles(&b, e)
	} else {
		writeReasons(&b, e)
	}
	if e.AtRisk > 0 {
		b.WriteString("\n" + AtRisk(e.Result, e.Vhost))
	}
	closing := nextStep(e)
	if e.Counted {
		closing = strings.TrimSpace("Nothing was lost. " + closing)
	}
	if closing != "" {
		b.WriteString("\n" + closing)
	}
	return b.String()
}

func writeReasons(b *strings.Builder, e *run.Incomplete) {
	const shown = 5
	if e.Cause == nil && len(e.Reasons) == 1 {
		b.WriteString(e.Reasons[0].Text)
		return
	}
	if e.Cause != nil {
		b.WriteString(e.Cause.Error())
	}
	for _, reason := range e.Reasons[:min(len(e.Reasons), shown)] {
		fmt.Fprintf(b, "\n  %s: %s", text.Number(reason.Count), reason.Text)
	}
	if more := len(e.Reasons) - shown; more > 0 {
		fmt.Fprintf(b, "\n  and %s", text.Count(more, "other reason"))
	}
}

func nextStep(e *run.Incomplete) string {
	resume := text.Command(e.Vhost, "resume", e.Run)
	switch e.Next {
	case run.ResumeRun:
		return "To go on, run: " + resume
	case run.MendAndResume:
		return "Other flags need a new run. Once the cause is mended, this tries the rest again: " + resume
	case run.ProtectAndResume:
		return fmt.Sprintf("The queue has no deliveries to spare, so first lift its limit: %s\nThen go on with: %s\nOr, without lifting it: %[2]s --allow spend-delivery", hold.ProtectCommand(e.Vhost, e.Source), resume)
	case run.RestoreOrAbandon:
		return fmt.Sprintf("No resume can finish without the missing queues. If they are gone for good, close the run: %s --abandon", resume)
	case run.PlanAnew:
		if e.Uncertain > 0 && e.Action != plan.Renew {
			more := Words{"--dry-run"}
			more.Text("--vhost", e.Vhost)
			return "To see a plan for them, run: " + text.Shell(Args(e.Request, more)...)
		}
		if e.Action == plan.Undo {
			return "Once the cause is mended, this puts back the rest: " + text.Command(e.Vhost, "undo", e.Request.Undoes)
		}
		return "A run moves no more than its plan showed. Once the cause is mended, make a new plan for the rest."
	}
	return ""
}

// Moved says what a run has moved, such as "Replayed 4 of 5 selected messages from orders.dlq".
func Moved(r run.Result) string {
	verb := text.Capital(r.Action.Past())
	if r.FailedAgain > 0 {
		return fmt.Sprintf("%s %s from %s, of which at least %s failed again", verb, text.Count(r.Moved, "message"), r.Source, text.Number(r.FailedAgain))
	}
	return fmt.Sprintf("%s %s of %s from %s", verb, text.Number(r.Moved), text.Count(r.Matched, "selected message"), r.Source)
}

// AtRisk says how many moved messages may be gone from their target, and how to get them back.
func AtRisk(r run.Result, vhost string) string {
	risk := fmt.Sprintf("Up to %s of the %s moved may be gone from their target, or expire there.", text.Number(r.AtRisk), text.Count(r.Moved, "message"))
	switch {
	case r.Originals == 0:
		return risk
	case r.Action == plan.Park:
		return risk + " This puts back what is left, and finds what is not: " + text.Command(vhost, "undo", r.Run)
	}
	return risk + " The run has kept their originals: " + text.Command(vhost, "peek", "--run", r.Run)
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
