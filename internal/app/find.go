package app

import (
	"cmp"
	"context"
	"sync"

	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Find is Peek for a search: it shows each message as soon as it is found, whichever queue it is in. If
// show falls behind, the rest of a queue's messages wait until that has been released.
func (a *App) Find(ctx context.Context, q Query, show func(*letter.Letter) error) (Report, error) {
	const backlog = 64
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	found := make(chan *letter.Letter, backlog)
	var showing sync.WaitGroup
	showing.Go(func() {
		for l := range found {
			if ctx.Err() != nil {
				continue
			}
			if err := show(l); err != nil {
				stop(err)
			}
		}
	})
	report, err := a.scan(ctx, q, visitor{
		deferred: true,
		visit: func(l *letter.Letter) error {
			found <- l
			return nil
		},
		offer: func(l *letter.Letter) bool {
			select {
			case found <- l:
				return true
			default:
				return false
			}
		},
	})
	close(found)
	showing.Wait()
	return report, cmp.Or(context.Cause(ctx), err)
}
