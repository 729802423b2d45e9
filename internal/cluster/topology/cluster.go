package topology

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/broker/management"
)

// Cluster is what the management API says of a broker and of one vhost in it. Every question goes to the API.
// A Map, in contrast, remembers the answers for as long as one plan or run lasts.
//
// An answer that a decision can do without is a Fact, which is unknown whenever the API does not give it. The other
// questions return an error. The zero Cluster has no API: its facts are unknown, and its errors are management.ErrOff.
type Cluster struct{ api *management.Client }

// Of returns the cluster behind an API, which may be nil.
func Of(api *management.Client) Cluster { return Cluster{api} }

// HasAPI is for a caller that has another way to go without one. It does not say that the API answers.
func (c Cluster) HasAPI() bool { return c.api != nil }

// APIAddress is the URL that answered last. It needs an API.
func (c Cluster) APIAddress() string { return c.api.URL() }

// Map returns a new one. version is what the broker says over AMQP, or "" if the API is to be asked.
func (c Cluster) Map(version string) *Map { return &Map{Cluster: c, version: version} }

// Vhost is the vhost that the cluster is seen from.
func (c Cluster) Vhost() string { return c.api.Vhost() }

// get asks about the vhost's objects of a kind, such as "queues", or about the one with a name.
func (c Cluster) get(ctx context.Context, result any, query url.Values, kind string, name ...string) error {
	return c.api.Get(ctx, result, query, append([]string{kind, c.Vhost()}, name...)...)
}

func columns(names string) url.Values { return url.Values{"columns": {names}} }

// Vhosts lists, in order, the vhosts that the user may see.
func (c Cluster) Vhosts(ctx context.Context) ([]string, error) { return c.api.Vhosts(ctx) }

// Alarms lists the cluster's alarms. While there is one, the broker blocks every publisher.
func (c Cluster) Alarms(ctx context.Context) ([]management.Alarm, error) { return c.api.Alarms(ctx) }

// CheckSlashes fails if a proxy before the API spoils the names that have a slash in them.
func (c Cluster) CheckSlashes(ctx context.Context) error { return c.api.CheckSlashes(ctx) }

// QueueTypes returns the type of each queue and stream, by name.
func (c Cluster) QueueTypes(ctx context.Context) (map[string]string, error) {
	var queues []reported
	err := c.get(ctx, &queues, definitions("name,type"), "queues")
	return typesOf(queues), err
}

func typesOf(queues []reported) map[string]string {
	types := make(map[string]string, len(queues))
	for _, q := range queues {
		types[q.Name] = q.Type
	}
	return types
}

// Counts are the messages of a queue that are ready, and those that clients hold.
type Counts struct{ Ready, Unacked int }

// Counts returns the freshest figures that the API has. A classic queue's are current. A quorum queue's are up to
// five seconds old, and zero until then.
func (c Cluster) Counts(ctx context.Context, queue string) (Fact[Counts], error) {
	var r reported
	if err := c.get(ctx, &r, live(), "queues", queue); err != nil || r.Ready == nil {
		return Fact[Counts]{}, err
	}
	return Known(Counts{*r.Ready, r.Unacked}), nil
}

// report picks a fact from some columns of a queue's statistics.
func report[T any](ctx context.Context, c Cluster, queue, names string, pick func(reported) T) Fact[T] {
	var r reported
	if c.get(ctx, &r, columns(names), "queues", queue) != nil {
		return Fact[T]{}
	}
	return Known(pick(r))
}

// IsDown tells whether a quorum queue is without a leader at this moment.
func (c Cluster) IsDown(ctx context.Context, queue string) Fact[bool] {
	return report(ctx, c, queue, healthColumns, reported.isDown)
}

// Delayed is how many messages a quorum queue keeps back for a later retry, as of its last report.
func (c Cluster) Delayed(ctx context.Context, queue string) Fact[int] {
	return report(ctx, c, queue, "messages_delayed", func(r reported) int { return r.Delayed })
}

// Returned is how many of a quorum queue's ready messages it has delivered before, as of its last report.
func (c Cluster) Returned(ctx context.Context, queue string) Fact[int] {
	return report(ctx, c, queue, "messages_ready_returned", func(r reported) int { return r.Returned })
}

