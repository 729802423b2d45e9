package replay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/message"
)

// A full drop-head queue makes room by dropping its oldest message, and confirms the publish like
// any other. So a confirm does not show that a target had room: that must be known beforehand, or
// counted afterwards.

// room is what a target can take before each further message pushes another out.
type room struct {
	messages, bytes int64
	// withHeaders means that bytes is used up by properties and headers too.
	withHeaders bool
	// full is the obstacle for a message that does not fit.
	full *Obstacle
	// shared is set if other plans or runs draw on the same room.
	shared *Rooms
}

// Rooms lets the plans or the runs for several sources share the free room of their targets. It keeps
// the first measurement of each target, and deducts what any of them reserves from then on.
//
// A run's own measurement is not enough. Say that a target has room for 100, and that four runs begin
// together: each finds it empty, each sends 100, and the queue drops 300 that it has confirmed.
//
// The zero Rooms is ready, and it is safe for concurrent use.
type Rooms struct {
	mu   sync.Mutex
	left map[string]*room
}

// ample is the room of a queue that drops nothing, or that a consumer is draining.
func ample() room { return room{messages: math.MaxInt64, bytes: math.MaxInt64} }

// roomWithin is the room in a queue whose settings are known, and which has so many messages ready.
func roomWithin(q topology.Queue, ready int, bytes topology.Fact[int64]) room {
	r := ample()
	limits := ""
	if most, ok := q.LengthLimit(); ok {
		r.messages = most - int64(ready)
		limits = fmt.Sprint(most)
	}
	if most, ok := q.SizeLimit(); ok {
		used, counted := bytes.Get()
		if !counted {
			return room{full: guard("queue %q has no consumer and a drop-head limit of %d bytes, and its size is unknown, so each could push another message out: drain it, or pass --force", q.Name, most)}
		}
		r.bytes = most - used
		if limits != "" {
			limits += " messages or "
		}
		limits += fmt.Sprint(most, " bytes")
	}
	r.full = guard("queue %q has no consumer and would be full, at its drop-head limit of %s, so each would push another message out: drain it, or pass --force", q.Name, limits)
	return r
}

// measure sets the room of a target. depth is unknown if the broker would not say.
func (r *router) measure(ctx context.Context, q *queue, depth topology.Fact[broker.Depth]) error {
	now, counted := depth.Get()
	q.room = ample()
	switch {
	case q.Name == r.Source || !q.exists || q.Name == r.WillDeclare || now.Consumers > 0:
	case r.Topology == nil && counted && now.Ready == 0:
		// It can push out nothing but what this run sends, and a count will show whether it does.
		q.tally = &tally{broker: r.Broker, queue: q.Name}
	case r.Topology == nil || !counted && q.DropsHead():
		q.room = room{full: guard("queue %q has no consumer, and may be full with a drop-head limit for all that can be learnt, so each could push another message out: set --management-url, or pass --force", q.Name)}
	case q.DropsHead():
		bytes := topology.Known[int64](0)
		if _, limited := q.SizeLimit(); limited && now.Ready > 0 {
			var err error
			if bytes, err = r.Topology.Bytes(ctx, q.Name, now.Ready); err != nil {
				return err
			}
		}
		q.room = roomWithin(q.Queue, now.Ready, bytes)
		q.room.withHeaders = r.Topology.CountsHeaders(q.Queue)
		q.room.shared = r.Rooms
		q.gauge = &gauge{broker: r.Broker, queue: q.Queue}
	}
	return nil
}

// sizeOf errs high, since the broker adds headers of its own and measures them all in its own encoding.
func (r room) sizeOf(m *message.Message) int64 {
	if r.withHeaders {
		return int64(len(m.Body) + 2*m.HeaderSize())
	}
	return int64(len(m.Body))
}

