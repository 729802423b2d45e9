package views

import (
	"context"
	"errors"
	"slices"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/ui"
)

// protectAction lifts a queue's delivery limit. The queue is "" where the screen shows no limit.
// then, if not nil, follows a success.
func (p *page) protectAction(queue string, then func()) ui.Action {
	if queue == "" {
		return p.protectAllAction(nil, then)
	}
	return p.protectAllAction([]app.Place{{Vhost: p.app.Settings.Vhost, Queue: queue}}, then)
}

// protectAllAction asks once for all the queues. then follows if any of them was protected.
func (p *page) protectAllAction(queues []app.Place, then func()) ui.Action {
	action := ui.Action{Keys: "U", Hint: "protect", Help: "Protect the queue: lift its delivery limit", Run: func() { p.offerProtection(queues, then) }}
	if !p.mayProtect() {
		action.Hint = "" // The key still works, and says what it takes.
	}
	return action.Unless(len(queues) == 0, "this screen shows no delivery limit")
}

// mayProtect reports whether U is worth offering.
func (p *page) mayProtect() bool { return p.session.link != nil && !p.session.link.cannotProtect }

// protectHint follows the number of looks that are left.
func (p *page) protectHint() string {
	if !p.mayProtect() {
		return ""
	}
	return ": U protects"
}

// limitBehind returns the queue whose delivery limit is behind an error, or "".
func limitBehind(err error) string {
	if refusal, ok := errors.AsType[*hold.LimitError](err); ok {
		return refusal.Queue
	}
	if ended, ok := errors.AsType[*run.Incomplete](err); ok && ended.Next == run.ProtectAndResume {
		return ended.Source
	}
	return ""
}

// curableLimit is limitBehind, but "" if this login is known to be unable to lift the limit.
func curableLimit(err error) string {
	if refusal, ok := errors.AsType[*hold.LimitError](err); ok && refusal.Cure.IsZero() {
		return ""
	}
	return limitBehind(err)
}

func (p *page) offerProtection(queues []app.Place, then func()) {
	queues = slices.SortedFunc(slices.Values(queues), app.Place.Compare)
	p.offer("Protect", func(ctx context.Context, _ hazard.Set) (app.Change, error) {
		return p.app.PlanProtection(ctx, queues, nil), nil
	}, then)
}
