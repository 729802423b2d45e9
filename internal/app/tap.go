package app

import (
	"cmp"
	"context"
	"errors"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Tap calls visit with each selected copy of live traffic, as it comes. The hold cap bounds what is selected.
func (a *App) Tap(ctx context.Context, q Query, visit func(*letter.Letter) error) (Report, error) {
	// Only a tap that is wider than the bindings changes anything.
	if name := q.Source.Tap.Exchange; name != "" && a.Settings.Production && a.Allowing(q.Allow).Has(hazard.WideTap) && q.Confirm != name {
		return Report{}, problem.Refusef("this is a production profile: a tap that may be wider than the bindings needs %s", remedy.Confirm.Of(name))
	}
	limits, count, bytes := a.looks.Holder.Options, 0, int64(0)
	report, err := a.scan(ctx, q, visitor{visit: func(l *letter.Letter) error {
		if count >= limits.MaxHeld || bytes >= limits.MaxHeldBytes {
			return errTapFull
		}
		count++
		bytes += int64(len(l.Body))
		return visit(l)
	}})
	if errors.Is(err, errTapFull) {
		report.Scanned, report.Matched, report.Capped = report.Scanned-1, count, true
		report.Total = report.Scanned
		err = problem.Partial(err)
	}
	return report, err
}

var errTapFull = remedy.Errorf("the tap has stopped at the cap: narrow it with %s, or raise %s or %s", remedy.Where, remedy.MaxHeld, remedy.MaxHeldBytes)

// ExportTap writes the selected copies to an archive. They cannot be had again, so the archive is kept however the tap ends.
func (a *App) ExportTap(ctx context.Context, q Query, w *archive.Writer) (Report, error) {
	report, err := a.Tap(ctx, q, func(l *letter.Letter) error { return w.Write(l.Message) })
	if err != nil && !problem.IsPartial(err) && report.Matched == 0 {
		w.Abort()
		return report, err
	}
	if ctx.Err() != nil && err != nil && !problem.IsPartial(err) {
		err = problem.Partial(errors.New("the tap was stopped"))
	}
	return report, cmp.Or(w.Close(), err)
}