// reserve takes a place for a message in each queue on the route, or in none.
func (rt *route) reserve(m *message.Message) *Obstacle {
	if i := slices.IndexFunc(rt.queues, func(q *queue) bool { return q.room.shared != nil }); i >= 0 {
		return rt.queues[i].room.shared.reserve(rt.queues, m)
	}
	for _, q := range rt.queues {
		if !q.room.fits(m) {
			return q.room.full
		}
	}
	for _, q := range rt.queues {
		q.room.take(m)
	}
	return nil
}

func (r room) fits(m *message.Message) bool { return r.messages >= 1 && r.bytes >= r.sizeOf(m) }

func (r *room) take(m *message.Message) {
	r.messages--
	r.bytes -= r.sizeOf(m)
}

// reserve needs a place by the shared count, and by the caller's own, which may be the more recent.
func (r *Rooms) reserve(queues []*queue, m *message.Message) *Obstacle {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range queues {
		if !q.room.fits(m) || !r.of(q).fits(m) {
			return q.room.full
		}
	}
	for _, q := range queues {
		r.of(q).take(m)
		q.room.take(m)
	}
	return nil
}

// of returns what is left in a queue. The first to ask about one with a limit supplies the measurement.
func (r *Rooms) of(q *queue) *room {
	if q.room.shared == nil {
		return new(ample())
	}
	if r.left == nil {
		r.left = map[string]*room{}
	}
	if r.left[q.Name] == nil {
		r.left[q.Name] = new(q.room)
	}
	return r.left[q.Name]
}

// gauge reads the depth of a drop-head target again, since other publishers can use up the room
// that it had when the run began.
type gauge struct {
	broker *broker.Client
	queue  topology.Queue
}

// free is how many more messages fit now. Where that cannot be told, the first measurement stands.
func (g *gauge) free(ctx context.Context) int64 {
	most, limited := g.queue.LengthLimit()
	if !limited {
		return math.MaxInt64
	}
	depth, err := g.broker.Depth(ctx, g.queue.Name)
	if err != nil || depth.Consumers > 0 {
		return math.MaxInt64
	}
	return most - int64(depth.Ready)
}

// keepWhatNoLongerFits makes the moves of a batch stay for which others have left no room.
func keepWhatNoLongerFits(ctx context.Context, batch []*move) {
	free := map[*queue]int64{}
	for _, mv := range batch {
		if !mv.publishes() || !mv.gauged {
			continue
		}
		for _, q := range mv.route.queues {
			if q.gauge == nil {
				continue
			}
			if _, asked := free[q]; !asked {
				free[q] = q.gauge.free(ctx)
			}
			if free[q] < 1 {
				mv.Stay = q.room.full
			}
			free[q]--
		}
	}
}

// tally watches a target whose limits are unknown, and which was empty and had no consumer. Every
// message that it has confirmed must still be in it. Only the settling stage uses it.
type tally struct {
	broker    *broker.Client
	queue     string
	confirmed int
	// drained means that a consumer has come, so the depth no longer says anything.
	drained bool
	// failure is kept, since no later count can show that the earlier messages were kept.
	failure error
}

// check returns an error if the target has fewer messages than it has confirmed.
func (t *tally) check() error {
	if t.failure == nil {
		err := t.count()
		if errors.Is(err, broker.ErrLost) {
			return err // The next attempt counts again.
		}
		t.failure = err
	}
	return t.failure
}

func (t *tally) count() error {
	// A stream reports its depth every five seconds. A queue's is right at once.
	ctx, cancel := context.WithTimeout(context.Background(), 7*time.Second)
	defer cancel()
	var last broker.Depth
	for !t.drained {
		depth, err := t.broker.Depth(ctx, t.queue)
		if ctx.Err() != nil {
			return fmt.Errorf("queue %q has only %d of the %d messages that it confirmed, and no consumer, so it seems to drop its oldest: %w. The journal has every message that was removed for it, and export --run writes them out. Set --management-url, or pass --force if another client is taking them",
				t.queue, last.Ready, t.confirmed, ErrTargetLost)
		}
		if err != nil || depth.Ready >= t.confirmed {
			return err
		}
		last, t.drained = depth, depth.Consumers > 0
		time.Sleep(50 * time.Millisecond)
	}
	return nil
}
