package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/ui"
)

// follow shows a run's progress until it ends, then its result.
func (sh *shell) follow(ctx context.Context, run *app.Run) error {
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	start, before := time.Now(), run.Progress().Moved
	onTerminal := isTerminal(sh.process.Stderr)
	stopping := ctx.Done()
	told := ""
	for {
		select {
		case <-run.Done():
			sh.setStatus("")
			result, err := run.Wait()
			return sh.conclude(ctx, result, err)
		case <-stopping:
			stopping = nil
			sh.say("stopping once the messages in flight have settled")
		case <-tick.C:
			p := run.Progress()
			if onTerminal {
				sh.setStatus(progressLine(p, float64(p.Moved-before)/time.Since(start).Seconds(), width(sh.process.Stderr, 80)-1))
			} else if topic := withoutFigures(p.Waiting); topic != "" && topic != told && p.Phase != app.Starting {
				told = topic
				sh.notice(p.Waiting)
			}
		}
	}
}

// conclude prints a run's result, and verifies it if that was asked for. JSON has both in one document.
func (sh *shell) conclude(ctx context.Context, result app.Result, runErr error) error {
	if sh.verifyFor == 0 || result.Action != app.Replay || result.Moved == 0 || ctx.Err() != nil {
		return cmp.Or(runErr, sh.printResult(result))
	}
	if sh.format == formatTable {
		if err := sh.printResult(result); err != nil {
			return cmp.Or(runErr, err)
		}
	}
	verification, err := sh.verify(ctx, result.Run, sh.verifyFor)
	if hasResult(err) {
		result.Verification = &verification
	} else {
		err = problem.Partial(err) // The messages have been sent all the same.
	}
	switch {
	case sh.format != formatTable:
		return cmp.Or(runErr, sh.printResult(result), err)
	case result.Verification != nil:
		return cmp.Or(runErr, sh.printVerification(verification), err)
	}
	return cmp.Or(runErr, err)
}

// withoutFigures lets a log say a wait once, and not again each time that a count in it changes.
func withoutFigures(s string) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}, s)
}

func progressLine(p app.Progress, rate float64, limit int) string {
	const cells = 20
	line := text.Number(p.Moved) + " moved"
	if p.Total > 0 {
		done := min(p.Done, p.Total)
		bar := ui.Unstyled([]ui.Line{ui.Bar(float64(done)/float64(p.Total), cells)})
		line = fmt.Sprintf("%s %3d%%  %s", strings.TrimSpace(bar), done*100/p.Total, line)
	}
	if p.Stayed > 0 {
		line += ", " + text.Number(p.Stayed) + " stayed"
	}
	return text.Cut(line+"  "+cmp.Or(text.Line(p.Waiting), text.Number(int(rate))+"/s"), limit)
}

func (sh *shell) printResult(r app.Result) error {
	if unanswered := present.Unanswered(r.Lacking, r.Scanned, r.FilterHint); r.Lacking > 0 && r.Lacking >= r.Scanned {
		sh.say("WARNING: " + text.Line(unanswered))
	} else if r.Lacking > 0 {
		sh.notice(unanswered)
	}
	sh.tellOfUnmetIDs(r.Misses)
	if r.AtRisk > 0 && r.Error.IsZero() && r.Stayed == 0 { // An incomplete run's error says it.
		sh.say("WARNING: " + sh.word(present.AtRisk(r, "")))
	}
	if r.OverCap {
		sh.notice(present.Outgrown(r))
	}
	if r.Gone > 0 && r.Action != app.Undo {
		sh.notice(present.Gone(r.Gone))
	}
	if sh.format != formatTable {
		return sh.printJSON(r)
	}
	fmt.Fprint(sh.out, text.Line(present.Moved(r)))
	if r.Scanned > 0 || r.Ended {
		fmt.Fprintf(sh.out, " (read %s)", r.Coverage)
	}
	fmt.Fprintf(sh.out, ". Run %s.\n", r.Run)
	sh.printLines(sh.out, "From", present.Sources(r))
	sh.printLines(sh.out, "To", r.Targets)
	if r.Resent > 0 {
		fmt.Fprintf(sh.out, "Sent again: %s that had come back\n", text.Count(r.Resent, "message"))
	}
	if r.Superseded > 0 {
		fmt.Fprintf(sh.out, "Duplicates: %s\n", present.Superseded(r))
	}
	if n := len(r.InDoubt); n > 0 {
		const shown = 10
		fmt.Fprintf(sh.out, "In doubt: %s may have arrived twice\n", text.Count(n, "message"))
		for _, ref := range r.InDoubt[:min(n, shown)] {
			fmt.Fprintf(sh.out, "  %s %s\n", ref.ID, text.Line(ref.MessageID))
		}
		if n > shown {
			fmt.Fprintf(sh.out, "  For the whole list: acemq-tui history %s\n", r.Run)
		}
	}
	if r.Removed() > 0 {
		fmt.Fprintf(sh.out, "To put them back: %s\n", sh.wording.Remedy(remedy.Command("undo", r.Run).In(sh.opened.NamedVhost())))
	}
	return sh.out.Flush()
}
