package topology

import (
	"context"
	"encoding/json"
	"net/url"
	"time"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

const (
	deliveryLimitKey = "delivery-limit"
	// defaultDeliveryLimit is what a broker that limits by default gives a quorum queue.
	defaultDeliveryLimit = 20
)

// DeliveryLimit reads a queue's limit afresh, in one request where the broker reports it.
func (m *Map) DeliveryLimit(ctx context.Context, name string) (Fact[int], error) {
	var current reported
	if err := m.get(ctx, &current, live(), "queues", name); err != nil {
		return Fact[int]{}, err
	}
	if limit := reportedLimit(current.DeliveryLimit); !limit.IsUnknown() {
		return limit, nil
	}
	q, err := m.Queue(ctx, name)
	return q.DeliveryLimit, err
}

// LimitLag is how long a quorum queue's report can take to show a new limit. The queue reports every five
// seconds, and the statistics may take as long again.
const LimitLag = 12 * time.Second

// Stricter reports whether limit a lets a message be returned fewer times than b does.
func Stricter(a, b Fact[int]) bool {
	lower, limited := a.Get()
	higher, bounded := b.Get()
	return limited && (b.IsAbsent() || bounded && lower < higher)
}

// Enforced returns the queue with the delivery limit that it really applies.
//
// The limit that the API states is worked out from the policies. The queue learns of a policy only at the
// moment when that is set, and one that has no leader then goes on with its old limit for good. Its own report
// shows that, but also lags. So if the report has a stricter limit, this waits for the next ones.
func (m *Map) Enforced(ctx context.Context, q Queue) (Queue, error) {
	for start := time.Now(); Stricter(q.ReportedLimit, q.DeliveryLimit); {
		if q.Down || time.Since(start) > LimitLag {
			q.DeliveryLimit = q.ReportedLimit
			break
		}
		if err := wait.For(ctx, 200*time.Millisecond); err != nil {
			return q, err
		}
		var statistics reported
		if err := m.get(ctx, &statistics, columns("delivery_limit"), "queues", q.Name); err != nil {
			return q, err
		}
		q.ReportedLimit = reportedLimit(statistics.DeliveryLimit)
	}
	return q, nil
}

// reportedLimit reads the broker's own statement. Its word for no limit is "unlimited" in the
// statistics, and -1 without them.
func reportedLimit(statement json.RawMessage) Fact[int] {
	n, isNumber := integer(statement)
	switch {
	case isNumber && n >= 0:
		return Known(int(n))
	case isNumber, string(statement) == `"unlimited"`:
		return Absent[int]()
	}
	return Fact[int]{}
}

// resolveDeliveryLimit takes the broker's statement where it makes one, and otherwise works the limit
// out from the queue's argument, its policy and its operator policy.
func (q *Queue) resolveDeliveryLimit(r reported, p *policies) {
	switch q.Type {
	case Classic, Stream:
		q.DeliveryLimit = Absent[int]()
		return
	case Quorum:
	default:
		return // Nothing is known of what another type of queue does with a returned message.
	}
	q.ReportedLimit = reportedLimit(r.limitInStatistics)
	if r.DeliveryLimit != nil {
		q.DeliveryLimit, q.LimitsByDefault = reportedLimit(r.DeliveryLimit), true
		return
	}
	// 4.1 states the limit only in its statistics, which lag. That it states one is enough.
	q.LimitsByDefault = r.limitInStatistics != nil || p.mayLimitByDefault()
	q.DeliveryLimit = combineLimits(q.LimitsByDefault,
		q.Arguments["x-"+deliveryLimitKey], p.definition(q.Policy)[deliveryLimitKey], q.OperatorDefinition[deliveryLimitKey])
}

// combineLimits returns the limit that results from several settings, each of which may be nil. The
// lowest wins. A broker that limits by default reads a negative number as "no limit", which yields
// to any real limit. An older one takes it for a limit, and drops a message at its first return.
func combineLimits(byDefault bool, settings ...json.RawMessage) Fact[int] {
	limit, lifted := Absent[int](), false
	for _, setting := range settings {
		n, isNumber := integer(setting)
		switch lowest, limited := limit.Get(); {
		case setting == nil:
		case !isNumber:
			return Fact[int]{}
		case n < 0 && byDefault:
			lifted = true
		case !limited || int(n) < lowest:
			limit = Known(int(n))
		}
	}
	if limit.IsAbsent() && byDefault && !lifted {
		return Known(defaultDeliveryLimit)
	}
	return limit
}

// mayLimitByDefault is asked only of a broker that does not state a quorum queue's limit. It is
// false only for one that names a version without the default, and lacks the health check that
// came after it.
func (m *Map) mayLimitByDefault(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	version := m.version
	if version == "" {
		var overview struct {
			Version string `json:"rabbitmq_version"`
		}
		_ = m.api.Get(ctx, &overview, url.Values{"disable_stats": {"true"}, "columns": {"rabbitmq_version"}}, "overview") // No version is the careful answer.
		version = overview.Version
	}
	return MayHave(version, DefaultDeliveryLimit) || m.api.Get(ctx, &struct{}{}, nil, "health", "checks", "is-in-service") == nil
}
