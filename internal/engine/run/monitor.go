package run

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// mostExpected is how many of its messages a canary can know again without their headers, where its source is too
// deep to be held whole.
const mostExpected = 10_000

// monitor follows a transfer's targets, and the queues to which its messages could fail. It answers the canary's
// questions by package verify's judgement. A failure that it cannot put down to another target counts against the one
// in question, which errs towards stopping.
type monitor struct {
	transfer *transfer
	sent     *verify.Sent
	// movedBefore is the work of earlier processes.
	movedBefore int

	mu                sync.Mutex
	targets, failures []*watched
	// absent are failure queues that did not exist, or could not be asked.
	absent []string
	// inSource are the run's own messages among the source's arrivals.
	inSource []comeback
	// counted is how many had come back from all the targets, when a canary last asked.
	counted int
	// keys has the key of each message that has been sent with one, by its trace.
	keys map[uint64]int
}

// watched is a queue, as it was before the run sent anything its way. Only the publishing goroutine changes it.
type watched struct {
	name   string
	before verify.Sample
	// backlog is of a target's messages up to the canary's latest stage.
	backlog verify.Backlog
	// missedAt is when a target that nobody was taking from was first seen to lack some of those, until a worker is
	// seen to have taken them. wasDeleted is for good, since a new queue's workers say nothing of the old one's messages.
	missedAt   time.Time
	wasDeleted bool
	// found are the run's own messages in a failure queue, which was last read at a depth of tracedAt.
	found    []comeback
	tracedAt int
}

// comeback is a message that has failed again.
type comeback struct {
	verify.Cause
	origin string
	trace  uint64
}

func (m *monitor) comebackOf(l *letter.Letter) comeback {
	return comeback{m.sent.CauseOf(l), l.Failure().Origin.Queue, replay.Trace(l.Content())}
}

// add is told of each queue before any message goes its way. It samples them side by side.
func (m *monitor) add(targets, failures []string) {
	failures = slices.DeleteFunc(failures, func(name string) bool { return name == m.transfer.mover.Site.Source })
	names := slices.Concat(targets, failures)
	samples, errs := make([]verify.Sample, len(names)), make([]error, len(names))
	wait.SideBySide(atOnce, names, func(i int, name string) {
		samples[i], errs[i] = m.firstSample(context.Background(), name, i < len(targets))
	})

	m.mu.Lock()
	defer m.mu.Unlock()
	for i, before := range samples {
		switch q := (&watched{name: names[i], before: before, tracedAt: before.Ready}); {
		case i < len(targets):
			m.targets = append(m.targets, q)
		case errs[i] == nil && !before.Gone:
			m.failures = append(m.failures, q)
		default:
			m.absent = append(m.absent, q.name)
		}
	}
}

// firstSample asks the management API only where the answer is needed. Most names that a framework might give a failure
// queue are not in use, and a request for one over AMQP would leave an error in the broker's log.
func (m *monitor) firstSample(ctx context.Context, name string, isTarget bool) (verify.Sample, error) {
	t, view := m.transfer, m.transfer.mover.Site.Topology
	if !isTarget && view != nil {
		if _, err := view.Counts(ctx, name); errors.Is(err, management.ErrNotFound) {
			return verify.Sample{Gone: true}, nil
		}
	}
	if !isTarget || t.request.Pace.Canary == 0 {
		view = nil
	}
	return verify.Measure(ctx, t.destination, view, name)
}

func (m *monitor) queues() (targets, failures []*watched) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.targets), slices.Clone(m.failures)
}

// expect notes a message that is about to be sent, for the canary to know it again.
func (m *monitor) expect(l *letter.Letter, step *replay.Step, isHeldWhole bool) {
	if isHeldWhole || m.sent.Len() < mostExpected {
		m.sent.Add(l, step.Trace)
	}
	if step.Key != 0 {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.keys[step.Trace] = step.Key
	}
}

