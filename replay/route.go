package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/format/payload/jms"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// cacheSize bounds the router's memory where every message has a routing key of its own.
const cacheSize = 4096

// Site is the vhost that messages are sent into.
type Site struct {
	Broker *broker.Client
	// Topology is nil without the management API. Fewer checks can then be made.
	Topology *topology.Map
	// User is the login that publishes.
	User string
	// Source is the queue being read, if it is in this vhost.
	Source string
	// WillDeclare is a queue to be taken as existing, since the run creates it first.
	WillDeclare string
	// Rooms, if set, has what other plans or runs are going to send here.
	Rooms *Rooms
	// Patience is how long a run waits for a target that makes no room.
	Patience time.Duration
}

// route is one way of sending a message, and what is known about it beforehand.
type route struct {
	exchange, key string
	// bcc is the queue that a BCC header carries it to, if any.
	bcc string
	// cc is a further key, which reaches no queue and is only for a dead-letter exchange.
	cc string
	// isToQueue means that it is meant for one queue, whichever exchange it goes through.
	isToQueue bool
	// label names the target for people.
	label string
	// queues are those that it reaches, and failures those that it would reach by failing again.
	queues   []*queue
	failures []string
	warnings []remedy.Sentence
	// unconsumed names the target, if it is a queue that has no consumers.
	unconsumed string
	// alsoIn are the queues that have a copy of the message, as its first failure reached them too.
	alsoIn []string
	// spills are those of the failures that push out their oldest message when they are full.
	spills []*queue
	// meters are those of the queues and the spills that have one.
	meters []*meter
	// delays says whether the route leads through a delayed-message exchange.
	delays topology.Fact[bool]
	// problem, if set, is why no message can go this way, and hazards are why none goes unless they are allowed.
	problem *Obstacle
	hazards []*hazard.Refusal
}

// copy returns a route that can be added to while rt is shared.
func (rt *route) copy() *route {
	c := *rt
	c.failures, c.warnings, c.hazards = slices.Clip(c.failures), slices.Clip(c.warnings), slices.Clip(c.hazards)
	c.spills, c.meters = slices.Clip(c.spills), slices.Clip(c.meters)
	return &c
}

func (rt *route) warn(format string, args ...any) {
	rt.warnings = append(rt.warnings, remedy.Say(format, args...))
}

// risks adds a hazard, unless the route has one of that name.
func (rt *route) risks(name hazard.Name, format string, args ...any) {
	if !slices.ContainsFunc(rt.hazards, func(r *hazard.Refusal) bool { return r.Hazard == name }) {
		rt.hazards = append(rt.hazards, hazard.Refuse(name, format, args...))
	}
}

func (rt *route) reaches(q *queue) {
	rt.queues = append(rt.queues, q)
	rt.warnings = append(rt.warnings, q.warnings...)
	if q.meter != nil {
		rt.meters = append(rt.meters, q.meter)
	}
}

// keys are those that the broker routes the message on.
func (rt *route) keys() []string {
	if further := cmp.Or(rt.bcc, rt.cc); further != "" {
		return []string{rt.key, further}
	}
	return []string{rt.key}
}

// router finds each message's route, and asks the broker about each target only once.
type router struct {
	Site
	target    Target
	redirects map[string]string
	jms       *jms.Destination
	allowed   hazard.Set
	// canary is as in Orders.
	canary bool
	// isWork is as in gauge, and declaredType is that of the queue that the run will declare.
	isWork       bool
	declaredType string

	known  map[string]*queue
	routes map[routeKey]*route
	// judged has routes with the verdict on a second failure, where that holds for any headers.
	judged map[judgedKey]*route
	names  int
	// native has the routes over AMQP 1.0, and writable says of each exchange whether this login may use it for them.
	native   map[nativeKey]*route
	writable map[string]bool
	// version is the broker's, once it has been asked for.
	version string
}

type routeKey struct {
	exchange, queue, key string
	hasKey               bool
}

