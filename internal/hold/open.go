package hold

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/spool"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/message"
)

// Open applies the guards, and returns a lease that has taken nothing yet. Held messages are kept in
// store, which must outlast the lease. Release the lease.
func (h *Holder) Open(ctx context.Context, f Facts, store *spool.Spool, terms Terms) (*Lease, error) {
	id, err := h.Vhost.Identity(ctx)
	if err != nil {
		return nil, err
	}
	l := &Lease{
		holder: h, facts: f, id: id, memory: memory(h.Journals.QueueDir(id, f.Name)),
		spool: store, shared: terms.Shared, allow: h.Allow.With(terms.Allow...), ended: make(chan struct{}),
	}
	if f.Type == topology.Quorum {
		if err := l.recallEarlierLooks(); err != nil {
			return nil, err
		}
	}
	if err := l.connect(ctx); err != nil {
		l.leaveLeftovers()
		return nil, err
	}
	return l, nil
}

func (l *Lease) recallEarlierLooks() (err error) {
	l.before = recall[Wear](l.memory, wearFile)
	l.wear = l.before
	l.ledger = &ledger{spool: l.spool, limit: l.facts.DeliveryLimit, entries: map[int]*entry{}, copy: safetyCopy{dir: l.memory}}
	for _, path := range unrestored(l.holder.Journals, l.memory) {
		l.holder.Events(Unrestored{Queue: l.facts.Name, Path: path})
	}
	if l.leftovers, err = claimLeftovers(l.memory); err != nil {
		return err
	}
	if l.leftovers.exist() {
		l.ledger.present = map[message.ID]int{}
	}
	return nil
}

func (l *Lease) connect(ctx context.Context) (err error) {
	h, f := l.holder, l.facts
	if err := h.Vhost.CheckChannels(ctx, false); err != nil {
		return err
	}
	if err := l.admit(ctx, f.Depth.Ready); err != nil {
		return err
	}
	last := recall[visit](l.memory, visitFile)
	var others unreachable
	if !l.shared {
		if others, err = h.awaitOthers(ctx, f, last); err != nil {
			return err
		}
	}
	if others.held > 0 {
		l.HeldBy = h.Vhost.Holders(ctx, f.Name)
	}
	quorum := f.Type == topology.Quorum
	l.hold, err = h.Vhost.Broker.Hold(ctx, f.Name, broker.HoldOptions{
		Quorum: quorum, Get: !quorum && (f.AutoDelete || f.SingleActive), Attend: quorum && !f.SingleActive,
		MaxMessages: h.MaxHeld, MaxBytes: h.MaxHeldBytes, MaxChannels: pageChannels(h.Vhost.MaxChannels(ctx), last.shortOfChannels()),
	})
	if err != nil {
		return err
	}
	if others.uncounted > 0 && l.hold.Total() == 0 {
		l.hold.Extend(others.uncounted)
	}
	if quorum && l.hold.Total() == 0 && others == (unreachable{}) {
		if err := l.confirmEmpty(ctx); err != nil {
			_ = l.hold.Release() // It has taken nothing.
			return err
		}
	}
	l.Elsewhere, l.Delayed = others.held+others.delayed, others.delayed
	l.Warnings = f.warnings(others.held)
	if l.admitted.IsZero() && l.hold.Total() > 0 {
		// The guards passed an empty queue, and messages have arrived since.
		if err := l.admit(ctx, l.hold.Total()); err != nil {
			_ = l.hold.Release() // It has taken nothing.
			return err
		}
	}
	return nil
}

// pageChannels is how many channels may hold messages, or 0 for as many as the connection allows. A
// quota covers all of a login's connections, so half of it is left to the login's other clients, and
// at least four channels to this one's questions and publishes.
func pageChannels(quota int, ranShort bool) int {
	switch {
	case ranShort:
		return 1
	case quota > 0:
		return max(min(quota/2, quota-4), 1)
	}
	return 0
}

// admit gathers what Admit needs to know of a queue with so many messages ready.
func (l *Lease) admit(ctx context.Context, ready int) error {
	p := Prospect{Facts: l.facts, Wear: l.before, SpendDelivery: l.allow.Has(hazard.SpendDelivery), NamedVhost: l.holder.NamedVhost}
	p.DeliveryLimit, p.Depth.Ready = l.limit(), ready
	if p.DeliveryLimit.IsKnown() && ready > 0 && !p.SpendDelivery {
		p.Feeder = l.holder.feeder(ctx, p.Facts)
		p.NoRenewal = cmp.Or(overLength(p.Facts), l.holder.canPublish(ctx))
		p.Alarm = errors.Is(p.NoRenewal, broker.ErrBlocked)
		if errors.Is(p.NoRenewal, broker.ErrLost) {
			return p.NoRenewal
		}
	}
	if err := cmp.Or(ctx.Err(), Admit(p)); err != nil {
		return err
	}
	if ready > 0 {
		l.admitted = time.Now()
	}
	return nil
}

// canPublish says why a renewal could not be published or journalled now.
func (h *Holder) canPublish(ctx context.Context) error {
	publisher, err := h.probedPublisher(ctx, "checking write access")
	if err == nil {
		publisher.Close()
	}
	return err
}

// probedPublisher returns a publisher that has shown that the broker takes its messages. A blocked
// broker would hold up a release, and deliver the copies long after it.
func (h *Holder) probedPublisher(ctx context.Context, role string) (*broker.Publisher, error) {
	if h.Vhost.Settings.ReadOnly {
		return nil, broker.ErrReadOnly
	}
	if err := h.Journals.Writable(); err != nil {
		return nil, err
	}
	if err := h.Vhost.CheckChannels(ctx, true); err != nil {
		return nil, err
	}
	publisher, err := h.Vhost.Broker.Publisher(ctx, role)
	if err != nil {
		return nil, err
	}
	if err := publisher.Probe(ctx); err != nil {
		publisher.Close()
		return nil, problem.Needing(`write permission on "amq.default"`, err)
	}
	return publisher, nil
}
