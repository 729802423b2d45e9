package topology

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// The types of queue.
const (
	Classic = "classic"
	Quorum  = "quorum"
	Stream  = "stream"
)

// DelayedRetry is a quorum queue's setting of that name, from RabbitMQ 4.3. It is empty if there is none.
type DelayedRetry string

// The kinds of delayed retry.
const (
	// DelaysFailed holds back what a closed channel or basic.reject returns.
	DelaysFailed DelayedRetry = "failed"
	// DelaysReturned holds back what basic.nack returns.
	DelaysReturned DelayedRetry = "returned"
	DelaysAll      DelayedRetry = "all"
)

// Queue is a queue's effective settings, from its arguments, its policy and its operator policy.
type Queue struct {
	Name, Type                                   string
	Durable, AutoDelete, Exclusive, SingleActive bool

	// DeliveryLimit is how many returns a message survives. It is negative on a broker that takes -1
	// for a limit and not for "unlimited", where the first look drops a message.
	DeliveryLimit Fact[int]
	// ReportedLimit is the limit that a quorum queue said it was applying at its last report, which is some
	// seconds old. It is unknown up to RabbitMQ 4.0, and before the first report.
	ReportedLimit Fact[int]
	// LimitsByDefault is whether the broker gives a quorum queue a limit unless told -1.
	LimitsByDefault bool

	// TTL is above zero if there is one: a TTL of 0 reads as a nanosecond.
	TTL, Expires time.Duration
	// MaxLength and MaxBytes are 0 if not set, or set to 0: Bounded tells the two apart.
	MaxLength, MaxBytes int64
	Bounded             bool
	// Overflow is what a full queue does: "drop-head", "reject-publish" or "reject-publish-dlx".
	// It is empty unless Bounded.
	Overflow    string
	MaxPriority int
	// Replicas is the number of nodes that have a quorum queue's messages, or 0 if the API does not say.
	Replicas int
	// Members are the names of those nodes, and Degraded means that one of them is not running.
	Members  []string
	Degraded bool
	// Down means that it cannot be read, as its node or its leader is not running. Its counts then say nothing.
	Down bool
	// DelayedRetry says which returned messages a quorum queue holds back, for RetryDelay at least.
	DelayedRetry DelayedRetry
	RetryDelay   time.Duration
	// MaxAge is a stream's retention as it was written, such as "7D".
	MaxAge string

	// DeadLetters is whether there is a dead-letter exchange, whose name may be empty.
	DeadLetters                       bool
	DeadLetterExchange, DeadLetterKey string

	Policy, OperatorPolicy string
	// policyOnTrust means that a pattern could not be matched here, so that those two are as the API named them.
	policyOnTrust bool
	// Arguments are as declared, and Definition is the two policies merged.
	Arguments, Definition, OperatorDefinition Settings

	// Counted is whether the statistics exist yet. They lag by seconds. Without them Consumers and
	// Bytes are unknown, and Ready and Unacked may be too low.
	Counted                   bool
	Ready, Unacked, Consumers int
	Bytes                     int64
	// Sized is how many messages the statistics had when they gave Bytes. Only a Map's Queue sets it.
	Sized int
	// HeadPublished is the timestamp property of the first message. Only a classic queue's statistics have it.
	HeadPublished time.Time
	// Polled means that a client takes messages with basic.get, as Symfony's workers do, and so is no consumer.
	Polled bool
	// Loop is how many messages a second an application returns and gets again. Only FindLoops sets it.
	Loop float64
	// hasRedelivered means that the queue has delivered a message again at some time, to anyone.
	hasRedelivered bool
	// Delayed are neither ready nor held: a quorum queue keeps them back for a later retry.
	Delayed int
	// Returned is the part of Ready that a quorum queue has delivered before. Older brokers leave it 0.
	Returned int
	// Stuck are dead letters that the queue keeps until another takes them. No consumer can reach them.
	Stuck int
}

// IsFamiliar reports whether the queue is of a type whose behaviour is known.
func (q Queue) IsFamiliar() bool { return q.Type == Classic || q.Type == Quorum || q.Type == Stream }

// LengthLimit is the most messages that the queue keeps ready.
func (q Queue) LengthLimit() (int64, bool) { return q.lowest("max-length") }

// SizeLimit is the most bytes of bodies that the queue keeps ready.
func (q Queue) SizeLimit() (int64, bool) { return q.lowest("max-length-bytes") }