func newRouter(site Site, target Target) (r *router, err error) {
	r = &router{Site: site, target: target, known: map[string]*queue{}, routes: map[routeKey]*route{}, judged: map[judgedKey]*route{}}
	r.native, r.writable = map[nativeKey]*route{}, map[string]bool{}
	if r.redirects, r.jms, err = target.parse(); err != nil {
		return nil, err
	}
	if d := r.jms; d != nil && d.Exchange == "" {
		r.target.Queue = d.RoutingKey
	} else if d != nil {
		r.target.Exchange, r.target.RoutingKey = d.Exchange, &d.RoutingKey
	}
	return r, nil
}

// replayRoute returns the route by which out is to replay a message. An error is the broker's;
// a message that cannot go gets a route with a problem.
func (r *router) replayRoute(ctx context.Context, l *letter.Letter, out *message.Message) (*route, error) {
	origin := l.Failure().Origin
	if !origin.HasRoute && l.Failure().Convention == "" {
		// It has not failed, so the way that it came is its own.
		origin.Exchange, origin.RoutingKey, origin.HasRoute = l.Exchange, l.RoutingKey, true
	}
	if r.jms != nil && r.target.Queue != "" {
		origin = convention.Origin{} // A JMS queue is addressed by its name alone.
	}
	rt, err := r.toTarget(ctx, l, origin, out.Headers)
	if err != nil || rt.problem != nil {
		return rt, err
	}
	first := firstFailureOf(l.Content(), origin)
	if out.Native != nil && rt.exchange == "" {
		if rt, err = r.nativeRoute(ctx, rt, first, out.Headers); err != nil {
			return nil, err
		}
	}
	return r.withSecondFailure(ctx, rt, first, out.Headers)
}

func (r *router) toTarget(ctx context.Context, l *letter.Letter, origin convention.Origin, headers message.Table) (*route, error) {
	switch t := r.target; {
	case t.Exchange != "" && t.RoutingKey != nil:
		return r.toExchange(ctx, t.Exchange, *t.RoutingKey, headers)
	case t.Exchange != "" && !origin.HasRoute:
		return &route{problem: obstacle("their routing key is not recorded: give one with %s", remedy.RoutingKey)}, nil
	case t.Exchange != "":
		return r.toExchange(ctx, t.Exchange, origin.RoutingKey, headers)
	case t.ViaExchange && !origin.HasRoute:
		return &route{problem: obstacle("their original exchange is not recorded: %s, or %s", remedy.LeaveOut(remedy.ViaExchange), remedy.Use(remedy.ToExchange))}, nil
	case t.ViaExchange && origin.Exchange == "":
		return r.toQueue(ctx, origin.RoutingKey, origin)
	case t.ViaExchange:
		return r.toExchange(ctx, origin.Exchange, origin.RoutingKey, headers)
	case t.Queue != "":
		return r.toQueue(ctx, t.Queue, origin)
	case origin.Queue == "":
		problem, err := r.noOrigin(ctx, l)
		return &route{problem: problem}, err
	case r.redirects[origin.Queue] != "":
		return r.toQueue(ctx, r.redirects[origin.Queue], origin)
	case r.isElsewhere(origin):
		return &route{problem: originElsewhere(origin)}, nil
	case origin.IsByName():
		if problem, err := r.doubtName(ctx, origin); problem != nil || err != nil {
			return &route{problem: problem}, err
		}
	}
	return r.toQueue(ctx, origin.Queue, origin)
}

// toQueue goes through the default exchange, with the original key and the queue as BCC. Only that
// queue gets the message, its consumer sees the key that it expects, and a second failure still
// finds the dead-letter queue.
func (r *router) toQueue(ctx context.Context, name string, origin convention.Origin) (*route, error) {
	id := routeKey{origin.Exchange, name, origin.RoutingKey, origin.HasRoute}
	if rt := r.routes[id]; rt != nil {
		return rt, nil
	}
	rt, err := r.direct(ctx, name)
	if err != nil {
		return nil, err
	}
	q := rt.queues[0]
	switch {
	case !q.exists && name == origin.Queue:
		rt.problem, err = r.originGone(ctx, origin)
	case rt.problem != nil:
	case name == r.Source:
		rt.problem = guard("the target %q is the queue that they are in: name another with %s", name, remedy.ToQueue)
	default:
		err = r.keepKey(ctx, rt, origin)
		if !q.consumed && q.Type != topology.Stream {
			rt.unconsumed = name
		}
	}
	if err != nil {
		return nil, err
	}
	if len(r.routes) == cacheSize {
		clear(r.routes)
	}
	r.routes[id] = rt
	return rt, nil
}