// ready is 0 for a queue that has been deleted.
func (m *monitor) ready(ctx context.Context, q *watched) (int, error) {
	now, err := verify.Measure(ctx, m.transfer.destination, nil, q.name)
	return now.Ready, err
}

func (m *monitor) Deepest(ctx context.Context) (queue string, most int, err error) {
	targets, _ := m.queues()
	for _, q := range targets {
		ready, err := m.ready(ctx, q)
		if err != nil {
			return "", 0, err
		}
		if queue == "" || ready > most {
			queue, most = q.name, ready
		}
	}
	return queue, most, nil
}

// Standing is the canary's question. Only the pipeline asks it, with the look locked.
func (m *monitor) Standing(ctx context.Context, q replay.Question) (s replay.Standing, err error) {
	targets, failures := m.queues()
	// The targets come first. A message that fails in between is then counted twice, and not missed.
	s.HasConsumers = true
	for _, target := range targets {
		if sent := q.Targets[target.name]; sent > 0 && q.AllConfirmed {
			if err := m.follow(ctx, target, sent, &s); err != nil {
				return s, err
			}
		}
	}
	if s.Untraced, err = m.traceSource(ctx); err != nil {
		return s, err
	}
	back := slices.Clone(m.inSource)
	counted := s.Untraced + len(back)
	for _, failure := range failures {
		if slices.Contains(q.Failures, failure.name) {
			untraced, err := m.trace(ctx, failure, q.Trace)
			if err != nil {
				return s, err
			}
			s.Untraced += untraced
			back = append(back, failure.found...)
			if q.Trace {
				counted += untraced
			}
		}
		counted += len(failure.found)
	}
	var newCauses []verify.Cause
	for _, c := range back {
		isAnothers := q.Targets[c.origin] == 0 && slices.ContainsFunc(targets, func(t *watched) bool { return t.name == c.origin })
		switch {
		case isAnothers:
		case c.Same:
			s.SameCause++
		default:
			s.OtherCause++
			newCauses = verify.AddCause(newCauses, c.Cause)
			s.NewCause = newCauses[0].Cause
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counted, s.Keys = counted, map[int]bool{}
	for _, c := range back {
		if key := m.keys[c.trace]; key != 0 {
			s.Keys[key] = true
		}
	}
	return s, nil
}

// follow adds to a standing how far a target's consumers have got with so many messages. Without the management API
// nothing tells whether a delivered message is settled, and the canary has only its wait to go by.
func (m *monitor) follow(ctx context.Context, target *watched, sent int, s *replay.Standing) error {
	if target.backlog.Sent != sent {
		target.backlog = target.newBacklog(sent)
	}
	now, err := verify.Measure(ctx, m.transfer.destination, m.transfer.mover.Site.Topology, target.name)
	if err != nil {
		return err
	}
	standing := target.backlog.Observe(now)
	if !now.Held.IsKnown() && now.Ready <= target.before.Ready {
		standing.Waiting = 0
	}
	if standing.Waiting == 0 && now.Held.IsKnown() {
		target.before.Held = now.Held // None of them is ours, and the first sample may have been older than the traffic.
	}
	// Without the API a worker that polls never shows, and an operator who allows that target has said that there is one.
	if t := m.transfer; now.Gone || t.mover.Site.Topology != nil || !t.request.Allowed().Has(hazard.UnknownTarget) {
		target.noteMissing(now, sent)
	}
	switch {
	case target.missedAt.IsZero():
	case time.Since(target.missedAt) < 2*topology.ReportLag: // The statistics may yet show who took them.
		standing.Waiting = max(standing.Waiting, 1)
	default:
		s.DroppedBy = target.name
	}
	s.Progress += now.Finished + int64(target.backlog.Delivered)
	if standing.Waiting > 0 {
		s.Waiting += standing.Waiting
		s.In, s.HasConsumers = target.name, s.HasConsumers && (now.Consumers > 0 || now.Ready == 0)
	}
	return nil
}

// noteMissing tells messages that a target has dropped from those that were consumed. An empty queue looks the same after
// a purge or an expiry, so where it has no consumer, its statistics must show a worker that polls, or the acknowledgements.
func (q *watched) noteMissing(now verify.Sample, sent int) {
	q.wasDeleted = q.wasDeleted || now.Gone
	switch wereTaken := now.Polled || now.Finished-q.before.Finished >= int64(sent); {
	case wereTaken && !q.wasDeleted:
		q.missedAt = time.Time{}
	case q.missedAt.IsZero() && now.Consumers == 0 && now.Ready < sent:
		q.missedAt = now.At
	}
}

func (q *watched) newBacklog(sent int) verify.Backlog {
	b := verify.Backlog{Queue: q.name, Sent: sent, SentAt: time.Now()}
	if held, known := q.before.Held.Get(); known {
		b.HeldBefore = &held
	}
	return b
}

// traceSource takes the source's arrivals, where the run holds all before them, and notes its own among them. If it
// cannot, it returns how many there are.
func (m *monitor) traceSource(ctx context.Context) (untraced int, err error) {
	t := m.transfer
	at := t.current
	if at.look.Lease != nil && !at.readsOn {
		err = at.look.GatherArrivals(ctx, func(l *letter.Letter) error {
			if t.isOwn(l) || m.sent.Has(l, true) {
				c := m.comebackOf(l)
				m.mu.Lock()
				defer m.mu.Unlock()
				m.inSource = append(m.inSource, c)
			}
			return nil
		})
		if err != nil || at.look.Status().Ended {
			return 0, err
		}
	}
	return m.arrivals(at)
}

// trace returns how many messages have arrived in a failure queue since it was read. If it may, it reads the queue again.
func (m *monitor) trace(ctx context.Context, q *watched, may bool) (untraced int, err error) {
	t := m.transfer
	now, err := verify.Measure(ctx, t.destination, nil, q.name)
	untraced = max(now.Ready-q.tracedAt, 0)
	if err != nil || untraced == 0 || !may || now.Consumers > 0 || t.destination != t.Vhost {
		return untraced, err
	}
	var found []comeback
	gap := verify.ReadQueue(ctx, t.Looks, nil, q.name, func(l *letter.Letter, position int) {
		// Another of the run's sources may have sent it, and has counted it.
		from, _, stamped := convention.Replayed(l.Content())
		if m.sent.Has(l, position >= q.before.Ready) && (!stamped || t.request.Source.IsCopied() || from == t.mover.From) {
			found = append(found, m.comebackOf(l))
		}
	})
	if gap != nil {
		return untraced, ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	q.found, q.tracedAt = found, now.Ready
	return 0, nil
}

func (m *monitor) lastCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.counted
}

// arrivals counts what has reached an attempt's source, other than by its own rotation.
func (m *monitor) arrivals(at *attempt) (int, error) {
	if at == nil || !at.look.Holds() || m.transfer.request.Shared {
		return 0, nil
	}
	n, err := at.look.Lease.Arrivals()
	return max(n-int(at.aside.Load()), 0), err
}

// mayHaveFailed counts what has come back, and every arrival that has not been read. Any goroutine may call it.
func (m *monitor) mayHaveFailed(ctx context.Context) (n int, err error) {
	var at *attempt
	m.transfer.set(func() { at = m.transfer.current })
	if n, err = m.arrivals(at); err != nil {
		return 0, err
	}
	_, failures := m.queues()
	for _, q := range failures {
		ready, err := m.ready(ctx, q)
		if err != nil {
			return 0, err
		}
		m.mu.Lock()
		n += len(q.found) + max(ready-q.tracedAt, 0)
		m.mu.Unlock()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return n + len(m.inSource), nil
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
		failed, err := t.monitor.mayHaveFailed(ctx)
		if err != nil {
			return sum, err
		}
		sum.FailedAgain += failed
	}
	return sum, nil
}
