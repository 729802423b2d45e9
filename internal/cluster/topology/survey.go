package topology

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// Inventory is every queue of a vhost at one moment.
type Inventory struct {
	// Queues are deepest first.
	Queues []Entry
	// Map already knows every exchange and the name of every queue, so its routes cost no request.
	Map *Map
	// Policies and OperatorPolicies are highest priority first.
	Policies, OperatorPolicies []Policy
}

// Entry is a queue and its place among the others.
type Entry struct {
	Queue
	Role convention.Role
	// namedAfter is the work queue that its name gives, which need not exist.
	namedAfter string
	// hasHelpers means that a dead-letter or retry queue is named after it.
	hasHelpers bool
	// LiveGuard is what a set of queues applies to it. It is nil if all that the queue holds has failed.
	LiveGuard *convention.LiveGuard
	// FedBy lists, in order, the queues that dead-letter into this one, and the work queue that it
	// is named after.
	FedBy []string
	// DeadLettersTo is where its dead letters can go, if it has a dead-letter exchange. Without a
	// dead-letter routing key it is judged from the keys that the queue is bound with.
	DeadLettersTo Route
	// Bindings lead to the queue. The default exchange's is left out.
	Bindings []Binding
}

// Survey reads the whole vhost. Past one page of queues it asks nothing of the queues themselves,
// and so has only the statistics, which lag by seconds.
func (n Naming) Survey(ctx context.Context, c Cluster) (*Inventory, error) {
	return n.survey(ctx, c, fetchRest)
}

// SurveyOnce is Survey for a caller that is about to read the queues. Past one page it asks the queues themselves,
// which is quicker, and may then lack their consumers and sizes. That wakes each of them, so
// it is not for polling.
func (n Naming) SurveyOnce(ctx context.Context, c Cluster) (*Inventory, error) {
	return n.survey(ctx, c, askQueues)
}

func (n Naming) survey(ctx context.Context, c Cluster, rest restFetcher) (*Inventory, error) {
	var (
		m         = c.Map("")
		reports   []reported
		exchanges []declaredExchange
		bindings  []Binding
		p         *policies
	)
	group, fetch := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		reports, err = fetchQueues(fetch, c, rest)
		return err
	})
	group.Go(func() (err error) {
		p, err = m.allPolicies(fetch)
		return err
	})
	group.Go(func() error { return c.get(fetch, &exchanges, definitions(exchangeColumns), "exchanges") })
	group.Go(func() error {
		return c.get(fetch, &bindings, definitions("source,destination,destination_type,routing_key,arguments"), "bindings")
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}

	reports = slices.DeleteFunc(reports, func(r reported) bool { return isTap(r.Name) || strings.HasPrefix(r.Name, broker.LockPrefix) })
	bySource, byQueue := map[string][]Binding{}, map[string][]Binding{}
	for _, b := range withoutTaps(bindings) {
		bySource[b.Source] = append(bySource[b.Source], b)
		if b.DestinationType == "queue" && b.Source != "" {
			byQueue[b.Destination] = append(byQueue[b.Destination], b)
		}
	}
	m.names.set(typesOf(reports))
	m.surveyed = make(map[string]*exchangeRules, len(exchanges))
	for _, x := range exchanges {
		m.surveyed[x.Name] = x.rules(bySource[x.Name], p)
	}

	e := &Inventory{Map: m, Queues: make([]Entry, len(reports)), Policies: p.user, OperatorPolicies: p.operator}
	for i, r := range reports {
		q := r.queue(p)
		var err error
		e.Queues[i].Queue, e.Queues[i].Bindings = q, byQueue[q.Name]
		if e.Queues[i].DeadLettersTo, err = m.deadLetterRoute(ctx, q, byQueue[q.Name]); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(e.Queues, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(b.Depth(), a.Depth()), cmp.Compare(a.Name, b.Name))
	})
	e.assignRoles(n)
	return e, nil
}

