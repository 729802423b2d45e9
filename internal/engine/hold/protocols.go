package hold

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

// To learn which protocol a message needs, a hold takes it more than once. This file decides when that is worth its cost.

const protocolsFile = "protocols.json"

// knownProtocols is what earlier looks have found out about a queue's messages.
type knownProtocols struct {
	broker.Findings
	// Compared has the messages at the queue's head that need no more than AMQP 0-9-1. While a sample has only these,
	// a look costs nothing extra.
	Compared []message.ID `json:"compared,omitempty"`
	// Familiar has the shapes of all that were compared and need no more, the latest first.
	Familiar []broker.Shape `json:"familiar,omitempty"`
	// Returned is how many messages the last look gave back to a quorum queue, with those of earlier looks that it did
	// not reach. At is when it did that, or removed any.
	Returned int       `json:"returned,omitempty"`
	At       time.Time `json:"at,omitzero"`
	// IsExact means that the queue then had no other returned messages.
	IsExact bool `json:"is_exact,omitempty"`
}

// arbiter is a lease as a hold that is choosing protocols sees it.
type arbiter struct {
	*Lease
	known knownProtocols
	// returned is how many messages the queue is thought to have had returned.
	returned int
	changed  bool
	// fate is the worst that has come of an early return. wasForced means that the broker has made one of those.
	fate      ReturnResult
	wasForced bool
}

// protocols is nil for a broker that has no AMQP 1.0 of its own.
func (l *Lease) protocols() *broker.Protocols {
	f := l.facts
	if !topology.MayHave(f.Version, topology.NativeMessages) {
		return nil
	}
	a := &arbiter{Lease: l, known: recall[knownProtocols](l.memory, protocolsFile), returned: f.Returned}
	if f.Assumed != "" || time.Since(a.known.At) < 2*quorumLag {
		a.returned = max(a.returned, a.known.Returned)
	}
	if a.known.IsExact && time.Since(a.known.At) < quorumLag {
		a.returned = a.known.Returned // The statistics may still count those that the last look has removed or renewed.
	}
	l.arbiter = a
	p := &broker.Protocols{Dialect: amqp10.Dialect{AddressesReplies: topology.AddressesReplies(f.Version)}, Returned: a.returned, Sized: f.Sized}
	p.Expected, p.Familiar = a.known.Findings, a.known.Familiar
	if slices.ContainsFunc(l.holder.Vhost.Settings.AMQP10Queues, func(pattern string) bool { return text.Matches(pattern, f.Name) }) {
		p.Expected.Native, p.Expected.BreaksReaders = true, true // So it is never sampled over AMQP 0-9-1.
	}
	if l.catch != nil {
		a.expectForCatch(p)
	}
	p.Contested = l.shared || f.Depth.Consumers > 0 || f.TTL > 0 || f.DropsHead()
	// A link's end would delete such a queue, a second link would wait behind the first, and a delayed retry hides what is given back.
	if !f.AutoDelete && !f.SingleActive && f.DelayedRetry == "" {
		p.Arbiter = a
		// The size is some seconds old, so nothing must be known to have changed the queue lately.
		isAtRest := f.Bytes > 0 && f.Sized == f.Depth.Ready && !p.Contested && time.Since(a.known.At) > 2*quorumLag
		if isAtRest && topology.SizeTellsProtocol(f.Queue, f.Version) {
			// One that has failed since may have taken the place of another, which somebody else has removed.
			sizedAt := time.Now().Add(-quorumLag)
			p.IsSized = func(m *message.Message) bool { return l.holder.Reader.Read(m).Failure().At.Before(sizedAt) }
		}
		isSettledBySize := p.IsSized != nil && f.Sized <= broker.SampleSize
		// Under a limit, a look that only shows seldom spends deliveries on a comparison.
		p.MayCompare = f.Depth.Ready > 0 && (p.Expected.Native || len(p.Familiar) == 0 && !isSettledBySize && (f.DeliveryLimit.IsAbsent() || !l.onlyShows))
	} else if !l.onlyShows && l.catch == nil && f.Depth.Ready > 0 {
		l.holder.Events(NotCompared{Queue: f.Name})
	}
	p.SpeaksNative = func(queues ...string) bool {
		return f.Assumed == "" && a.mayCopy() && a.anySpeaksNative(queues...)
	}
	if !p.Expected.Native && a.mayBeTakenOnce() {
		p.Expected.Native = a.hasOnlyNativeFeeders()
	}
	return p
}

// expectForCatch stands in for the comparison that a catch cannot make, as what it gives back goes to the consumers. Where
// one of them speaks AMQP 1.0, every message is marked as one that may not be whole.
func (a *arbiter) expectForCatch(p *broker.Protocols) {
	if a.facts.Assumed == "" && a.anySpeaksNative(a.facts.Name) {
		p.Expected.Native = true
	}
	if !p.Expected.Native && !a.onlyShows {
		a.holder.Events(NotCompared{Queue: a.facts.Name, Caught: true})
	}
}

