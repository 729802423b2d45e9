package topology

import (
	"context"
	"errors"
	"slices"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/message"
)

// Route is where a publish would go.
type Route struct {
	// Queues is sorted.
	Queues []string
	// Missing is true if there is no such exchange.
	Missing bool
	// Alternate names the alternate exchange through which queues were reached, if any.
	Alternate string
	// Unknown is true if an exchange on the way is of a plugin's type, so Queues may be short.
	Unknown bool
}

// Route works out where the broker would send a message. The keys are its routing key and any CC
// and BCC keys. Only the first call for an exchange makes requests.
func (m *Map) Route(ctx context.Context, exchange string, keys []string, headers message.Table) (Route, error) {
	return m.walk(ctx, exchange, keys, func(x *exchangeRules) ([]Binding, bool) { return x.match(keys, headers) })
}

// walk follows the bindings that match chooses, from one exchange on to the queues.
func (m *Map) walk(ctx context.Context, start string, keys []string, match func(*exchangeRules) (_ []Binding, known bool)) (Route, error) {
	type step struct{ exchange, alternate string }
	var route Route
	steps, seen := []step{{exchange: start}}, map[string]bool{start: true}
	visit := func(next step) {
		if !seen[next.exchange] {
			steps, seen[next.exchange] = append(steps, next), true
		}
	}
	for ; len(steps) > 0; steps = steps[1:] {
		at := steps[0]
		x, err := m.exchange(ctx, at.exchange, keys)
		if errors.Is(err, management.ErrNotFound) && at.exchange != "" {
			route.Missing = at.exchange == start
			continue
		} else if err != nil {
			return Route{}, err
		}
		matched, known := match(x)
		route.Unknown = route.Unknown || !known
		if known && len(matched) == 0 && x.hasAlternate {
			visit(step{x.alternate, x.alternate})
		}
		for _, b := range matched {
			if b.DestinationType == "exchange" {
				visit(step{b.Destination, at.alternate})
				continue
			}
			route.Queues = append(route.Queues, b.Destination)
			if at.alternate != "" {
				route.Alternate = at.alternate
			}
		}
	}
	slices.Sort(route.Queues)
	route.Queues = slices.Compact(route.Queues)
	return route, nil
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
		var (
			declared declaredExchange
			bindings []Binding
		)
		if err := m.client.Get(ctx, &declared, definitions(exchangeColumns), "exchanges", m.client.Vhost(), name); err != nil {
			return nil, err
		}
		if err := m.client.Get(ctx, &bindings, nil, "exchanges", m.client.Vhost(), name, "bindings", "source"); err != nil {
			return nil, err
		}
		p, err := m.allPolicies(ctx)
		if err != nil {
			return nil, err
		}
		return declared.rules(bindings, p), nil
	})
}
