package model

import (
	"slices"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/message"
)

// msg is one copy of a message.
type msg struct {
	id message.ID
	// born is when its original first arrived, on the world's clock. dated means that it says so.
	born  int
	dated bool

	deliveries  int
	redelivered bool
	keptBy      string
}

// queue is a quorum queue. Without a limit it does all that a classic one does.
type queue struct {
	// returned come before fresh, in the order of their return.
	returned, fresh []msg
	limit           topology.Fact[int]
	// dropped counts the messages that had no delivery left.
	dropped counts
}

func (q *queue) depth() int { return len(q.returned) + len(q.fresh) }

func (q *queue) all() []msg { return slices.Concat(q.returned, q.fresh) }

func (q *queue) publish(m msg) {
	m.deliveries, m.redelivered = 0, false
	q.fresh = append(q.fresh, m)
}

func (q *queue) take() (m msg) {
	if len(q.returned) > 0 {
		m, q.returned = q.returned[0], q.returned[1:]
	} else {
		m, q.fresh = q.fresh[0], q.fresh[1:]
	}
	return m
}

// takeBack drops a message that has no delivery left.
func (q *queue) takeBack(m msg) {
	if limit, limited := q.limit.Get(); limited && m.deliveries+1 > limit {
		q.dropped[m.id]++
		return
	}
	m.deliveries++
	m.redelivered = true
	q.returned = append(q.returned, m)
}

// counts is a multiset of messages.
type counts = map[message.ID]int

func add(to counts, messages ...msg) {
	for _, m := range messages {
		to[m.id]++
	}
}

// safetyCopy is a lease's file.
type safetyCopy struct {
	hold.Copied
	messages []msg
}
