package look

import (
	"context"
	"errors"
	"io"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/tap"
	"github.com/acemq/acemq-tui/internal/hazard"
)

// Tap is the Type of a look at live traffic.
const Tap = "tap"

// tapFeed gives copies of live traffic, and keeps the look's count of those that it has missed.
type tapFeed struct {
	tap  *tap.Tap
	look *Look
}

// openTap starts copying at once, since a tap holds nothing that anyone else wants.
func (l *Look) openTap(ctx context.Context, allow hazard.Set) error {
	holder := l.opener.Holder
	t, err := tap.Open(ctx, holder.Vhost, *l.Source.Tap, holder.Allow.With(allow...), l.opener.Notify)
	if err != nil {
		return err
	}
	l.Type, l.Warnings, l.feed = Tap, t.Notes, tapFeed{t, l}
	l.coverage.Live = true
	return nil
}

func (f tapFeed) next(ctx context.Context) (feedItem, error) {
	l := f.look
	m, err := f.tap.Next(ctx)
	for ; err == nil && broker.IsStandIn(m); m, err = f.tap.Next(ctx) {
		l.update(func() { l.coverage.Unreadable++ })
	}
	l.update(func() { l.coverage.Behind = f.tap.MayHaveDropped() })
	if errors.Is(err, io.EOF) {
		dropped, counted := f.tap.Dropped(ctx).Get()
		l.update(func() { l.coverage.Dropped, l.coverage.Behind = dropped, !counted })
	}
	return feedItem{Message: m}, err
}

func (f tapFeed) close() { f.tap.Close() }

// StopTap ends a tap before its time. What it has copied is still read. Any goroutine may call it.
func (l *Look) StopTap() {
	if f, ok := l.feed.(tapFeed); ok {
		f.tap.Stop()
	}
}