// Depth counts the messages, whether ready, held or delayed.
func (q Queue) Depth() int { return q.Ready + q.Unacked + q.Delayed }

// DropsHead reports whether the queue makes room by dropping its oldest messages.
func (q Queue) DropsHead() bool { return q.Overflow == "drop-head" }

// Hazards labels the settings by which the queue can lose messages.
func (q Queue) Hazards() []string {
	var labels []string
	add := func(applies bool, label string) {
		if applies {
			labels = append(labels, label)
		}
	}
	limit, limited := q.DeliveryLimit.Get()
	add(q.Down, "down")
	add(q.Loop > 0, "requeue loop "+q.LoopRate())
	add(q.Stuck > 0, strconv.Itoa(q.Stuck)+" dead letters stuck inside")
	add(limited, "delivery limit "+strconv.Itoa(limit))
	add(q.DeliveryLimit.IsUnknown(), "unknown delivery limit")
	add(q.TTL > 0, "TTL "+brief(q.TTL))
	add(q.DropsHead(), "drop-head")
	add(q.Expires > 0, "expires "+brief(q.Expires))
	add(q.AutoDelete, "auto-delete")
	return labels
}

// brief writes a duration in the largest unit that divides it.
func brief(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		if d%unit.size == 0 {
			return strconv.FormatInt(int64(d/unit.size), 10) + unit.name
		}
	}
	return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
}

// WordTTL writes a TTL, or a lifetime that comes from one, without the nanosecond that stands for 0.
func WordTTL(ttl time.Duration) string { return ttl.Truncate(time.Millisecond).String() }

// reported is a queue as the API gives it. Which fields are there depends on the broker and on
// the query.
type reported struct {
	Name, Type         string
	Durable, Exclusive bool
	AutoDelete         bool `json:"auto_delete"`
	Arguments          Settings
	Policy             string
	OperatorPolicy     string          `json:"operator_policy"`
	DeliveryLimit      json.RawMessage `json:"delivery_limit"`
	Ready              *int            `json:"messages_ready"`
	Unacked            int             `json:"messages_unacknowledged"`
	Consumers          *int
	Messages           int64
	Members, Online    []string
	State, Leader      string
	Delayed            int               `json:"messages_delayed"`
	Stuck              int               `json:"messages_dlx"`
	Returned           int               `json:"messages_ready_returned"`
	Bytes              int64             `json:"message_bytes"`
	HeadTimestamp      json.RawMessage   `json:"head_message_timestamp"`
	Stats              messageStatistics `json:"message_stats"`
	ConsumerDetails    Consumers         `json:"consumer_details"`
	// limitInStatistics is their delivery limit, if they have one. It may be an old one.
	limitInStatistics json.RawMessage
}

const reportedColumns = "name,type,durable,exclusive,auto_delete,arguments,policy,operator_policy,delivery_limit," +
	"messages_ready,messages_unacknowledged,consumers,message_bytes,members,messages_delayed,messages_dlx,messages_ready_returned," + healthColumns

const healthColumns = "state,leader,online"

// isDown goes by the replicas where there are any, since their queue's state lags behind an election.
func (r reported) isDown() bool {
	if r.Leader != "" && r.Online != nil {
		return !slices.Contains(r.Online, r.Leader) || r.State == "minority"
	}
	return r.State == "down" || r.State == "crashed" || r.State == "stopped"
}

// with adds what only the statistics have to a report that was read without them.
func (r reported) with(statistics reported) reported {
	r.Consumers = statistics.Consumers
	r.Bytes, r.Stats, r.HeadTimestamp = statistics.Bytes, statistics.Stats, statistics.HeadTimestamp
	r.Policy, r.OperatorPolicy = cmp.Or(r.Policy, statistics.Policy), cmp.Or(r.OperatorPolicy, statistics.OperatorPolicy)
	r.Delayed, r.Stuck, r.Returned = statistics.Delayed, statistics.Stuck, statistics.Returned
	if r.Members == nil {
		r.Members = statistics.Members
	}
	if r.Online == nil {
		r.Leader, r.Online = statistics.Leader, statistics.Online
	}
	r.limitInStatistics = statistics.DeliveryLimit
	if r.Ready == nil {
		r.Ready, r.Unacked = statistics.Ready, statistics.Unacked
	}
	return r
}

