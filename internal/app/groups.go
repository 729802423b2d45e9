package app

import (
	"context"

	"github.com/acemq/acemq-tui/internal/cause"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Groups sorts the selected messages by cause, or by the selection's By.
func (a *App) Groups(ctx context.Context, q Query) ([]cause.Group, Report, error) {
	selector, err := replay.NewSelector(q.Select)
	if err != nil {
		return nil, Report{}, Usage(err)
	}
	tally := cause.NewTally(selector.Key())
	report, err := a.scan(ctx, q, false, func(l *letter.Letter) error {
		tally.Add(l.Shown())
		return nil
	})
	return tally.Groups(), report, err
}