// Feeders lists the work queues whose dead letters can end in a queue. The first call surveys the
// vhost. The list is only ever a suggestion, so it is empty if the survey fails.
func (m *Map) Feeders(ctx context.Context, queue string) []string {
	if queue == "" {
		return nil
	}
	feeders, _ := m.feeders.at(queue).get(func() ([]string, error) {
		inventory, _ := m.inventory.get(func() (*Inventory, error) {
			inventory, _ := Naming{}.Survey(ctx, m.Cluster)
			return inventory, nil
		})
		return inventory.Feeders(queue), nil
	})
	return feeders
}

// Feeders goes by dead-letter routes alone, and not by names. The Inventory may be nil.
func (e *Inventory) Feeders(queue string) (work []string) {
	if e == nil {
		return nil
	}
	for trail, i := []string{queue}, 0; i < len(trail); i++ {
		for j := range e.Queues {
			switch q := &e.Queues[j]; {
			case !slices.Contains(q.DeadLettersTo.Queues, trail[i]) || slices.Contains(trail, q.Name):
			case q.Role == convention.Work:
				work = append(work, q.Name)
			default:
				trail = append(trail, q.Name)
			}
		}
	}
	return sortedSet(work)
}

// HasExchange reports whether an exchange exists.
func (e *Inventory) HasExchange(name string) bool { return e.Map.surveyed[name] != nil }

// IfDeclared returns the settings that the policies would give a new classic queue.
func (e *Inventory) IfDeclared(name string) Queue {
	return reported{Name: name, Type: Classic, Durable: true}.queue(&policies{user: e.Policies, operator: e.OperatorPolicies})
}

// UnroutedKeys lists the keys that q is bound with, and that would take a dead letter to no queue.
func (e *Inventory) UnroutedKeys(ctx context.Context, q *Entry) (keys []string, _ error) {
	if q.DeadLetterKey != "" {
		return nil, nil
	}
	for _, b := range q.Bindings {
		x := e.Map.surveyed[b.Source]
		if x == nil || b.Key == "" || x.kind != "direct" && (x.kind != "topic" || strings.ContainsAny(b.Key, "*#")) {
			continue
		}
		keyed := q.Queue
		keyed.DeadLetterKey = b.Key
		route, err := e.Map.deadLetterRoute(ctx, keyed, nil)
		if err != nil {
			return nil, err
		}
		if route.Lost() {
			keys = append(keys, b.Key)
		}
	}
	return sortedSet(keys), nil
}

// deadLetterRoute works out where a queue's dead letters go, given its own bindings.
func (m *Map) deadLetterRoute(ctx context.Context, q Queue, bindings []Binding) (Route, error) {
	if !q.DeadLetters {
		return Route{}, nil
	}
	keys := []string{cmp.Or(q.DeadLetterKey, q.Name)}
	var open [][]string // Patterns of the keys that the queue's bindings leave open.
	if q.DeadLetterKey == "" {
		for _, b := range bindings {
			switch x := m.surveyed[b.Source]; {
			case x == nil || x.kind != "direct" && x.kind != "topic":
				open = append(open, []string{"#"})
			case x.kind == "topic" && strings.ContainsAny(b.Key, "*#"):
				keys = append(keys, b.Key)
				open = append(open, topicWords(b.Key))
			default:
				keys = append(keys, b.Key)
			}
		}
	}
	route, err := m.walk(ctx, q.DeadLetterExchange, keys, func(x *exchangeRules) []Binding {
		if x.kind == "headers" {
			return x.bindings
		}
		matched := x.match(keys, nil)
		if len(matched) > 0 || len(open) == 0 {
			return matched
		}
		for _, b := range x.bindings {
			words := topicWords(b.Key)
			if slices.ContainsFunc(open, func(p []string) bool { return topicMatches(p, words) || topicMatches(words, p) }) {
				matched = append(matched, b)
			}
		}
		return matched
	})
	route.Queues = route.Candidates() // No one message is in question, so every chance counts.
	return route, err
}