func (r reported) queue(p *policies) Queue {
	q := Queue{
		Name: r.Name, Type: r.Type, Durable: r.Durable, AutoDelete: r.AutoDelete, Exclusive: r.Exclusive,
		Arguments: r.Arguments, Unacked: r.Unacked, Bytes: r.Bytes, Replicas: len(r.Members), Delayed: r.Delayed, Stuck: r.Stuck,
		Members: r.Members, Degraded: r.Online != nil && len(r.Online) < len(r.Members),
		Returned: r.Returned, Down: r.isDown(), Polled: r.Stats.polled(), hasRedelivered: r.Stats.Redelivered > 0,
	}
	if r.Ready != nil {
		q.Ready = *r.Ready
	}
	if stamp, ok := integer(r.HeadTimestamp); ok && stamp > 0 {
		q.HeadPublished = timeOfStamp(stamp)
	}
	if r.Consumers != nil {
		q.Consumers, q.Counted = *r.Consumers, r.Ready != nil
	}
	q.OperatorPolicy = r.OperatorPolicy
	p.apply(&q, r.Policy)
	q.resolveDeliveryLimit(r, p)
	if q.policyOnTrust && q.Type == Quorum && r.Policy == "" && !q.Counted {
		q.DeliveryLimit = Fact[int]{} // The broker may only not have said yet which policy it applies.
	}
	if q.Type == Stream {
		q.MaxBytes, _ = q.lowest("max-length-bytes")
		q.MaxAge, _ = firstText(q.Definition["max-age"], q.Arguments["x-max-age"])
		return q
	}
	q.SingleActive = string(q.Arguments["x-single-active-consumer"]) == "true"
	if priority, ok := integer(q.Arguments["x-max-priority"]); ok && q.Type == Classic {
		q.MaxPriority = int(priority)
	}
	q.resolveRetention()
	q.resolveDelayedRetry()
	return q
}

// timeOfStamp allows for the publishers that write milliseconds where AMQP asks for seconds.
func timeOfStamp(stamp int64) time.Time {
	if stamp > 1e11 {
		return time.UnixMilli(stamp)
	}
	return time.Unix(stamp, 0)
}

// resolveRetention works out how long and how many messages the queue keeps, and where it sends the rest.
func (q *Queue) resolveRetention() {
	q.DeadLetterExchange, q.DeadLetters = firstText(q.Arguments["x-dead-letter-exchange"], q.Definition["dead-letter-exchange"])
	q.DeadLetterKey, _ = firstText(q.Arguments["x-dead-letter-routing-key"], q.Definition["dead-letter-routing-key"])
	q.TTL, q.Expires = q.duration("message-ttl"), q.duration("expires")
	q.resolveLength()
}

// resolveDelayedRetry follows the broker: a policy's type wins, and there is no delay without a minimum.
func (q *Queue) resolveDelayedRetry() {
	name, _ := firstText(q.Definition["delayed-retry-type"], q.Arguments["x-delayed-retry-type"])
	kind, delay := DelayedRetry(name), q.duration("delayed-retry-min")
	if q.Type == Quorum && delay > 0 && (kind == DelaysFailed || kind == DelaysReturned || kind == DelaysAll) {
		q.DelayedRetry, q.RetryDelay = kind, delay
	}
}

func (q Queue) lowest(key string) (int64, bool) {
	return integer(lower(q.Arguments["x-"+key], q.Definition[key]))
}

func (q *Queue) duration(key string) time.Duration {
	ms, ok := q.lowest(key)
	if !ok {
		return 0
	}
	return max(time.Duration(ms)*time.Millisecond, time.Nanosecond)
}

func (q *Queue) resolveLength() {
	var byCount, bySize bool
	q.MaxLength, byCount = q.lowest("max-length")
	q.MaxBytes, bySize = q.lowest("max-length-bytes")
	q.Bounded = byCount || bySize
	if !q.Bounded {
		q.Overflow = ""
		return
	}
	// A classic queue prefers its argument, and a quorum queue its policy.
	first, second := q.Arguments["x-overflow"], q.Definition["overflow"]
	if q.Type == Quorum {
		first, second = second, first
	}
	q.Overflow, _ = firstText(first, second)
	if q.Overflow == "" || q.Type == Quorum && q.Overflow == "reject-publish-dlx" {
		q.Overflow = "drop-head"
	}
}
