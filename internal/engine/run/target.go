package run

import (
	"context"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/replay"
)

// targetWatcher is the watcher of one target's own canary. A failure that it cannot put down to
// another target counts against this one, which errs towards stopping.
type targetWatcher struct {
	*watcher
	// queues are the target's, and failures those to which its messages could fail.
	queues, failures []string
}

func (w *watcher) of(queues, failures []string) replay.Watcher {
	return targetWatcher{w, queues, failures}
}

// among returns those of a list's queues that have one of the names.
func (w *watcher) among(list *[]watched, names []string) *[]watched {
	w.mu.Lock()
	defer w.mu.Unlock()
	return new(slices.DeleteFunc(slices.Clone(*list), func(q watched) bool { return !slices.Contains(names, q.name) }))
}

func (t targetWatcher) Unconsumed(ctx context.Context) (queue string, err error) {
	err = t.each(ctx, t.among(&t.targets, t.queues), func(q watched, now broker.Depth) {
		if now.Ready > q.before {
			queue = q.name
		}
	})
	return queue, err
}

func (t targetWatcher) FailedAgain(ctx context.Context) (int, error) {
	at := t.run.current
	sorted, err := t.sortArrivals(ctx, at)
	if err != nil {
		return 0, err
	}
	n := t.recognisedHere()
	if !sorted {
		arrivals, err := t.arrivals(at)
		if err != nil {
			return 0, err
		}
		n += arrivals
	}
	err = t.each(ctx, t.among(&t.watcher.failures, t.failures), func(q watched, now broker.Depth) { n += max(now.Ready-q.before, 0) })
	if n > 0 && err == nil {
		_, err = t.watcher.FailedAgain(ctx) // The result has the count over all the targets.
	}
	return n, err
}

// recognisedHere counts the run's own messages that are back in the source, less those that say that
// they failed in another of its targets.
func (t targetWatcher) recognisedHere() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.recognised
	for _, other := range t.targets {
		if !slices.Contains(t.queues, other.name) {
			n -= t.failedIn[other.name]
		}
	}
	return n
}
