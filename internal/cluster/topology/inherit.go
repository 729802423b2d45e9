package topology

import (
	"math"
	"slices"
)

// unbounded stands for a delivery count that no limit holds down.
const unbounded = math.MaxInt32

// SpentFeeder names a queue whose dead letters can reach the named one with no delivery left, on a broker
// that has InheritedDeliveryCount. limit is the named queue's. It reports false if the limits rule that out.
//
// A message leaves a quorum queue with a count of at most that queue's limit and one, and keeps the count
// through any classic queue. So a limit of 3 before one of 20 is safe, and 20 before 20 is not.
func (e *Inventory) SpentFeeder(queue string, limit int) (feeder string, found bool) {
	walk := inheritance{inventory: e, known: map[string]inherited{}, path: map[string]int{}}
	most := walk.arriving(queue, 0)
	return most.from, most.from != "" && most.count >= limit
}

// inherited is the highest delivery count that a message can bring along, and the queue that gives it that.
type inherited struct {
	count int
	from  string
}

// inheritance walks dead-letter routes upstream.
type inheritance struct {
	inventory *Inventory
	known     map[string]inherited
	// path has the queues that the walk is in, each with the number of counting queues that lay before it.
	path map[string]int
}

// arriving is what a message can have on reaching a queue. counting is how many queues on the path so far
// count deliveries.
func (w inheritance) arriving(queue string, counting int) (most inherited) {
	if most, done := w.known[queue]; done {
		return most
	}
	if before, again := w.path[queue]; again {
		if counting > before {
			return inherited{count: unbounded} // Each turn of a retry loop adds one, whatever the limits are.
		}
		return inherited{}
	}
	w.path[queue] = counting
	defer delete(w.path, queue)
	for i := range w.inventory.Queues {
		q := &w.inventory.Queues[i]
		if q.DeadLetters && q.Name != queue && (q.DeadLettersTo.Unknown || slices.Contains(q.DeadLettersTo.Queues, queue)) {
			if leaving := w.leaving(q, counting); leaving.count > most.count {
				most = leaving
			}
		}
	}
	w.known[queue] = most
	return most
}

func (w inheritance) leaving(q *Entry, counting int) inherited {
	if q.Type == Classic {
		return w.arriving(q.Name, counting)
	}
	limit, limited := q.DeliveryLimit.Get()
	if !limited {
		return inherited{unbounded, q.Name}
	}
	brought := w.arriving(q.Name, counting+1)
	return inherited{min(max(limit, brought.count), unbounded-1) + 1, q.Name}
}
