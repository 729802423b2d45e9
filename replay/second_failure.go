package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/message"
)

// A replayed message is not quite the one that failed. It comes through the default exchange, has a
// BCC key, has lost its CC keys and its failure headers, and may have been edited. The dead-letter
// exchange can route on any of these. So before a replay, the way of a second failure is worked out
// and compared with that of the first.

// firstFailure is how a message failed before it was replayed.
type firstFailure struct {
	origin convention.Origin
	// death is the message as it came to its origin. Its Reason is empty unless the broker itself
	// dead-lettered it there: a framework sets a message aside by a way of its own.
	death topology.Death
	// foundIn is the queue that it is being taken from.
	foundIn string
}

func firstFailureOf(m *message.Message, origin convention.Origin) firstFailure {
	first := firstFailure{origin: origin, foundIn: m.Queue, death: topology.Death{
		Exchange: origin.Exchange, Keys: []string{origin.RoutingKey}, Headers: m.Headers,
		KeepsFirst: m.Headers.Text("x-first-death-queue") != origin.Queue,
	}}
	if !first.death.KeepsFirst {
		first.death.Reason = m.Headers.Text("x-first-death-reason") // For a message that has lost x-death.
	}
	for _, d := range m.Deaths() {
		if d.Queue == origin.Queue {
			first.death.Reason = d.Reason
			if len(d.RoutingKeys) > 1 && d.RoutingKeys[0] == origin.RoutingKey {
				first.death.Keys = d.RoutingKeys
			}
			break
		}
	}
	return first
}

// judgedKey is all that the verdict on a second failure depends on, apart from the headers.
type judgedKey struct {
	route                        *route
	queue, reason, keys, foundIn string
}

// withSecondFailure returns rt with the queues that a second failure would reach, and with a hazard
// or a warning if it would go astray. The replayed message will have these headers.
func (r *router) withSecondFailure(ctx context.Context, rt *route, first firstFailure, headers message.Table) (*route, error) {
	id := judgedKey{rt, first.origin.Queue, first.death.Reason, strings.Join(first.death.Keys, "\x00"), first.foundIn}
	if judged := r.judged[id]; judged != nil {
		return judged, nil
	}
	judged := rt.copy()
	var byHeaders bool
	judged.alsoIn, byHeaders = r.findCopies(ctx, first)
	reusable := rt.isToQueue && !byHeaders // A route to an exchange is made anew for each message.
	for _, q := range rt.queues {
		judged.failures = append(judged.failures, q.siblings...)
		if r.Topology == nil {
			judged.judgeBlindly(q.Name, first.origin)
			continue
		}
		forecasts, err := forecastFailures(ctx, r.Topology, q.Queue, rt, first, headers)
		if err != nil {
			return nil, err
		}
		for _, f := range forecasts {
			f.canary = r.canary
			judged.judge(f)
			if err := r.findSpills(ctx, judged, f.second.Candidates()); err != nil {
				return nil, err
			}
			reusable = reusable && !f.first.ByHeaders && !f.second.ByHeaders
		}
	}
	if reusable {
		if len(r.judged) == cacheSize {
			clear(r.judged)
		}
		r.judged[id] = judged
	}
	return judged, nil
}

// findSpills has a run watch each limited queue that its messages would reach by failing again. What they pushed
// out of it would be somebody else's dead letters, of which no journal has a copy. The source has room for
// all that is taken from it.
func (r *router) findSpills(ctx context.Context, rt *route, names []string) error {
	for _, name := range names {
		if name == r.Source || r.allowed.Has(hazard.FullTarget) {
			continue
		}
		if settings, err := r.Topology.Queue(ctx, name); err != nil || !settings.DropsHead() {
			continue // One that cannot be read has been deleted since its binding was, and loses nothing.
		}
		q, err := r.queue(ctx, name)
		if err != nil {
			return err
		}
		if q.meter != nil && !q.consumed && !slices.Contains(rt.spills, q) && !slices.Contains(rt.queues, q) {
			rt.spills, rt.meters = append(rt.spills, q), append(rt.meters, q.meter)
		}
	}
	return nil
}

// forecast compares two ways out of one queue, for one reason of death.
type forecast struct {
	queue   topology.Queue
	reason  string
	foundIn string
	// first is where the message goes as it first came, and second where it goes as it is replayed.
	// The first is zero unless compared.
	first, second topology.Route
	compared      bool
	// isOrigin means that the message failed in this queue, and diedHere that the broker
	// dead-lettered it from here. That proves that the first failure was not lost, whatever the
	// bindings are today.
	isOrigin, diedHere bool
	// likeliest marks the reason for which it died before, or else a rejection.
	likeliest bool
	// dependsOnVersion means that brokers differ on where the second failure goes.
	dependsOnVersion bool
	// canary means that the operator relies on seeing second failures.
	canary bool
}

