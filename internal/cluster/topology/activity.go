package topology

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"golang.org/x/sync/errgroup"
)

// ReportLag is how old the API's counts of a quorum queue, and its statistics of any queue, can be.
const ReportLag = 5500 * time.Millisecond

// Activity is what the API says of the work in a queue. AMQP tells only how many messages are ready.
type Activity struct {
	// Ready and Held are current for a classic queue. The rest, and all of a quorum queue's, lag.
	Ready, Held int
	// Counted is false where the API has no counts at all.
	Counted   bool
	Consumers int
	// MostHeld is the sum of the consumers' prefetch counts. It is absent if one of them has no limit.
	MostHeld Fact[int]
	// Bytes is the size of the bodies of so many Messages, whether ready or held.
	Messages, Bytes int64
	// Finished counts the messages that consumers have acknowledged, or have taken without the need
	// to. FinishRate is how many a second.
	Finished   int64
	FinishRate float64
	// PublishRate is how many messages arrive a second.
	PublishRate float64
	// Polled is as in Queue.
	Polled bool
}

// MeanSize is that of the bodies in the queue, rounded up. It is 0 while the statistics show none.
func (a Activity) MeanSize() int64 {
	if a.Messages == 0 {
		return 0
	}
	return (a.Bytes + a.Messages - 1) / a.Messages
}

const activityColumns = "messages,message_bytes,consumers,consumer_details,message_stats"

type messageStatistics struct {
	Published     int   `json:"publish"`
	Redelivered   int64 `json:"redeliver"`
	Acks          int64 `json:"ack"`
	Unacked       int64 `json:"deliver_no_ack"`
	GotUnacked    int64 `json:"get_no_ack"`
	PublishRate   rate  `json:"publish_details"`
	RedeliverRate rate  `json:"redeliver_details"`
	AckRate       rate  `json:"ack_details"`
	UnackedRate   rate  `json:"deliver_no_ack_details"`
	DeliverRate   rate  `json:"deliver_details"`
	GetRate       rate  `json:"get_details"`
	GetNoAckRate  rate  `json:"get_no_ack_details"`
	GetEmptyRate  rate  `json:"get_empty_details"`
}

// UnmarshalJSON also takes the empty list that the broker writes for statistics without the columns that were asked for.
func (s *messageStatistics) UnmarshalJSON(data []byte) error {
	type plain messageStatistics
	if string(data) == "[]" {
		return nil
	}
	return json.Unmarshal(data, (*plain)(s))
}

type rate struct {
	Rate float64
	// Samples are the counter's values, newest first, if those were asked for.
	Samples []struct{ Sample int64 }
}

func (s messageStatistics) finished() int64 { return s.Acks + s.Unacked + s.GotUnacked }

func (s messageStatistics) polled() bool {
	return s.GetRate.Rate+s.GetNoAckRate.Rate+s.GetEmptyRate.Rate > 0
}

// Activity asks the API each time.
func (m *Map) Activity(ctx context.Context, queue string) (Activity, error) {
	var counts Fact[Counts]
	var s reported
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		counts, err = m.Counts(ctx, queue)
		return err
	})
	group.Go(func() error { return m.get(ctx, &s, columns(activityColumns), "queues", queue) })
	if err := group.Wait(); err != nil {
		return Activity{}, err
	}
	listed := len(s.ConsumerDetails)
	a := Activity{Ready: counts.OrZero().Ready, Held: counts.OrZero().Unacked, Counted: counts.IsKnown(), Messages: s.Messages, Bytes: s.Bytes}
	a.Consumers = max(*cmp.Or(s.Consumers, &listed), listed)
	if listed > 0 && listed == a.Consumers {
		a.MostHeld = s.ConsumerDetails.MostHeld()
	}
	a.Finished = s.Stats.finished()
	a.FinishRate = s.Stats.AckRate.Rate + s.Stats.UnackedRate.Rate + s.Stats.GetNoAckRate.Rate
	a.PublishRate = s.Stats.PublishRate.Rate
	a.Polled = s.Stats.polled()
	return a, nil
}

// UnderCurrentPolicies returns a queue with its limits and its dead-letter exchange as the policies set
// them now. A run calls it as it goes, so all calls together ask the API at most once a second. It also
// says what a queue that is yet to be declared would be like.
func (m *Map) UnderCurrentPolicies(ctx context.Context, q Queue) (Queue, error) {
	p, err := m.currentPolicies(ctx)
	if err == nil {
		p.apply(&q, q.Policy)
	}
	if err == nil && q.Type != Stream {
		q.resolveRetention()
	}
	return q, err
}

func (m *Map) currentPolicies(ctx context.Context) (*policies, error) {
	first, err := m.allPolicies(ctx)
	if err != nil {
		return nil, err
	}
	m.currentMu.Lock()
	defer m.currentMu.Unlock()
	if m.current == nil {
		m.current = first
	}
	if m.policiesStale || time.Since(m.current.fetched) > time.Second {
		fresh, err := fetchPolicies(ctx, m.Cluster)
		if err != nil {
			return nil, err
		}
		m.current, m.policiesStale = fresh, false
	}
	return m.current, nil
}

// ForgetPolicies has the next UnderCurrentPolicies ask the API, however recently it was asked.
func (m *Map) ForgetPolicies() {
	m.currentMu.Lock()
	defer m.currentMu.Unlock()
	m.policiesStale = true
}

// Forget has the next questions about a queue go to the broker again, as after it was declared.
func (m *Map) Forget(queue string) {
	m.queues.at(queue).forget()
	m.names.forget()
}
