package topology

import (
	"context"
	"encoding/json"
	"net/url"
	"time"
)

const (
	deliveryLimitKey = "delivery-limit"
	// defaultDeliveryLimit is what a broker that limits by default gives a quorum queue.
	defaultDeliveryLimit = 20
)

// DeliveryLimit reads a queue's limit afresh, in one request where the broker reports it.
func (m *Map) DeliveryLimit(ctx context.Context, name string) (Fact[int], error) {
	var current reported
	if err := m.client.Get(ctx, &current, live(), "queues", m.client.Vhost(), name); err != nil {
		return Fact[int]{}, err
	}
	if limit := reportedLimit(current.DeliveryLimit); !limit.IsUnknown() {
		return limit, nil
	}
	q, err := m.Queue(ctx, name)
	return q.DeliveryLimit, err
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
	if r.DeliveryLimit != nil {
		q.DeliveryLimit, q.LimitsByDefault = reportedLimit(r.DeliveryLimit), true
		return
	}
	// 4.1 states the limit only in its statistics, which lag. That it states one is enough.
	q.LimitsByDefault = r.limitInStatistics || p.mayLimitByDefault()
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
		_ = m.client.Get(ctx, &overview, url.Values{"disable_stats": {"true"}, "columns": {"rabbitmq_version"}}, "overview") // No version is the careful answer.
		version = overview.Version
	}
	return MayHave(version, DefaultDeliveryLimit) || m.client.Get(ctx, &struct{}{}, nil, "health", "checks", "is-in-service") == nil
}
