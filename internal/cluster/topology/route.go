package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/message"
)

// Route is where a publish would go.
type Route struct {
	// Queues certainly get the message. They are sorted, as are the other lists.
	Queues []string
	// OneOf are the queues among which an exchange chooses, by a hash or by chance. At least one of
	// them gets the message.
	OneOf []string
	// Perhaps are the queues that lie behind an exchange whose rules are unknown.
	Perhaps []string
	// Missing is true if there is no such exchange.
	Missing bool
	// Alternate names the alternate exchange through which queues were reached, if any.
	Alternate string
	// Unknown is true if the rules of an exchange on the way are unknown, and Why then says which
	// and why. The message may reach more queues than are listed.
	Unknown bool
	Why     string
	// ByHeaders is true if a message with the same keys and other headers might go elsewhere.
	ByHeaders bool
	// Delays is true if the way leads through a delayed-message exchange.
	Delays bool
}

// Arrives reports whether the message certainly reaches a queue.
func (r Route) Arrives() bool { return len(r.Queues)+len(r.OneOf) > 0 }

// Lost reports whether the message certainly reaches no queue. An unknown route may be neither
// this nor one that Arrives.
func (r Route) Lost() bool { return !r.Arrives() && !r.Unknown }

// Candidates lists, in order, every queue that is known to get the message or to have a chance of it.
func (r Route) Candidates() []string { return sortedSet(slices.Concat(r.Queues, r.OneOf, r.Perhaps)) }

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// Route works out where the broker would send a message. The keys are its routing key and any CC
// and BCC keys. Only the first call for an exchange makes requests.
func (m *Map) Route(ctx context.Context, exchange string, keys []string, headers message.Table) (Route, error) {
	return m.walk(ctx, exchange, keys, func(x *exchangeRules) []Binding { return x.match(keys, headers) })
}

// hop is an exchange on a message's way.
type hop struct {
	exchange string
	// alternate is the alternate exchange that was taken to get here, if any.
	alternate string
	// unsure means that the way here led through an exchange whose rules are unknown.
	unsure bool
}

// walk follows the bindings that match chooses, from one exchange on to the queues.
func (m *Map) walk(ctx context.Context, start string, keys []string, match func(*exchangeRules) []Binding) (Route, error) {
	var route Route
	hops := []hop{{exchange: start}}
	for i := 0; i < len(hops); i++ {
		x, err := m.exchange(ctx, hops[i].exchange, keys)
		if errors.Is(err, management.ErrNotFound) && hops[i].exchange != "" {
			route.Missing = route.Missing || i == 0
			continue
		} else if err != nil {
			return Route{}, err
		}
		for _, next := range route.pass(hops[i], x, match) {
			// Exchanges can be bound in a circle, and the broker too visits each only once.
			seen := func(h hop) bool { return h.exchange == next.exchange && (!h.unsure || next.unsure) }
			if !slices.ContainsFunc(hops, seen) {
				hops = append(hops, next)
			}
		}
	}
	route.Queues = sortedSet(route.Queues)
	route.OneOf = sortedSet(route.OneOf)
	route.Perhaps = sortedSet(route.Perhaps)
	return route, nil
}

// pass takes the message through one exchange. It adds the queues that are bound there, and returns
// the exchanges that come next.
func (r *Route) pass(at hop, x *exchangeRules, match func(*exchangeRules) []Binding) (next []hop) {
	r.ByHeaders = r.ByHeaders || x.kind == "headers"
	r.Delays = r.Delays || x.delays
	var taken []Binding
	reached := &r.Queues
	switch {
	case x.unknown != "":
		taken, at.unsure = x.bindings, true
		r.Unknown, r.Why = true, cmp.Or(r.Why, x.unknown)
	case x.choosesOne():
		taken, reached = x.bindings, &r.OneOf
	default:
		taken = match(x)
	}
	if at.unsure {
		reached = &r.Perhaps
	}
	if x.hasAlternate && (len(taken) == 0 || x.unknown != "") {
		next = append(next, hop{x.alternate, x.alternate, at.unsure})
	}
	for _, b := range taken {
		if b.leadsToExchange() {
			next = append(next, hop{b.Destination, at.alternate, at.unsure})
			continue
		}
		*reached = append(*reached, b.Destination)
		if at.alternate != "" && !at.unsure {
			r.Alternate = at.alternate
		}
	}
	return next
}

// exchange returns an exchange's rules. The default exchange's are made up for the keys in hand.
func (m *Map) exchange(ctx context.Context, name string, keys []string) (*exchangeRules, error) {
	if name == "" {
		x := &exchangeRules{kind: "fanout"}
		for _, key := range keys {
			exists, err := m.HasQueue(ctx, key)
			if err != nil {
				return nil, err
			}
			if exists {
				x.bindings = append(x.bindings, Binding{Destination: key})
			}
		}
		return x, nil
	}
	if m.surveyed != nil {
		if x := m.surveyed[name]; x != nil {
			return x, nil
		}
		return nil, management.ErrNotFound
	}
	return m.exchanges.at(name).get(func() (*exchangeRules, error) {
		x, err := m.fetchExchange(ctx, name)
		// A refusal, or a proxy that lacks the endpoint, says nothing of what the exchange does.
		if refusal, ok := errors.AsType[*management.StatusError](err); ok && !refusal.Is(management.ErrNotFound) {
			return &exchangeRules{unknown: fmt.Sprintf("the management API answered %d when asked about exchange %q", refusal.Status, name)}, nil
		}
		return x, err
	})
}

func (m *Map) fetchExchange(ctx context.Context, name string) (*exchangeRules, error) {
	var declared declaredExchange
	var declaredErr error
	var asking sync.WaitGroup
	asking.Go(func() { declaredErr = m.get(ctx, &declared, definitions(exchangeColumns), "exchanges", name) })
	bindings, err := m.BindingsFrom(ctx, name)
	asking.Wait()
	if err := cmp.Or(declaredErr, err); err != nil {
		return nil, err
	}
	p, err := m.allPolicies(ctx)
	if err != nil {
		return nil, err
	}
	return declared.rules(bindings, p), nil
}
