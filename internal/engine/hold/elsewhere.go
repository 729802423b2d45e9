package hold

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// quorumLag is how old a quorum queue's figures can be: it reports every five seconds.
const quorumLag = 6 * time.Second

// unreachable counts the messages that a queue's depth leaves out.
type unreachable struct {
	// held are with other clients.
	held int
	// delayed are kept back by the queue for a later retry.
	delayed int
	// uncounted are ready in a queue that claims to be empty. In a cluster of mixed versions, a quorum
	// queue with a leader of the newer one gives its depth as 0.
	uncounted int
	// awaited means that counting them has waited for another client, which may have given messages back meanwhile.
	awaited bool
}

func (u unreachable) isNone() bool { return u.held+u.delayed+u.uncounted == 0 }

// awaitOthers counts the messages that other clients hold, after waiting for them for as long as
// the options say. It must be asked before anything is taken.
func (h *Holder) awaitOthers(ctx context.Context, f Facts, last visit) (unreachable, error) {
	// A classic queue's figures are current, and Learn has only just had them.
	if f.Type == topology.Classic && f.Unacked == 0 && time.Since(f.learnt) < time.Second {
		return unreachable{}, ctx.Err()
	}
	deadline := time.Now().Add(h.Wait)
	others := h.countUnreachable(ctx, f, last)
	if count := others.held + others.delayed; count > 0 && h.Wait > 0 {
		h.Events(Waiting{Queue: f.Name, Held: count, Delayed: others.delayed, For: h.Wait})
	}
	for others.held+others.delayed > 0 && time.Now().Before(deadline) {
		if err := wait.For(ctx, 200*time.Millisecond); err != nil {
			return others, err
		}
		others = h.countUnreachable(ctx, f, last)
		others.awaited = true
	}
	return others, ctx.Err()
}

// countUnreachable finds none without the management API, where it cannot know.
func (h *Holder) countUnreachable(ctx context.Context, f Facts, last visit) (result unreachable) {
	type figures struct{ ready, unacked, delayed int }
	var first *figures
	defer func() { result.awaited = first != nil }()
	for start := time.Now(); ; {
		counts, _ := f.cluster.Counts(ctx, f.Name) // They are then unknown.
		if counts.IsUnknown() {
			return unreachable{}
		}
		ready, unacked := counts.OrZero().Ready, counts.OrZero().Unacked
		depth, err := h.Vhost.Broker.Depth(ctx, f.Name)
		if err != nil {
			return unreachable{}
		}
		if f.Type != topology.Quorum {
			return unreachable{held: unacked} // A classic queue's figures are current.
		}
		if time.Now().Before(last.DelayedUntil) && last.Delayed > 0 && depth.Ready < last.Left {
			return unreachable{delayed: last.Delayed} // The statistics may not show them yet.
		}
		now := figures{ready: ready, unacked: unacked}
		if f.DelayedRetry != "" || f.Delayed > 0 {
			now.delayed = f.cluster.Delayed(ctx, f.Name).OrZero()
		}
		total := ready + unacked + now.delayed
		missing := total - depth.Ready
		showsOwnVisit := time.Since(last.At) < quorumLag && total <= last.Found && depth.Ready >= last.Left
		if missing <= 0 || showsOwnVisit {
			// The report shows nothing amiss, but may be older than a consumer that has taken messages.
			if time.Since(start) > quorumLag || !h.mayHold(ctx, f, depth) || wait.For(ctx, 50*time.Millisecond) != nil {
				return unreachable{}
			}
			if most := listedPrefetch(ctx, f, depth.Consumers); !most.IsUnknown() && unacked > 0 && !showsOwnVisit {
				return unreachable{held: min(unacked, orUnbounded(most))} // Arrivals have made up for them.
			}
			continue
		}
		// The figures may be of another host's finished command, or of one that has just begun. Unless
		// a consumer or a delay accounts for them, only the next report can tell.
		accountedFor := depth.Consumers > 0 && unacked >= missing || now.delayed >= missing
		reportedAnew := first != nil && *first != now || time.Since(start) > quorumLag
		if accountedFor || reportedAnew {
			result = unreachable{held: min(missing, unacked)}
			result.delayed = min(missing-result.held, now.delayed)
			if f.DelayedRetry != "" && depth.Consumers == 0 {
				// Nobody holds them any more, so they were returned after the report, and are delayed now.
				result = unreachable{delayed: result.held + result.delayed}
			}
			if result.held > 0 {
				result.held = min(result.held, h.mostHeld(ctx, f, 0))
			}
			if depth.MayBeMadeUp(true) {
				result.uncounted = ready
			}
			return result
		}
		first = &now
		if wait.For(ctx, 200*time.Millisecond) != nil {
			return unreachable{}
		}
	}
}

