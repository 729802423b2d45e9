package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// meter takes the readings of one target for its gauge. Only the publishing stage uses it.
type meter struct {
	gauge
	broker *broker.Client
	// view is nil without the management API.
	view *topology.Map
	// patience is how long the run waits for a target that makes no progress.
	patience    time.Duration
	withHeaders bool

	// settingsRound and readingRound are the batches for which the policies and the depth were last read.
	settingsRound, readingRound int
	// tight means that the target has no room for a whole window of messages. It is then read only once all
	// that was sent is confirmed, which is exact, but keeps the stages from overlapping.
	tight bool
	// closed is why all further messages stay. None may overtake one that has stayed.
	closed *Obstacle
}

// fit returns how many of the first moves their targets can take now. A move that its target is never going
// to take is among them, as one that stays. If the first has to wait, fit pauses, and returns 0.
func (p *publishing) fit(ctx context.Context, waiting []*move) (int, error) {
	p.round++
	for n, mv := range waiting {
		m, why, err := p.firstShortage(ctx, mv)
		switch {
		case err != nil:
			return 0, err
		case m == nil:
			for _, m := range mv.meters() {
				m.add(m.loadOf(mv))
			}
		case m.closed != nil:
			mv.Stay = m.closed
		case n > 0:
			return n, nil
		case m.worthWaiting(why, m.loadOf(mv), m.patience):
			return 0, p.awaitTarget(ctx, m, why, m.loadOf(mv))
		default:
			mv.Stay = m.giveUp(why, m.loadOf(mv))
			if why == lacksConsumers || why == lacksPermanence {
				p.risk(mv.route.label, m.inLine()+m.held())
			}
		}
	}
	return len(waiting), nil
}

// meters are those of the queues that a move is going to be sent to.
func (mv *move) meters() []*meter {
	if !mv.publishes() {
		return nil
	}
	return mv.route.meters
}

func (m *meter) loadOf(mv *move) load {
	if slices.ContainsFunc(mv.route.spills, func(q *queue) bool { return q.meter == m }) {
		return load{size: sizeOf(mv.out, m.withHeaders), onFailure: true}
	}
	return load{size: sizeOf(mv.out, m.withHeaders), lifetime: mv.lifetimeIn(m.queue), alone: len(mv.route.queues) == 1}
}

// firstShortage returns the meter of a target that cannot take the move now, or nil if all can.
func (p *publishing) firstShortage(ctx context.Context, mv *move) (*meter, shortage, error) {
	for _, m := range mv.meters() {
		if m.closed != nil {
			return m, lacksRoom, nil //nolint:nilerr // An obstacle keeps the message in its queue, and does not end the run.
		}
		if m.settingsRound != p.round {
			m.settingsRound = p.round
			m.readSettings(ctx)
		}
		l := m.loadOf(mv)
		if !m.matters(l) {
			continue
		}
		if m.readingRound != p.round {
			m.readingRound = p.round
			if err := p.measure(ctx, m, l); err != nil {
				return nil, noShortage, err
			}
		}
		if why := m.lacks(l); why != noShortage {
			return m, why, nil
		}
	}
	return nil, noShortage, nil
}

// measure reads a target for a batch of messages like l.
func (p *publishing) measure(ctx context.Context, m *meter, l load) error {
	for {
		if m.tight {
			if err := p.drain(ctx); err != nil {
				return err
			}
		}
		atRest := m.tight || m.sent.total == 0
		r, err := m.read(ctx, atRest)
		if err != nil {
			return err
		}
		m.observe(r)
		m.tight = !m.isRoomy(l)
		if atRest || !m.tight {
			return nil
		}
	}
}

// readSettings notices a policy that has changed since the run began. If the API does not answer, the last
// settings stand.
func (m *meter) readSettings(ctx context.Context) {
	if m.view == nil || m.apiGone {
		return
	}
	q, err := m.view.UnderCurrentPolicies(ctx, m.queue)
	if err == nil {
		m.queue = q
	}
	m.apiGone = err != nil && ctx.Err() == nil
}

func (m *meter) read(ctx context.Context, atRest bool) (reading, error) {
	r := reading{at: time.Now(), atRest: atRest}
	if m.view != nil && !m.apiGone && (atRest || r.at.Sub(m.reportedAt) > time.Second) {
		r.activity = topology.Absent[topology.Activity]()
		if activity, err := m.view.Activity(ctx, m.queue.Name); err == nil {
			r.activity = topology.Known(activity)
		}
	}
	depth, err := m.broker.Depth(ctx, m.queue.Name)
	_, refused := errors.AsType[*broker.Refusal](err)
	switch {
	case err == nil, errors.Is(err, broker.ErrNotFound): // The broker returns what is sent to a missing queue.
		r.depth = topology.Known(depth)
	case !refused:
		return r, err
	}
	return r, nil
}

