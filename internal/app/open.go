package app

import (
	"context"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/archive"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/topology"
)

// holding is the part of a Look that only a queue has.
type holding struct {
	facts
	hold      *broker.Hold
	broker    journal.Broker
	renewable bool
	// shared means that other hosts are taking from the queue on purpose.
	shared bool
	// fresh means that a message was met that had never been delivered. All that earlier looks
	// returned come before it.
	fresh bool
}

// Open learns what a source is and checks that it can be looked at safely. It takes nothing, so
// the look's Warnings can be shown first. Close the look.
func (a *App) Open(ctx context.Context, s Source) (*Look, error) {
	if err := s.check(); err != nil {
		return nil, Usage(err)
	}
	return a.open(ctx, s, false)
}

func (a *App) open(ctx context.Context, s Source, shared bool) (*Look, error) {
	l := &Look{app: a, Source: s}
	var f facts
	var err error
	if s.Name != "" && !s.Stream {
		if f, err = a.learn(ctx, s); err != nil {
			return nil, err
		}
	}
	switch {
	case s.Stream || f.Type == topology.Stream:
		err = l.openStream(ctx)
	case s.Range != Range{}:
		err = usage("--from, --to, --last and --follow are for streams, and %s is not one; use --limit or --where", s)
	case s.File != "":
		err = l.openFile()
	case s.Run != "":
		err = l.openJournal()
	default:
		err = l.openQueue(ctx, f, shared)
	}
	if err != nil {
		return nil, err
	}
	a.opts.Log.Debug("opened", "source", s.String(), "type", l.Type, "total", l.coverage.Total, "elsewhere", l.coverage.Elsewhere)
	return l, nil
}

func (l *Look) openQueue(ctx context.Context, f facts, shared bool) (err error) {
	a, q := l.app, &holding{facts: f, shared: shared}
	if q.renewable, err = a.mayHold(ctx, &f); err != nil {
		return err
	}
	if q.broker, err = a.identity(ctx); err != nil {
		return err
	}
	var uncounted int
	if !shared {
		l.coverage.Elsewhere, uncounted = a.heldElsewhere(ctx, &f, q.broker)
	}
	quorum := f.Type == topology.Quorum
	q.hold, err = a.Broker.Hold(ctx, f.Name, broker.HoldOptions{
		Quorum: quorum, Get: !quorum && (f.AutoDelete || f.SingleActive), Attend: quorum && !f.SingleActive && f.assumed == "",
		MaxMessages: a.opts.MaxHeld, MaxBytes: a.opts.MaxHeldBytes,
	})
	if err != nil {
		return err
	}
	if uncounted > 0 && q.hold.Total() == 0 {
		q.hold.Extend(uncounted)
	}
	if f.depth.Ready == 0 && q.hold.Total() > 0 && f.Limited {
		// The guard passed an empty queue, and messages have arrived since.
		q.depth.Ready = q.hold.Total()
		if q.renewable, err = a.mayHold(ctx, &q.facts); err != nil {
			_ = q.hold.Release()
			return err
		}
	}
	l.Type, l.Queue, l.Warnings = f.Type, f.Queue, f.warnings()
	l.queue, l.feed, l.coverage.Total = q, queueFeed{q.hold}, q.hold.Total()
	return nil
}

func (l *Look) openStream(ctx context.Context) error {
	if err := l.app.resolve(ctx, &l.Source); err != nil {
		return err
	}
	extent := *l.Source.Extent
	l.Type, l.Warnings, l.coverage.Total = topology.Stream, extent.Notices, int(max(extent.Size(), 0))
	l.feed = streamFeed{l.app.Streams.Read(extent)}
	return nil
}

func (l *Look) openFile() error {
	reader, err := archive.Open(l.Source.File)
	if err != nil {
		return err
	}
	l.Type, l.feed = File, &fileFeed{reader: reader, notify: l.app.notify}
	return nil
}

func (l *Look) openJournal() (err error) {
	if l.Source.Run, err = l.app.journals.Find(l.Source.Run); err != nil {
		return err
	}
	moves, err := l.app.journals.Moves(l.Source.Run)
	l.Type, l.feed = File, journalFeed{moves}
	return err
}