// direct is the route by a queue's name alone.
func (r *router) direct(ctx context.Context, name string) (*route, error) {
	q, err := r.queue(ctx, name)
	if err != nil {
		return nil, err
	}
	rt := &route{key: name, isToQueue: true, label: name, delays: topology.Known(false)}
	rt.reaches(q)
	switch {
	case convention.IsRung(name):
		rt.problem = guard("%q is a retry rung, which only its library may fill: name the work queue with %s", name, remedy.ToQueue)
	case !q.exists:
		rt.problem = obstacle("the target queue %q does not exist%s: check the name, or declare it first", name, q.didYouMean)
	}
	return rt, nil
}

// keepKey moves the queue's name to BCC, unless the original key would reach a queue by itself.
func (r *router) keepKey(ctx context.Context, rt *route, origin convention.Origin) error {
	key := origin.RoutingKey
	if !origin.HasRoute || key == rt.key || strings.HasPrefix(key, "amq.rabbitmq.reply-to") {
		return nil
	}
	taken, err := r.isQueue(ctx, key)
	if taken && key != r.Source && key != origin.Queue {
		rt.warn("a queue is named like the routing key %q, so the key becomes %q", key, rt.key)
	} else if !taken {
		rt.key, rt.bcc = key, rt.key
	}
	return err
}

// toExchange is not cached, as a headers exchange routes each message differently.
func (r *router) toExchange(ctx context.Context, exchange, key string, headers message.Table) (*route, error) {
	rt := &route{exchange: exchange, key: key, label: fmt.Sprintf("exchange %s, key %q", exchange, key)}
	var err error
	rt.problem, err = r.checkExchange(ctx, exchange)
	if rt.problem != nil || err != nil {
		return rt, err
	}
	if r.Topology == nil {
		rt.risks(hazard.UnknownRoute, "without the management API, the queues behind exchange %q are unknown, and may be full: "+
			"set %s, or name a queue with %s", exchange, remedy.ManagementURL, remedy.ToQueue)
		return rt, nil
	}
	reach, err := r.Topology.Route(ctx, exchange, []string{key}, headers)
	if err != nil {
		return nil, err
	}
	switch {
	case reach.Lost():
		rt.problem = obstacle("no queue is bound to exchange %q for key %q, so they would be unroutable: bind one, or change the target", exchange, key)
	case reach.Unknown:
		rt.risks(hazard.UnknownRoute, "it is unknown which queues they would reach: %s", reach.Why)
	case len(reach.OneOf) > 1:
		rt.warn("each message goes to only one of %s", list(reach.OneOf))
	}
	if reach.Delays || !reach.Unknown {
		rt.delays = topology.Known(reach.Delays)
	}
	if reach.Alternate != "" {
		rt.warn("no binding of exchange %q matches: they go to its alternate exchange %q", exchange, reach.Alternate)
	}
	for _, name := range reach.Candidates() {
		q, err := r.queue(ctx, name)
		if err != nil {
			return nil, err
		}
		rt.reaches(q)
		if name == r.Source || convention.IsRung(name) {
			rt.risks(hazard.Loop, "exchange %q leads to %q, which is their source or a retry rung", exchange, name)
		}
	}
	return rt, nil
}

// checkExchange asks first, since publishing to a missing exchange would close the channel.
func (r *router) checkExchange(ctx context.Context, exchange string) (*Obstacle, error) {
	id := routeKey{exchange: exchange}
	if r.routes[id] == nil {
		rt := &route{}
		if err := r.Broker.CheckExchange(ctx, exchange); errors.Is(err, broker.ErrNotFound) {
			rt.problem = obstacle("the exchange %q does not exist: check the name, or declare it first", exchange)
		} else if err != nil && !errors.Is(err, broker.ErrDenied) { // A login that may not ask learns it from its first publish.
			return nil, err
		}
		r.routes[id] = rt
	}
	return r.routes[id].problem, nil
}

func list(queues []string) string {
	if len(queues) == 0 {
		return "no queue"
	}
	return strings.Join(queues, ", ")
}