// Placement is a queue's type, and the nodes that have its replicas.
type Placement struct {
	Type    string
	Members []string
}

// Placement is unknown for a queue that does not exist, too.
func (c Cluster) Placement(ctx context.Context, queue string) Fact[Placement] {
	return report(ctx, c, queue, "type,members", func(r reported) Placement { return Placement{r.Type, r.Members} })
}

// Consumers lists those that the statistics know of. They lag by seconds, and leave out a consumer that has
// been cancelled and still holds messages.
func (c Cluster) Consumers(ctx context.Context, queue string) Fact[Consumers] {
	return report(ctx, c, queue, "consumer_details", func(r reported) Consumers { return r.ConsumerDetails })
}

// Consumers are some of a queue's.
type Consumers []Consumer

// Consumer is one of a queue's active consumers.
type Consumer struct {
	Tag string `json:"consumer_tag"`
	// Prefetch is the most messages that it can hold, or 0 if there is no such bound. Unless it Acks, it holds none.
	Prefetch int  `json:"prefetch_count"`
	Acks     bool `json:"ack_required"`
	// Channel has the name of its channel. The broker writes an empty list until it knows that.
	Channel Settings `json:"channel_details"`
}

// SpeaksNative reports whether the consumer seems to be one over AMQP 1.0, which has no channel and a number for a tag.
func (c Consumer) SpeaksNative() bool {
	return len(c.Channel) == 0 && strings.Trim(c.Tag, "0123456789") == ""
}

// MostHeld is how many messages the consumers can hold at once. It is absent if one of them has no limit.
func (all Consumers) MostHeld() Fact[int] {
	sum := 0
	for _, c := range all {
		if c.Acks && c.Prefetch == 0 {
			return Absent[int]()
		}
		if c.Acks {
			sum += c.Prefetch
		}
	}
	return Known(sum)
}

// Statistics are the figures of a queue that a watcher polls. They are seconds old.
type Statistics struct {
	Name, Policy string
	Exclusive    bool
	// Ready is nil until there are any.
	Ready   *int `json:"messages_ready"`
	Unacked int  `json:"messages_unacknowledged"`
	Bytes   int  `json:"message_bytes"`
	Acks    acks `json:"message_stats"`
}

// Depth counts the messages that are ready or held.
func (s Statistics) Depth() int { return *cmp.Or(s.Ready, new(0)) + s.Unacked }

// acks counts the messages that have been taken out of a queue.
type acks int64

// UnmarshalJSON also takes the empty list that the broker writes for an object without the field.
func (a *acks) UnmarshalJSON(data []byte) error {
	*a = acks(gjson.GetBytes(data, "ack").Int())
	return nil
}

// Statistics returns those of every queue, in one request that wakes none of them.
func (c Cluster) Statistics(ctx context.Context) (all []Statistics, err error) {
	query := columns("name,policy,exclusive,messages_ready,messages_unacknowledged,message_bytes,message_stats.ack")
	query.Set("enable_queue_totals", "true")
	err = c.get(ctx, &all, query, "queues")
	return all, err
}

// PolicyText is a text that changes whenever a policy or an operator policy does, of those that the login may list.
func (c Cluster) PolicyText(ctx context.Context) (text []byte) {
	for _, kind := range []string{"policies", "operator-policies"} {
		var policies json.RawMessage
		_ = c.get(ctx, &policies, nil, kind)
		text = append(text, policies...)
	}
	return text
}

// Tags are those of a user.
type Tags []string

// UnmarshalJSON takes a list or, from older APIs, one text with commas.
func (t *Tags) UnmarshalJSON(data []byte) error {
	var joined string
	if json.Unmarshal(data, &joined) == nil {
		*t = strings.Split(joined, ",")
		return nil
	}
	return json.Unmarshal(data, (*[]string)(t))
}

// Has reports whether one of the wanted tags is among them.
func (t Tags) Has(wanted ...string) bool {
	return slices.ContainsFunc(t, func(tag string) bool { return slices.Contains(wanted, tag) })
}
