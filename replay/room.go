package replay

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

// A plan says how many messages fit into a limited target that nobody is consuming, so that the operator
// knows beforehand which stay. A run then holds each batch to the target's gauge as well.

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
	// copies keeps two of the sources from each sending its copy of one failure.
	copies copies
}

// ample is the room of a queue that loses nothing when full, or that a consumer is draining.
func ample() room { return room{messages: math.MaxInt64, bytes: math.MaxInt64} }

// losesWhenFull reports whether a message too many does harm. A queue that merely refuses it does none.
func losesWhenFull(q topology.Queue) bool { return q.Bounded && q.Overflow != "reject-publish" }

// roomWithin is the room in a queue whose settings are known, and which has so many messages.
func roomWithin(q topology.Queue, messages int, bytes topology.Fact[int64]) room {
	r := ample()
	r.full = fullTarget(q, "has no consumer and would be full")
	if most, ok := q.LengthLimit(); ok {
		r.messages = most - int64(messages)
	}
	if most, ok := q.SizeLimit(); ok {
		used, counted := bytes.Get()
		if !counted {
			return room{full: fullTarget(q, "has no consumer, and its size is unknown")}
		}
		r.bytes = most - used
	}
	return r
}

// fullTarget is the obstacle of a queue whose limit is in the way. state says how that shows.
func fullTarget(q topology.Queue, state string) *Obstacle {
	effect := "it would refuse them"
	if q.DropsHead() {
		effect = "each would push another message out"
	} else if losesWhenFull(q) {
		effect = "it would dead-letter a copy of each"
	}
	return ObstacleOf(hazard.Refuse(hazard.FullTarget, "queue %q %s; at its %s limit of %s, %s: drain it, or choose another target",
		q.Name, state, q.Overflow, limitsOf(q), effect))
}

// fullSpill is the obstacle of a queue that the messages would reach by failing again, or by expiring.
func fullSpill(q topology.Queue, state string) *Obstacle {
	return fullTarget(q, "gets them if they fail again or expire, and "+state)
}

func limitsOf(q topology.Queue) string {
	messages, byCount := q.LengthLimit()
	bytes, bySize := q.SizeLimit()
	switch {
	case byCount && bySize:
		return fmt.Sprintf("%d messages or %d bytes", messages, bytes)
	case bySize:
		return fmt.Sprintf("%d bytes", bytes)
	}
	return fmt.Sprint(messages)
}

// findRoom sets the room of a target. depth is unknown if the broker would not say.
func (r *router) findRoom(ctx context.Context, q *queue, depth topology.Fact[broker.Depth]) error {
	now, counted := depth.Get()
	switch {
	case q.consumed:
	case r.Topology == nil && counted && now.Ready == 0:
		// It can push out nothing but what this run sends, and its tally will show whether it does.
	case r.Topology == nil || !counted && losesWhenFull(q.Queue):
		q.room = room{full: ObstacleOf(hazard.Refuse(hazard.UnknownTarget, "queue %q has no consumer, and may be full with a drop-head limit for all that "+
			"can be learnt, so each could push another message out: set %s", q.Name, remedy.ManagementURL))}
	case losesWhenFull(q.Queue):
		messages := now.Ready
		if q.Type == topology.Classic && q.DropsHead() {
			messages += q.Unacked // A look holds them, and will give them back.
		}
		bytes := topology.Known[int64](0)
		if _, limited := q.SizeLimit(); limited && messages > 0 {
			var err error
			if bytes, err = r.Topology.Bytes(ctx, q.Name, now.Ready); err != nil {
				return err
			}
		}
		q.room = roomWithin(q.Queue, messages, bytes)
		q.room.withHeaders = r.Topology.CountsHeaders(q.Queue)
		q.room.shared = r.Rooms
	}
	if full := q.room.full; full != nil && r.allowed.Has(full.Hazard) {
		q.room = ample()
		q.warnings = append(q.warnings, remedy.Say("%q: %s", q.Name, full.Hazard.Risk()))
	}
	return nil
}

// roomInStream keeps one run within a stream's retention. Old messages making way for new ones is what a stream
// is for, but beyond that size the run would push out its own, and all that any reader has yet to read.
func (r *router) roomInStream(q topology.Queue) room {
	room := ample()
	if q.MaxBytes > 0 && !r.allowed.Has(hazard.FullTarget) {
		room.bytes, room.withHeaders = q.MaxBytes, true
		room.full = ObstacleOf(hazard.Refuse(hazard.FullTarget, "stream %q keeps only %d bytes, so these would push out the first that the run sends: "+
			"choose a queue, or send the rest once those have been read", q.Name, q.MaxBytes))
	}
	return room
}

// sizeOf errs high, since the broker adds headers of its own and measures them all in its own encoding. Every queue counts
// the properties of a message of AMQP 1.0.
func sizeOf(m *message.Message, withHeaders bool) int64 {
	if withHeaders || m.Native != nil {
		return int64(len(m.Body) + len(m.Native) + 2*m.HeaderSize())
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

func (r room) fits(m *message.Message) bool {
	return r.messages >= 1 && r.bytes >= sizeOf(m, r.withHeaders)
}

func (r *room) take(m *message.Message) {
	r.messages--
	r.bytes -= sizeOf(m, r.withHeaders)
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
