package hold

import (
	"context"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
)

const (
	watchEvery = 200 * time.Millisecond
	// limitCheckEvery is how long a delivery limit that has been read is taken to stand.
	limitCheckEvery = 5 * time.Second
	// limitCheckTimeout keeps an API that has gone from holding up a release.
	limitCheckTimeout = 3 * time.Second
)

// Deadlines are what ends a lease that nobody is using.
type Deadlines struct {
	// Began is when the first message was taken, and Active when the operator last did something.
	Began, Active time.Time
	// HoldFor is counted from Began, and IdleLimit from the later of the two.
	HoldFor, IdleLimit time.Duration
}

// Overdue returns the reason to let go at this time, or "".
func (d Deadlines) Overdue(now time.Time) Reason {
	switch {
	case now.Sub(d.Began) > d.HoldFor:
		return PastDeadline
	case now.Sub(d.Began) > d.IdleLimit && now.Sub(d.Active) > d.IdleLimit:
		return Idle
	}
	return ""
}

// watch runs from the first message until the lease has ended. It works apart from any front end,
// which may be standing still at a prompt or behind an editor.
func (l *Lease) watch() {
	deadlines := Deadlines{Began: time.Now(), HoldFor: l.facts.HoldFor(), IdleLimit: l.holder.IdleLimit}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	l.watched.Go(func() {
		<-l.ended
		cancel()
	})
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	for checked := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		deadlines.Active = time.Unix(0, l.holder.active.Load())
		reason := deadlines.Overdue(time.Now())
		if l.hold.Err() != nil {
			reason = ConnectionLost
		}
		if reason != "" && l.use.TryLock() {
			l.endUnasked(reason)
			l.use.Unlock()
			return
		}
		if time.Since(checked) > min(limitCheckEvery, deadlines.HoldFor/2) {
			l.keepUp(ctx)
			checked = time.Now()
		}
	}
}

// keepUp does what a long hold needs from time to time.
func (l *Lease) keepUp(ctx context.Context) {
	// A policy may have lowered the limit. If this process is then killed, only a safety copy helps.
	l.rereadLimit(ctx)
	if l.facts.Expires > 0 {
		// A classic queue with x-expires is deleted under held messages. Asking for its depth counts as use.
		_, _ = l.holder.Vhost.Broker.Depth(ctx, l.facts.Name)
	}
}

// rereadLimit keeps the limit as it was if the API does not answer. The count after the release then
// catches one that was lowered meanwhile.
func (l *Lease) rereadLimit(ctx context.Context) {
	if l.ledger == nil || l.facts.Assumed != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, limitCheckTimeout)
	defer cancel()
	view, err := l.holder.Vhost.Topology(ctx)
	if err != nil {
		return
	}
	limit, err := view.DeliveryLimit(ctx, l.facts.Name)
	if err != nil || limit.IsUnknown() {
		return
	}
	if topology.Stricter(l.limit(), limit) {
		// A limit has not been raised until the queue itself says so.
		if q, err := view.Queue(ctx, l.facts.Name); err != nil || topology.Stricter(q.ReportedLimit, limit) {
			return
		}
	}
	_ = l.ledger.setLimit(limit) // The release tries again to save what must be saved, and reports a failure.
}

func (l *Lease) endUnasked(reason Reason) {
	err := l.end(reason)
	if err == nil {
		return
	}
	l.holder.Events(ReleaseFailed{err})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unreported = err
}