// HasNativeConsumer asks only where the sample's own comparison would not settle the matter. A consumer over AMQP 1.0 has no channel.
func (a *arbiter) HasNativeConsumer(origins []string) bool {
	if a.facts.Assumed != "" || a.hold.Total() <= broker.SampleSize && !a.savesDeliveries() {
		return false
	}
	return a.anySpeaksNative(origins...)
}

func (a *arbiter) anySpeaksNative(queues ...string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return slices.ContainsFunc(queues, func(queue string) bool {
		return slices.ContainsFunc(a.facts.cluster.Consumers(ctx, queue).OrZero(), topology.Consumer.SpeaksNative)
	})
}

// mayBeTakenOnce reports whether messages can arrive with no delivery left. Those cannot be given back for a comparison,
// so their protocol must be chosen before the first is taken.
func (a *arbiter) mayBeTakenOnce() bool {
	return a.ledger != nil && a.catch == nil && a.limit().IsKnown() && a.facts.Depth.Ready > 0 && observer{a.Lease}.pace().ArrivesSpent
}

// hasOnlyNativeFeeders reports whether each queue whose failures end in this one has a consumer over AMQP 1.0. Another
// service's messages would lose their nested headers.
func (a *arbiter) hasOnlyNativeFeeders() bool {
	if a.facts.Assumed != "" {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	inventory, err := a.holder.recentSurvey(ctx, a.facts.Name)
	if err != nil {
		return false
	}
	feeders := inventory.Feeders(a.facts.Name)
	return len(feeders) > 0 && !slices.ContainsFunc(feeders, func(feeder string) bool { return !a.anySpeaksNative(feeder) })
}

// savesDeliveries reports whether a comparison would spend deliveries for a look that is going to copy nothing.
func (a *arbiter) savesDeliveries() bool {
	return a.limit().IsKnown() && !a.way().Nack && !a.mayCopy()
}

// mayCopy reports whether the reader may copy the messages, or the release is going to renew them.
func (a *arbiter) mayCopy() bool {
	if !a.onlyShows || a.ledger == nil {
		return !a.onlyShows
	}
	_, highest := a.ledger.countHeld()
	return Few(a.limit(), highest) && !a.holder.Vhost.Settings.ReadOnly
}

func (a *arbiter) WantsComparison(d broker.Doubts) bool {
	switch {
	case len(d.Head)+len(d.Shapes) == 0, !d.Traces && !d.Hints && a.savesDeliveries():
		return false
	case d.Traces, len(d.Shapes) > 0:
		return true
	}
	compared := make(map[message.ID]bool, len(a.known.Compared))
	for _, id := range a.known.Compared {
		compared[id] = true
	}
	return slices.ContainsFunc(d.Head, func(id message.ID) bool { return !compared[id] })
}

// IsFresh goes by the queue's own count of returned messages for a dead letter. One that comes from another quorum
// queue is marked as redelivered from the start.
func (a *arbiter) IsFresh(m *message.Message) bool {
	hasNoneReturned := a.facts.Assumed == "" && a.returned == 0 && a.before.Deliveries == 0
	return !m.Redelivered || hasNoneReturned && m.Headers.Has(message.HeaderDeath)
}

func (a *arbiter) Compared(d broker.Doubts, obstacle error) {
	if obstacle == nil {
		a.known.Compared = latest(d.Head, a.known.Compared)
		a.known.Familiar = latest(slices.Collect(maps.Keys(d.Shapes)), a.known.Familiar)
		a.changed = true
	} else if a.mayCopy() {
		a.holder.Events(NotCompared{Queue: a.facts.Name, Cause: obstacle})
	}
}

// latest keeps as many as a sample has, the new before the old.
func latest[T any](added, old []T) []T {
	all := slices.Concat(added, old)
	return all[:min(len(all), broker.SampleSize)]
}

// noteProtocols follows the release. What a look has not seen may still be in the queue, unless it has had every message.
func (l *Lease) noteProtocols() {
	a := l.arbiter
	if a == nil {
		return
	}
	was, found := a.known.Findings, l.hold.Findings()
	if l.handed < l.hold.Total() || l.hold.Err() != nil || l.handed == 0 {
		found = found.With(was)
	}
	if !found.Native {
		found = broker.Findings{}
	}
	l.mu.Lock()
	hasRemoved := l.settled > 0
	l.mu.Unlock()
	if a.changed || found != was || a.returned > 0 || l.returned != a.known.Returned || l.returned > 0 || hasRemoved {
		earlier := min(a.returned, a.known.Returned)
		a.known.Findings, a.known.Returned, a.known.At = found, l.returned, time.Now()
		if l.ledger != nil {
			_, seen := l.ledger.state()
			if !seen.Covered {
				a.known.Returned += max(earlier-seen.Taken, 0)
			}
			a.known.IsExact = seen.Covered && !l.ledger.isRetaking() && l.hold.Err() == nil && !l.shared && !l.contended.Load()
		}
		_ = remember(l.memory, protocolsFile, a.known, found.BreaksReaders) // Without it the next look only has more to find out.
	}
}