// mayHold reports whether a quorum queue's consumers suggest that they hold messages. One with room would have been
// sent any that are ready, and one that the statistics do not list is newer than they are, or is cancelled.
func (h *Holder) mayHold(ctx context.Context, f Facts, depth broker.Depth) bool {
	if depth.Consumers == 0 || h.mayHaveDeadConsumers(f) {
		return false
	}
	return depth.Ready > 0 || listedPrefetch(ctx, f, depth.Consumers).IsUnknown()
}

// listedPrefetch is the most that a queue's consumers, of which there are so many, can hold. It is unknown unless
// the statistics list them all as applications' consumers.
func listedPrefetch(ctx context.Context, f Facts, consumers int) topology.Fact[int] {
	listed := applications(f.cluster.Consumers(ctx, f.Name).OrZero())
	if len(listed) < consumers {
		return topology.Fact[int]{}
	}
	return listed.MostHeld()
}

// mostHeld is how many messages a quorum queue's other consumers can be holding at once, or math.MaxInt if
// nothing bounds that. own is how many of its consumers are this lease's.
//
// The queue's own figures cannot tell what a busy consumer holds from what it has acknowledged since, but its
// prefetch can. The statistics take a few seconds to list a new consumer, so this waits for them.
func (h *Holder) mostHeld(ctx context.Context, f Facts, own int) int {
	for range wait.Poll(ctx, 200*time.Millisecond, quorumLag) {
		depth, err := h.Vhost.Broker.Depth(ctx, f.Name)
		listed, known := f.cluster.Consumers(ctx, f.Name).Get()
		others := applications(listed)
		rivals := depth.Consumers - own
		if err != nil || !known || rivals <= 0 {
			break
		}
		if len(others) >= rivals {
			return orUnbounded(others.MostHeld())
		}
		// One that was there before the statistics' last report, and is not in it, has been cancelled or is a look.
		if f.Counted && f.Consumers >= rivals || len(listed) > len(others)+own {
			break
		}
	}
	return math.MaxInt
}

func orUnbounded(most topology.Fact[int]) int {
	if n, bounded := most.Get(); bounded {
		return n
	}
	return math.MaxInt
}

// TakenByOthers is the part of a shortfall that another client is known to be holding. The rest has
// expired, or has been consumed.
func (l *Lease) TakenByOthers(ctx context.Context, short int) int {
	if l.shared || short <= 0 {
		return 0
	}
	if l.facts.Type == topology.Quorum {
		// Its figures lag, but the lease has just looked for other consumers.
		if !l.contended.Load() {
			return 0
		}
		return min(short, max(l.holder.mostHeld(ctx, l.facts, l.hold.Consumers())-l.Elsewhere, 0))
	}
	if counts, _ := l.facts.cluster.Counts(ctx, l.facts.Name); counts.IsKnown() {
		return min(short, max(counts.OrZero().Unacked-l.hold.Held()-l.Elsewhere, 0))
	}
	if l.hasRivals(ctx) {
		return short
	}
	return 0
}

// countDeadConsumers returns how many of a quorum queue's consumers are no client's. The queue goes on counting those
// that were connected to a node that has died, until the node returns. It has taken their messages back, so if a
// node is down or this process has lost a hold, and nothing is held, only those that the API lists are real.
func (h *Holder) countDeadConsumers(ctx context.Context, f Facts, others unreachable) int {
	if f.Type != topology.Quorum || f.Depth.Consumers == 0 || others.held > 0 || !h.mayHaveDeadConsumers(f) {
		return 0
	}
	listed := f.cluster.Consumers(ctx, f.Name).OrZero() // Without the list, none is known to be real.
	return max(f.Depth.Consumers-len(applications(listed)), 0)
}

func (h *Holder) mayHaveDeadConsumers(f Facts) bool {
	_, lostBefore := h.lost.Load(f.Name)
	return f.Degraded || lostBefore
}

// applications leaves out the consumers of looks.
func applications(consumers topology.Consumers) topology.Consumers {
	return slices.DeleteFunc(slices.Clone(consumers), func(c topology.Consumer) bool { return c.Tag == broker.ConsumerTag })
}

// hasRivals reports whether the queue has a consumer that is not this lease's. Unless that may be one of a node that has died, the
// lease is then contended.
func (l *Lease) hasRivals(ctx context.Context) bool {
	// A page that has just been settled or cancelled still counts for a moment, so a rival must be seen twice.
	rivals := 0
	for range 2 {
		own := 0
		if l.facts.Type == topology.Quorum {
			own = l.hold.Consumers()
		}
		depth, err := l.holder.Vhost.Broker.Depth(ctx, l.facts.Name)
		rivals = depth.Consumers - own
		if err != nil || rivals <= 0 || wait.For(ctx, 20*time.Millisecond) != nil {
			return false
		}
	}
	l.contended.CompareAndSwap(false, rivals > l.deadConsumers)
	return true
}
