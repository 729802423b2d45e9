// Package topology works out, from the management API, what a vhost's queues will do with a
// message and where its exchanges will send one.
package topology

import (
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
	client *management.Client
	// version is what the broker says over AMQP, or "" if the API is to be asked.
	version   string
	policies  lazy[*policies]
	names     lazy[map[string]bool]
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

// New returns a map without contacting the broker.
func New(c *management.Client) *Map { return &Map{client: c} }

// OfVersion is New for a broker whose version is known.
func OfVersion(c *management.Client, version string) *Map { return &Map{client: c, version: version} }

// Without statistics the API asks the queues themselves, so what it says of settings is current.
func live() url.Values {
	return url.Values{"disable_stats": {"true"}, "enable_queue_totals": {"true"}, "columns": {reportedColumns}}
}

func definitions(columns string) url.Values {
	return url.Values{"disable_stats": {"true"}, "columns": {columns}}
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
		group.Go(func() error { return m.client.Get(ctx, &current, live(), "queues", m.client.Vhost(), name) })
		group.Go(func() error {
			return m.client.Get(ctx, &statistics, url.Values{"columns": {reportedColumns + ",message_stats"}}, "queues", m.client.Vhost(), name)
		})
		group.Go(func() (err error) {
			p, err = m.allPolicies(ctx)
			return err
		})
		if err := group.Wait(); err != nil {
			return Queue{}, err
		}
		return current.with(statistics).queue(p), nil
	})
}

func (m *Map) allPolicies(ctx context.Context) (*policies, error) {
	return m.policies.get(func() (*policies, error) {
		p, err := fetchPolicies(ctx, m.client)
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
	return names[name], err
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

func (m *Map) queueNames(ctx context.Context) (map[string]bool, error) {
	return m.names.get(func() (map[string]bool, error) {
		var queues []reported
		err := m.client.Get(ctx, &queues, definitions("name"), "queues", m.client.Vhost())
		return nameSet(queues), err
	})
}

func nameSet(queues []reported) map[string]bool {
	names := make(map[string]bool, len(queues))
	for _, q := range queues {
		names[q.Name] = true
	}
	return names
}

// Counts returns the freshest figures that the API has; ok is false if it has none. A classic
// queue's are current. A quorum queue's are up to five seconds old, and zero until then.
func Counts(ctx context.Context, c *management.Client, queue string) (ready, unacked int, ok bool, err error) {
	var r reported
	if err := c.Get(ctx, &r, live(), "queues", c.Vhost(), queue); err != nil || r.Ready == nil {
		return 0, 0, false, err
	}
	return *r.Ready, r.Unacked, true, nil
}

// IsDown tells whether a quorum queue is without a leader at this moment.
func IsDown(ctx context.Context, c *management.Client, queue string) Fact[bool] {
	var r reported
	if c.Get(ctx, &r, url.Values{"columns": {healthColumns}}, "queues", c.Vhost(), queue) != nil {
		return Fact[bool]{}
	}
	return Known(r.isDown())
}

// Delayed returns how many messages a quorum queue keeps back for a later retry, as of its last report.
func Delayed(ctx context.Context, c *management.Client, queue string) (int, error) {
	var r reported
	err := c.Get(ctx, &r, url.Values{"columns": {"messages_delayed"}}, "queues", c.Vhost(), queue)
	return r.Delayed, err
}

// Bytes returns the size of the bodies in a queue that has so many messages ready. Only the statistics
// have it. They lag by seconds, and gather the size apart from the count, so it is believed only once
// they have shown the count for a whole interval. If they do not catch up, the size is unknown.
func (m *Map) Bytes(ctx context.Context, queue string, messages int) (Fact[int64], error) {
	const interval = 5500 * time.Millisecond
	var caughtUp time.Time
	for start := time.Now(); !caughtUp.IsZero() || time.Since(start) < 2*interval; {
		var r reported
		if err := m.client.Get(ctx, &r, url.Values{"columns": {reportedColumns}}, "queues", m.client.Vhost(), queue); err != nil {
			return Fact[int64]{}, err
		}
		switch {
		case caughtUp.IsZero() && r.Ready != nil && *r.Ready >= messages:
			caughtUp = time.Now()
		case !caughtUp.IsZero() && time.Since(caughtUp) > interval:
			return Known(r.Bytes), nil
		}
		if err := wait.For(ctx, 250*time.Millisecond); err != nil {
			return Fact[int64]{}, err
		}
	}
	return Fact[int64]{}, nil
}