// awaitTarget pauses for longer as the wait goes on, so that a fast consumer is kept busy and a stuck one
// costs the broker little.
func (p *publishing) awaitTarget(ctx context.Context, m *meter, why shortage, l load) error {
	pause := min(max(time.Since(m.wait.since)/4, 2*time.Millisecond), watchEvery)
	if l.lifetime > 0 {
		pause = min(pause, l.lifetime/8)
	}
	if pause > glance {
		p.Gate.waitsForTarget(m.describeWait(why, l))
	}
	return wait.For(ctx, pause)
}

func (m *meter) describeWait(why shortage, l load) string {
	switch why {
	case lacksConsumers:
		return fmt.Sprintf("waiting for the consumers of %s, where a message expires after %s", m.queue.Name, topology.WordTTL(l.lifetime))
	case lacksPermanence:
		return fmt.Sprintf("waiting for the consumers of %s, which is deleted when they leave", m.queue.Name)
	case lacksFacts:
		return fmt.Sprintf("waiting for the consumers of %s, whose length limit is unknown", m.queue.Name)
	}
	return fmt.Sprintf("waiting for room in %s, whose limit is %s: it has %d ready, and its consumers may hold more", m.queue.Name, limitsOf(m.queue), m.ready)
}

// giveUp returns why a move stays, and has the later ones for the same target stay too.
func (m *meter) giveUp(why shortage, l load) *Obstacle {
	q := m.queue
	if m.neverFits(l) && why == lacksRoom {
		return fullTarget(q, "is too small for them")
	}
	stuck := ""
	if !m.wait.since.IsZero() {
		stuck = " for " + m.now.Sub(m.wait.since).Round(100*time.Millisecond).String()
	}
	switch {
	case why == lacksFacts:
		m.closed = ObstacleOf(hazard.Refuse(hazard.UnknownTarget, "the consumers of queue %q have made no room%s, and it may be full for all that can be "+
			"learnt: set %s", q.Name, stuck, remedy.ManagementURL))
	case why == lacksPermanence:
		m.closed = ObstacleOf(hazard.Refuse(hazard.Expiry, "the consumers of queue %q have taken nothing%s, and it is deleted with its messages "+
			"when they leave: mend the consumer", q.Name, stuck))
	case why == lacksConsumers && m.consumed():
		m.closed = ObstacleOf(hazard.Refuse(hazard.Expiry, "the consumers of queue %q have taken nothing%s, and what waits there for %s is lost, "+
			"which may happen to the last that were sent: mend the consumer", q.Name, stuck, topology.WordTTL(l.lifetime)))
	case why == lacksConsumers:
		m.closed = ObstacleOf(unconsumed(q, l.lifetime))
	case l.onFailure:
		m.closed = fullSpill(q, "is full")
	case m.consumed():
		m.closed = fullTarget(q, "has had no room"+stuck+", as its consumers or another client's look have not made any")
	default:
		m.closed = fullTarget(q, "has no consumer and is full")
	}
	return m.closed
}

// withholdWhatNoLongerFits reads the depths again if the batch was held up after they were read, as by a slow
// disk. Other publishers may have used up the room meanwhile. The moves have their entries by then, so they
// cannot wait, and stay.
func withholdWhatNoLongerFits(ctx context.Context, batch []*move) {
	free := map[*meter]int64{}
	for _, mv := range batch {
		for _, m := range mv.meters() {
			if !m.isStale() {
				continue
			}
			if _, asked := free[m]; !asked {
				free[m] = m.freeNow(ctx)
			}
			free[m]--
			if free[m] < 0 {
				m.closed = fullTarget(m.queue, "has been filled by another publisher")
				mv.withheld = m.closed
			}
		}
	}
}

func (m *meter) isStale() bool {
	lasts := 2 * time.Second
	if m.tight {
		lasts = 50 * time.Millisecond
	}
	return m.count.limit.IsKnown() && losesWhenFull(m.queue) && time.Since(m.now) > lasts
}

// freeNow is how many messages fit. If the queue does not say, the batch's reading stands.
func (m *meter) freeNow(ctx context.Context) int64 {
	limit, _ := m.count.limit.Get()
	depth, err := m.broker.Depth(ctx, m.queue.Name)
	if err != nil {
		return m.count.batch
	}
	return limit - int64(depth.Ready)
}
