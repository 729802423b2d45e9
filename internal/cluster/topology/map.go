// Package topology works out, from the management API, what a vhost's queues will do with a
// message and where its exchanges will send one.
package topology

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/text/suggest"
)

// Map is a view of one vhost that fetches each fact once, when first asked. Make a new one for
// each plan or run. It is safe for concurrent use.
type Map struct {
	Cluster
	// version is what the broker says over AMQP, or "" if the API is to be asked.
	version   string
	policies  lazy[*policies]
	names     lazy[map[string]string]
	queues    lazyMap[Queue]
	exchanges lazyMap[*exchangeRules]
	inventory lazy[*Inventory]
	feeders   lazyMap[[]string]
	// surveyed has every exchange, if a Survey made the map.
	surveyed map[string]*exchangeRules

	// current are the policies as UnderCurrentPolicies last read them.
	currentMu     wait.Mutex
	current       *policies
	policiesStale bool
}

// Without statistics the API asks the queues themselves, so what it says of settings is current.
func live() url.Values {
	return url.Values{"disable_stats": {"true"}, "enable_queue_totals": {"true"}, "columns": {reportedColumns}}
}

func definitions(names string) url.Values {
	return url.Values{"disable_stats": {"true"}, "columns": {names}}
}

// Queue returns a queue's effective settings, which are right even if it was declared or a policy
// was set a moment ago. For a missing queue the error matches management.ErrNotFound.
func (m *Map) Queue(ctx context.Context, name string) (Queue, error) {
	if name == "" { // The API would answer with every queue.
		return Queue{}, fmt.Errorf("a queue with an empty name: %w", management.ErrNotFound)
	}
	return m.queues.at(name).get(func() (Queue, error) {
		var (
			current, statistics reported
			p                   *policies
		)
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return m.get(ctx, &current, live(), "queues", name) })
		group.Go(func() error {
			return m.get(ctx, &statistics, columns(reportedColumns+",message_stats"), "queues", name)
		})
		group.Go(func() (err error) {
			p, err = m.allPolicies(ctx)
			return err
		})
		if err := group.Wait(); err != nil {
			return Queue{}, err
		}
		q := current.with(statistics).queue(p)
		q.Sized = *cmp.Or(statistics.Ready, new(0)) + statistics.Unacked
		return q, nil
	})
}

func (m *Map) allPolicies(ctx context.Context) (*policies, error) {
	return m.policies.get(func() (*policies, error) {
		p, err := fetchPolicies(ctx, m.Cluster)
		p.mayLimitByDefault = sync.OnceValue(func() bool { return m.mayLimitByDefault(ctx) })
		return p, err
	})
}

// CountsHeaders reports whether a queue's limit in bytes may cover more than the bodies.
func (m *Map) CountsHeaders(q Queue) bool {
	return q.Type != Classic && MayHave(m.version, HeadersCountAsSize)
}

// Policies returns the users' policies, highest priority first.
func (m *Map) Policies(ctx context.Context) ([]Policy, error) {
	p, err := m.allPolicies(ctx)
	return p.user, err
}

// HasQueue reports whether a queue exists. All calls together cost one request.
func (m *Map) HasQueue(ctx context.Context, name string) (bool, error) {
	names, err := m.queueNames(ctx)
	_, exists := names[name]
	return exists, err
}

// DidYouMean returns ` (did you mean "x"?)` if a queue is named nearly like a missing one, else "".
// The Map may be nil.
func (m *Map) DidYouMean(ctx context.Context, missing string) string {
	if m == nil {
		return ""
	}
	names, _ := m.queueNames(ctx) // The error at hand is the missing queue.
	if name, ok := suggest.Closest(missing, slices.Sorted(maps.Keys(names))); ok && name != missing {
		return fmt.Sprintf(" (did you mean %q?)", name)
	}
	return ""
}

func (m *Map) queueNames(ctx context.Context) (map[string]string, error) {
	return m.names.get(func() (map[string]string, error) { return m.QueueTypes(ctx) })
}

// Bytes returns the size of the bodies in a queue that has so many messages ready. Only the statistics
// have it. They lag by seconds, and gather the size apart from the count, so it is believed only once
// they have shown the count for a whole interval. If they do not catch up, the size is unknown.
func (m *Map) Bytes(ctx context.Context, queue string, messages int) (Fact[int64], error) {
	var caughtUp time.Time
	for start := time.Now(); !caughtUp.IsZero() || time.Since(start) < 2*ReportLag; {
		var r reported
		if err := m.get(ctx, &r, columns(reportedColumns), "queues", queue); err != nil {
			return Fact[int64]{}, err
		}
		switch {
		case caughtUp.IsZero() && r.Ready != nil && *r.Ready >= messages:
			caughtUp = time.Now()
		case !caughtUp.IsZero() && time.Since(caughtUp) > ReportLag:
			return Known(r.Bytes), nil
		}
		if err := wait.For(ctx, 250*time.Millisecond); err != nil {
			return Fact[int64]{}, err
		}
	}
	return Fact[int64]{}, nil
}