// forecastFailures returns a forecast for each way in which the replayed message may die in q.
func forecastFailures(ctx context.Context, m *topology.Map, q topology.Queue, rt *route, first firstFailure, headers message.Table) ([]forecast, error) {
	isOrigin := q.Name == first.origin.Queue
	reasons := []string{message.Rejected}
	if !q.DeliveryLimit.IsAbsent() {
		reasons = append(reasons, message.DeliveryLimit)
	}
	if isOrigin && first.death.Reason != "" {
		reasons = slices.DeleteFunc(reasons, func(reason string) bool { return reason == first.death.Reason })
		reasons = slices.Insert(reasons, 0, first.death.Reason)
	}
	// An exchange's other queues get the message as they would any other. They are no replay's doing.
	compare := first.origin.HasRoute && (isOrigin || rt.isToQueue)

	var forecasts []forecast
	for i, reason := range reasons {
		f := forecast{
			queue: q, reason: reason, foundIn: first.foundIn, compared: compare,
			isOrigin: isOrigin, diedHere: isOrigin && reason == first.death.Reason, likeliest: i == 0,
		}
		before := first.death
		before.Reason = reason
		again := topology.Death{Reason: reason, Exchange: rt.exchange, Keys: rt.keys(), Headers: headers}
		var err error
		if f.compared {
			if f.first, err = m.DeadLetter(ctx, q, before); err != nil {
				return nil, err
			}
		}
		if f.second, err = m.DeadLetter(ctx, q, again); err != nil {
			return nil, err
		}
		if f.second.ByHeaders && headers.Has("x-first-death-queue") {
			// The replay keeps its death headers, which one broker will overwrite and another will not.
			other := f
			again.KeepsFirst = true
			if other.second, err = m.DeadLetter(ctx, q, again); err != nil {
				return nil, err
			}
			if !slices.Equal(other.second.Candidates(), f.second.Candidates()) {
				f.dependsOnVersion, other.dependsOnVersion = true, true
				forecasts = append(forecasts, other)
			}
		}
		forecasts = append(forecasts, f)
	}
	return forecasts, nil
}

// judge adds what a forecast means to the route.
func (rt *route) judge(f forecast) {
	rt.failures = append(rt.failures, f.second.Candidates()...)
	danger, warning := f.verdict()
	if danger != "" {
		rt.risks(hazard.SecondFailure, "%s", danger)
	}
	if warning != "" && !slices.Contains(remedy.Texts(rt.warnings), warning) {
		rt.warn("%s", warning)
	}
}

// verdict returns a danger where the replay would leave the message less safe than it was, or where
// that cannot be told, and a warning where the queue would lose any message in the same way.
func (f forecast) verdict() (danger, warning string) {
	q, before := f.queue, f.first.Candidates()
	if !q.DeadLetters {
		// That is how its owner has set it up, and the run's originals cover what it drops.
		if f.diedHere && f.canary {
			danger = fmt.Sprintf("queue %q no longer has a dead-letter exchange, so a canary cannot see a second failure there", q.Name)
		} else if f.diedHere {
			warning = fmt.Sprintf("queue %q no longer has a dead-letter exchange, so what its consumers reject is then only in this run's originals", q.Name)
		}
		return danger, warning
	}
	failure := fmt.Sprintf("failure in %q", q.Name)
	if f.second.ByHeaders {
		failure += " (" + f.reason + ")"
	}
	if f.dependsOnVersion {
		failure += ", on some versions of RabbitMQ,"
	}
	extra := slices.DeleteFunc(slices.Concat(f.second.Queues, f.second.OneOf), func(name string) bool { return slices.Contains(before, name) })
	switch {
	case f.second.Lost() && len(before) > 0 && !f.isOrigin:
		danger = fmt.Sprintf("a %s would reach no queue and be lost, though by their first route it would reach %s", failure, list(before))
	case f.second.Lost() && len(before) > 0:
		danger = fmt.Sprintf("a second %s would reach no queue and be lost, where before it reached %s", failure, list(before))
		if f.second.ByHeaders {
			danger += ". The dead-letter route goes by headers, and a replay changes those and x-first-death-exchange"
		}
	case f.second.Lost() && f.diedHere:
		danger = fmt.Sprintf("a second %s would reach no queue and be lost: its dead-letter exchange %q has no binding for them", failure, q.DeadLetterExchange)
	case f.second.Lost() && f.likeliest:
		warning = fmt.Sprintf("a %s would be lost: its dead-letter exchange %q leads to no queue", failure, q.DeadLetterExchange)
	case f.second.Lost():
	case !f.second.Arrives():
		danger = fmt.Sprintf("it is unknown where a second %s would go, as %s", failure, f.second.Why)
	case f.isOrigin && slices.Contains(before, f.foundIn) && !slices.Contains(f.second.Candidates(), f.foundIn):
		danger = fmt.Sprintf("a second %s would reach %s, and not %s as the first did", failure, list(f.second.Candidates()), f.foundIn)
	case len(extra) > 0 && f.compared && (f.isOrigin || len(before) > 0):
		danger = fmt.Sprintf("a second %s would also reach %s, which the first did not", failure, list(extra))
	}
	return danger, warning
}

// judgeBlindly is for a route whose queue's dead-letter exchange is unknown. The operator has chosen
// to go without the management API, and is told what that leaves unchecked. But a dead letter is
// usually routed on its own key, so a replay that has to change the key does not go unasked.
func (rt *route) judgeBlindly(queue string, origin convention.Origin) {
	rt.warn("without the management API, the limits of %q and where a second failure would go are unchecked, so at most %d wait for its consumers", queue, shortLine)
	if queue == origin.Queue && origin.HasRoute && !slices.Contains(rt.keys(), origin.RoutingKey) {
		rt.risks(hazard.SecondFailure, "their routing key %q cannot be kept, and without the management API it is unknown where a second failure in %q would then go",
			origin.RoutingKey, queue)
	}
}
