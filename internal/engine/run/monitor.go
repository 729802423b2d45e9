package run

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// monitor follows the depths of a transfer's targets, and of the queues where its messages could fail to. It answers
// the canary's questions. A failure that it cannot put down to another target counts against the one in question,
// which errs towards stopping.
type monitor struct {
	transfer *transfer

	mu                sync.Mutex
	targets, failures []watched
	// recognised counts the run's own messages among the source's arrivals, and failedIn the same by origin.
	recognised int
	failedIn   map[string]int
	// sent has the likenesses of the messages that a canary is to know again.
	sent map[uint64]bool
	// counted is how many had come back from all the targets, when a canary was last told of any.
	counted int
}

// watched is a queue with its depth before the run sent anything its way.
type watched struct {
	name   string
	before int
}

func (m *monitor) add(name string, target bool) {
	if !target && name == m.transfer.mover.Site.Source {
		return
	}
	depth, err := m.transfer.destination.Depth(context.Background(), name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if target {
		m.targets = append(m.targets, watched{name, depth.Ready})
	} else if err == nil {
		m.failures = append(m.failures, watched{name, depth.Ready})
	}
}

// among returns the queues of a list that have one of the names.
func (m *monitor) among(list *[]watched, names []string) []watched {
	return slices.DeleteFunc(m.all(list), func(q watched) bool { return !slices.Contains(names, q.name) })
}

func (m *monitor) all(list *[]watched) []watched {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(*list)
}

// each reads the depth of each queue that still exists.
func (m *monitor) each(ctx context.Context, queues []watched, visit func(watched, broker.Depth)) error {
	for _, q := range queues {
		depth, err := m.transfer.destination.Depth(ctx, q.name)
		if err == nil {
			visit(q, depth)
		} else if !errors.Is(err, broker.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (m *monitor) Deepest(ctx context.Context) (queue string, ready int, err error) {
	err = m.each(ctx, m.all(&m.targets), func(q watched, now broker.Depth) {
		if queue == "" || now.Ready > ready {
			queue, ready = q.name, now.Ready
		}
	})
	return queue, ready, err
}

func (m *monitor) Unconsumed(ctx context.Context, targets []string) (queue string, err error) {
	err = m.each(ctx, m.among(&m.targets, targets), func(q watched, now broker.Depth) {
		if now.Ready > q.before {
			queue = q.name
		}
	})
	return queue, err
}

// FailedAgain is the canary's question. Only the pipeline calls it, with the look locked.
func (m *monitor) FailedAgain(ctx context.Context, targets, failures []string) (int, error) {
	at := m.transfer.current
	sorted, err := m.sortArrivals(ctx, at)
	if err != nil {
		return 0, err
	}
	if sorted {
		at = nil
	}
	n, err := m.count(ctx, at, m.among(&m.failures, failures))
	n -= m.failedBeyond(targets)
	if n <= 0 || err != nil {
		return n, err
	}
	total, err := m.count(ctx, at, m.all(&m.failures))
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counted = total
	return n, err
}

// failedBeyond counts the recognised messages which say that they failed in some other of the targets.
func (m *monitor) failedBeyond(targets []string) (n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, other := range m.targets {
		if !slices.Contains(targets, other.name) {
			n += m.failedIn[other.name]
		}
	}
	return n
}

// sortArrivals takes the source's arrivals, where the run holds all before them, and counts its own
// among them. It reports whether it could. If not, every arrival counts, which errs towards stopping.
func (m *monitor) sortArrivals(ctx context.Context, at *attempt) (bool, error) {
	if at.look.Lease == nil || at.readsOn || !at.look.Status().Ended {
		return false, nil
	}
	if n, err := at.look.Lease.Arrivals(); err == nil && n > 0 {
		at.look.Extend(n)
		err := at.look.Gather(ctx, func(l *letter.Letter) error {
			if m.transfer.isOwn(l) || m.hasLostItsStamps(l) {
				m.mu.Lock()
				m.recognised++
				m.failedIn[l.Failure().Origin.Queue]++
				m.mu.Unlock()
			}
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return at.look.Status().Ended, nil
}

func (m *monitor) lastCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.counted
}

// count adds up what has been recognised, and what has arrived in failures. Given an attempt, it counts its source's arrivals too.
func (m *monitor) count(ctx context.Context, at *attempt, failures []watched) (n int, err error) {
	if n, err = m.arrivals(at); err != nil {
		return 0, err
	}
	err = m.each(ctx, failures, func(q watched, now broker.Depth) { n += max(now.Ready-q.before, 0) })
	m.mu.Lock()
	defer m.mu.Unlock()
	return n + m.recognised, err
}

// arrivals counts what has reached an attempt's source, other than by its own rotation.
func (m *monitor) arrivals(at *attempt) (int, error) {
	if at == nil || !at.look.Holds() || m.transfer.request.Shared {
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

// Surroundings asks the broker about the targets so far. It takes nothing, and works during and after an Observed run.
func (r *Run) Surroundings(ctx context.Context) (sum Surroundings, err error) {
	for _, t := range r.transfers() {
		target, depth, err := t.monitor.Deepest(ctx)
		if err != nil {
			return sum, err
		}
		if sum.Target == "" || depth > sum.Depth {
			sum.Target, sum.Depth = target, depth
		}
		var at *attempt
		t.set(func() { at = t.current })
		failed, err := t.monitor.count(ctx, at, t.monitor.all(&t.monitor.failures))
		if err != nil {
			return sum, err
		}
		sum.FailedAgain += failed
	}
	return sum, nil
}
