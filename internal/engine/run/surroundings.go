package run

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// watcher follows the depths of a run's targets, and of the queues where its messages could fail to.
type watcher struct {
	run *Run

	mu                sync.Mutex
	targets, failures []watched
	// recognised counts the run's own messages among the source's arrivals, and failedIn the same by origin.
	recognised int
	failedIn   map[string]int
	// sent has the likenesses of the messages that a canary is to know again.
	sent map[uint64]bool
	// counted is the last answer that the canary was given.
	counted int
}

// watched is a queue with its depth before the run sent anything its way.
type watched struct {
	name   string
	before int
}

func (w *watcher) add(name string, target bool) {
	if !target && name == w.run.mover.Site.Source {
		return
	}
	depth, err := w.run.destination.Depth(context.Background(), name)
	w.mu.Lock()
	defer w.mu.Unlock()
	if target {
		w.targets = append(w.targets, watched{name, depth.Ready})
	} else if err == nil {
		w.failures = append(w.failures, watched{name, depth.Ready})
	}
}

// each reads the depth of every queue in a list that still exists.
func (w *watcher) each(ctx context.Context, list *[]watched, visit func(watched, broker.Depth)) error {
	w.mu.Lock()
	queues := slices.Clone(*list)
	w.mu.Unlock()
	for _, q := range queues {
		depth, err := w.run.destination.Depth(ctx, q.name)
		if err == nil {
			visit(q, depth)
		} else if !errors.Is(err, broker.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (w *watcher) Deepest(ctx context.Context) (queue string, ready int, err error) {
	err = w.each(ctx, &w.targets, func(q watched, now broker.Depth) {
		if queue == "" || now.Ready > ready {
			queue, ready = q.name, now.Ready
		}
	})
	return queue, ready, err
}

func (w *watcher) Unconsumed(ctx context.Context) (queue string, err error) {
	err = w.each(ctx, &w.targets, func(q watched, now broker.Depth) {
		if now.Ready > q.before {
			queue = q.name
		}
	})
	return queue, err
}

// FailedAgain is the canary's question. Only the pipeline calls it, with the look locked.
func (w *watcher) FailedAgain(ctx context.Context) (int, error) {
	at := w.run.current
	sorted, err := w.sortArrivals(ctx, at)
	if err != nil {
		return 0, err
	}
	if sorted {
		at = nil
	}
	n, err := w.count(ctx, at)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counted = n
	return n, err
}

// sortArrivals takes the source's arrivals, where the run holds all before them, and counts its own
// among them. It reports whether it could. If not, every arrival counts, which errs towards stopping.
func (w *watcher) sortArrivals(ctx context.Context, at *attempt) (bool, error) {
	if at.look.Lease == nil || at.readsOn || !at.look.Status().Ended {
		return false, nil
	}
	if n, err := at.look.Lease.Arrivals(); err == nil && n > 0 {
		at.look.Extend(n)
		err := at.look.Gather(ctx, func(l *letter.Letter) error {
			if w.run.isOwn(l) || w.hasLostItsStamps(l) {
				w.mu.Lock()
				w.recognised++
				w.failedIn[l.Failure().Origin.Queue]++
				w.mu.Unlock()
			}
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return at.look.Status().Ended, nil
}

func (w *watcher) lastCount() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.counted
}

// count adds up what has come back. Given an attempt, it counts its source's arrivals too.
func (w *watcher) count(ctx context.Context, at *attempt) (n int, err error) {
	if n, err = w.arrivals(at); err != nil {
		return 0, err
	}
	err = w.each(ctx, &w.failures, func(q watched, now broker.Depth) { n += max(now.Ready-q.before, 0) })
	w.mu.Lock()
	defer w.mu.Unlock()
	return n + w.recognised, err
}

// arrivals counts what has reached an attempt's source, other than by its own rotation.
func (w *watcher) arrivals(at *attempt) (int, error) {
	if at == nil || !at.look.Holds() || w.run.request.Shared {
		return 0, nil
	}
	n, err := at.look.Lease.Arrivals()
	return max(n-int(at.aside.Load()), 0), err
}

// Surroundings is how the queues around a run are doing.
type Surroundings struct {
	// Target is the deepest target, and Depth the messages ready in it.
	Target string
	Depth  int
	// FailedAgain counts arrivals where the run's messages would fail to. New failures count too.
	FailedAgain int
}

// Watch asks the broker. It takes nothing, and works during and after an Observed run.
func (r *Run) Watch(ctx context.Context) (s Surroundings, err error) {
	if s.Target, s.Depth, err = r.watcher.Deepest(ctx); err != nil {
		return s, err
	}
	r.mu.Lock()
	at := r.current
	r.mu.Unlock()
	s.FailedAgain, err = r.watcher.count(ctx, at)
	return s, err
}
