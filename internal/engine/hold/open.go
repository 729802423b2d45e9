package hold

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/spool"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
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
		holder: h, facts: f, id: id, memory: findMemory(h.Journals, id, f),
		spool: store, onlyShows: terms.OnlyShows, shared: terms.Shared || terms.Catch != nil, catch: terms.Catch, allow: h.Allow.With(terms.Allow...), ended: make(chan struct{}),
	}
	l.renewalObstacle = sync.OnceValue(func() error { return l.whyNoRenewal(context.Background(), f) })
	if f.Type == topology.Quorum {
		if err := l.recallEarlierLooks(); err != nil {
			return nil, err
		}
	}
	if err := l.connect(ctx); err != nil {
		if !l.currentState().Ended() {
			l.leaveLeftovers()
			l.foretellLoss()
		}
		return nil, err
	}
	return l, nil
}

func (l *Lease) recallEarlierLooks() (err error) {
	l.before = recall[KnownCounts](l.memory, countsFile)
	l.counts = l.before
	l.ledger = &ledger{
		spool: l.spool, facts: l.facts, limit: l.facts.DeliveryLimit, copy: safetyCopy{dir: l.memory},
		entries: map[int]*entry{}, waiting: map[int]int{}, owed: map[likeness][]message.ID{},
	}
	l.exposure, l.abandoned = &exposureFile{dir: l.memory}, abandonedExposures(l.memory)
	noteBroker(l.holder.Journals, l.id, l.facts.Name)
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
	if quorum && others.awaited {
		// The queue's order depends on how many it has had returned.
		l.facts.Returned = max(f.Returned, f.cluster.Returned(ctx, f.Name).OrZero())
	}
	options := broker.HoldOptions{
		Quorum: quorum, Get: !quorum && (f.AutoDelete || f.SingleActive), Attend: quorum && !f.SingleActive,
		MaxMessages: h.MaxHeld, MaxBytes: h.MaxHeldBytes, MaxChannels: pageChannels(h.Vhost.MaxChannels(ctx), last.shortOfChannels()),
		Bytes: f.Bytes, Stow: l.stow, Protocols: l.protocols(), Catch: l.catch,
	}
	if quorum {
		options.Observer = observer{l}
	}
	if l.hold, err = h.Vhost.Broker.Hold(ctx, f.Name, options); err != nil {
		return err
	}
	if f.DeliveryLimit.IsAbsent() {
		l.hold.PassUnreadable() // Under a limit it would have to be renewed, and only a stand-in could be published.
	}
	if l.catch != nil {
		return nil // The rest is about a depth, and a catch goes by time.
	}
	if others.uncounted > 0 && l.hold.Total() == 0 {
		l.hold.Extend(others.uncounted)
	}
	if quorum && l.hold.Total() == 0 && others.isNone() {
		if err := l.confirmEmpty(ctx, options); err != nil {
			_ = l.hold.Release() // It has taken nothing.
			return err
		}
	}
	l.Elsewhere, l.Delayed = others.held+others.delayed, others.delayed
	l.deadConsumers = h.countDeadConsumers(ctx, f, others)
	l.Warnings = f.warnings(others.held, f.Depth.Consumers-l.deadConsumers)
	if l.hold.Held() > 0 {
		return l.keepProbed()
	}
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
	p := Conditions{Facts: l.facts, KnownCounts: l.before, Allow: l.allow}
	if l.catch != nil {
		p.Catch, ready = l.catch.For, max(ready, 1) // It takes what is yet to come.
	}
	p.DeliveryLimit, p.Depth.Ready = l.limit(), ready
	if p.DeliveryLimit.IsKnown() && ready > 0 && !l.allow.Has(hazard.DropSpent) {
		if !l.allow.Has(hazard.SpendDelivery) {
			p.Feeder = l.holder.feeder(ctx, p.Facts)
		}
		p.NoRenewal, p.Cure = l.whyNoRenewal(ctx, p.Facts), l.cure(ctx)
		p.Alarm = errors.Is(p.NoRenewal, broker.ErrBlocked)
		if errors.Is(p.NoRenewal, broker.ErrLost) {
			return p.NoRenewal
		}
	}
	p.Live = ready > 0 && !l.shared && !l.allow.Has(hazard.LiveQueue) && l.holder.isLive(ctx, l.facts)
	err := Admit(p)
	if refusal, ok := errors.AsType[*hazard.Refusal](err); ok && refusal.Hazard == hazard.LiveQueue && l.holder.agrees(ctx, l.facts.Name, refusal) {
		l.allow = l.allow.With(hazard.LiveQueue)
		p.Allow = l.allow
		err = Admit(p)
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if ready > 0 {
		l.admitted = time.Now()
	}
	return nil
}

// cure is the command that lifts the queue's delivery limit, or zero if this login could not run it.
func (l *Lease) cure(ctx context.Context) remedy.Remedy {
	if l.facts.Assumed != "" {
		return remedy.Remedy{}
	}
	if may, err := l.holder.Vhost.MaySetPolicies(ctx); err == nil && !may {
		return remedy.Remedy{}
	}
	return remedy.Protect(l.holder.NamedVhost, l.facts.Name)
}

// whyNoRenewal says why a renewal could not be published or journalled now.
func (l *Lease) whyNoRenewal(ctx context.Context, f Facts) error {
	if err := overLength(f); err != nil {
		return err
	}
	if err := l.holder.Vhost.CheckWrite(ctx); err != nil {
		return err
	}
	return l.holder.Journals.Writable()
}
