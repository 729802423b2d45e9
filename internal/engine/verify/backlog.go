package verify

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
)

const (
	// stuckFor is how long a busy queue's acknowledgements are not believed while it may be holding our messages.
	// A consumer can sit on those while it gets through everyone else's.
	stuckFor = 45 * time.Second
	// enoughSamples is how many show how much the number that it holds varies.
	enoughSamples = 3
)

// Sample is a target at one moment.
type Sample struct {
	At time.Time
	// Gone means that the queue has been deleted.
	Gone             bool
	Ready, Consumers int
	// Polled is as in topology.Queue.
	Polled bool
	// Held is unknown without the management API. Lags means that it can be as old as the broker's last report.
	Held topology.Fact[int]
	Lags bool
	// Finished counts all the queue's acknowledgements as of that report, and FinishRate is how many a second.
	Finished   int64
	FinishRate float64
}

// mostUnreported is how many acknowledgements may have come since the report, at a steady rate. That rate is from one
// interval, into which each consumer can fit one fewer than into the next. For slow ones that is none, and the rate is 0.
func (s Sample) mostUnreported() int64 {
	return int64(math.Ceil(s.FinishRate*topology.ReportLag.Seconds())) + int64(max(s.Consumers, 1))
}

// Measure takes a sample. view is nil without the management API. The error is that of AMQP.
func Measure(ctx context.Context, v *vhost.Client, view *topology.Map, queue string) (Sample, error) {
	s := Sample{At: time.Now()}
	depth, err := v.Depth(ctx, queue)
	if s.Gone = errors.Is(err, broker.ErrNotFound); s.Gone {
		return s, nil
	}
	s.Ready, s.Consumers = depth.Ready, depth.Consumers
	if err != nil || view == nil {
		return s, err
	}
	q, queueErr := view.Queue(ctx, queue)
	activity, activityErr := view.Activity(ctx, queue)
	if queueErr == nil && activityErr == nil && activity.Counted {
		s.Ready, s.Held, s.Lags = max(s.Ready, activity.Ready), topology.Known(activity.Held), q.Type != topology.Classic
		s.Finished, s.FinishRate, s.Polled = activity.Finished, activity.FinishRate, activity.Polled
		if depth.MayBeMadeUp(q.Type == topology.Quorum) {
			s.Consumers = activity.Consumers
		}
	}
	return s, nil
}

// Backlog follows the messages that a run has sent to one queue, until its consumers have settled them. RabbitMQ
// tells nothing of a single message, so this goes by counts. Journals store it.
type Backlog struct {
	Queue  string    `json:"queue"`
	Sent   int       `json:"sent"`
	SentAt time.Time `json:"sent_at"`
	// HeldBefore is how many messages the consumers held before the first was sent, if that is known.
	HeldBefore *int `json:"held_before,omitempty"`

	// Settled counts those that have left the queue, and Delivered those that have at least gone to a consumer.
	// Estimated means that the first of these rests on the count of acknowledgements.
	Settled   int  `json:"settled,omitempty"`
	Delivered int  `json:"delivered,omitempty"`
	Estimated bool `json:"estimated,omitempty"`
	// Ahead is the most that the queue had when the last was sent, and Due the count of acknowledgements at which all
	// those have gone. Guessed means that Due was worked out from a report that was older than the sending.
	Ahead   int    `json:"ahead,omitempty"`
	Due     *int64 `json:"due,omitempty"`
	Guessed bool   `json:"guessed,omitempty"`

	// lately has how many the consumers held at the latest samples, and reportOf the count of acknowledgements at the last.
	lately   []int
	reportOf int64
}

// Standing is how far consumers have got with some messages.
type Standing struct {
	// Waiting are ready or unacknowledged. Unknown have been delivered, and nothing tells whether they were settled.
	Waiting, Unknown int
	// Estimated means that the others were not counted out, as the queue is never empty.
	Estimated bool
}

// Observe takes a sample into account. The first should be taken just after the last message was confirmed.
//
// A queue cannot have more of our messages than it has messages, so an idle queue's counts are exact. A busy one never
// reaches zero. There they count as settled once it has acknowledged as many as it had when they were sent.
func (b *Backlog) Observe(s Sample) Standing {
	if s.Gone {
		return Standing{Unknown: b.Sent - b.Settled, Estimated: b.Estimated}
	}
	b.Delivered = max(b.Delivered, b.Sent-s.Ready, b.Settled)
	held, counted := s.Held.Get()
	if !counted {
		return Standing{Waiting: b.Sent - b.Delivered, Unknown: b.Delivered - b.Settled, Estimated: b.Estimated}
	}
	age := s.At.Sub(b.SentAt)
	reported := age >= topology.ReportLag
	if reported || !s.Lags {
		b.Settled = max(b.Settled, b.Sent-s.Ready-held)
		b.Estimated = b.Estimated && s.Ready+held > 0
	}
	if reported && (!s.Lags || b.lately == nil || s.Finished != b.reportOf) {
		const mostKept = 10
		b.lately, b.reportOf = append(b.lately[max(len(b.lately)+1-mostKept, 0):], held), s.Finished
	}
	switch {
	case b.Due == nil:
		b.Ahead = s.Ready + held
		if s.Lags && !reported {
			b.Ahead += b.Delivered // The report may not show that the consumers hold them.
		}
		b.Due, b.Guessed = new(s.Finished+s.mostUnreported()+int64(b.Ahead)), !reported
	case !reported:
	case b.Guessed && age < 4*topology.ReportLag:
		// The guess may have missed acknowledgements from before the sending. This report has them all.
		b.Due, b.Guessed = new(s.Finished+int64(b.Ahead)), false
	case age > stuckFor || !b.mayBeStuck():
		if estimate := b.Sent - int(max(*b.Due-s.Finished, 0)); estimate > b.Settled {
			b.Settled, b.Estimated = estimate, true
		}
	}
	return Standing{Waiting: b.Sent - b.Settled, Estimated: b.Estimated}
}

// mayBeStuck reports whether the consumers may hold half of our messages, besides as many as before. That number
// goes up and down with the traffic, so the one sample from before the sending may have been high by as much.
func (b *Backlog) mayBeStuck() bool {
	var mean, variance float64
	for _, held := range b.lately {
		mean += float64(held) / float64(len(b.lately))
	}
	for _, held := range b.lately {
		variance += math.Pow(float64(held)-mean, 2) / float64(len(b.lately))
	}
	usual := 0.0
	if b.HeldBefore != nil {
		before := float64(*b.HeldBefore)
		if len(b.lately) < enoughSamples {
			variance = 4 * before // Random arrivals have a variance of their mean, and this is twice their deviation.
		}
		usual = max(before-math.Sqrt(variance), 0)
	}
	return mean-usual >= float64(b.Sent)/2
}

// add takes in what the same run has sent to the queue at another time.
func (b *Backlog) add(other Backlog) {
	earlier, later := *b, other
	if earlier.SentAt.After(later.SentAt) {
		earlier, later = later, earlier
	}
	*b = later
	b.Sent += earlier.Sent
	b.Settled += earlier.Settled
	b.Delivered += earlier.Delivered
}
