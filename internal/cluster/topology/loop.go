package topology

import (
	"context"
	"math"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/text"
)

// A redelivery is no loop yet. A second look at a queue causes them, and so does a consumer that works through what a
// look or a restart has given back. In a loop, an application's own channel is sent messages again, and more of its
// deliveries go unacknowledged than it can be holding.

const (
	// fewestReturns is how many returns in the last 15 seconds make a loop.
	fewestReturns = 3
	// These bound the questions of one FindLoops.
	mostSuspects = 40
	mostChannels = 8
)

// FindLoops sets the Loop of each queue whose consumers keep returning messages. It finds none that the API does not show.
func (e *Inventory) FindLoops(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(4)
	suspects := 0
	for i := range e.Queues {
		if q := &e.Queues[i]; q.Redelivering && q.Consumers > 0 && suspects < mostSuspects {
			suspects++
			group.Go(func() error {
				q.Loop = e.Map.loopIn(ctx, q.Name)
				return nil
			})
		}
	}
	_ = group.Wait() // None fails.
}

func recentColumns(names string) url.Values {
	return url.Values{"columns": {names}, "msg_rates_age": {"15"}, "msg_rates_incr": {"5"}}
}

// loopIn needs both the queue's figures and the channels' to show the loop: the first have the looks in them, and the
// second other queues. Where the channels cannot be read, it goes by the queue alone, unless a look is at work there.
func (c Cluster) loopIn(ctx context.Context, queue string) float64 {
	var q reported
	if c.get(ctx, &q, recentColumns("message_stats,messages_unacknowledged,consumer_details"), "queues", queue) != nil {
		return 0
	}
	var channels []string
	looked := false
	for _, consumer := range q.ConsumerDetails {
		if consumer.Tag == broker.ConsumerTag {
			looked = true
		} else if consumer.Acks {
			channels = append(channels, consumer.Channel.Text("name"))
		}
	}
	inQueue := q.returnRate()
	if len(channels) == 0 || inQueue == 0 {
		return 0
	}
	if onChannels, known := c.returnRateOn(ctx, sortedSet(channels)).Get(); known {
		return min(inQueue, onChannels)
	}
	if looked {
		return 0
	}
	return inQueue
}

// returnRateOn is unknown for another user's channels, without the monitoring tag.
func (c Cluster) returnRateOn(ctx context.Context, channels []string) Fact[float64] {
	if len(channels) > mostChannels || slices.Contains(channels, "") {
		return Fact[float64]{}
	}
	var sum reported
	for _, name := range channels {
		var channel reported
		if c.api.Get(ctx, &channel, recentColumns("message_stats,messages_unacknowledged"), "channels", name) != nil {
			return Fact[float64]{}
		}
		sum.Unacked += channel.Unacked
		sum.Stats.RedeliverRate.add(channel.Stats.RedeliverRate)
		sum.Stats.DeliverRate.add(channel.Stats.DeliverRate)
		sum.Stats.AckRate.add(channel.Stats.AckRate)
	}
	return Known(sum.returnRate())
}

// returnRate is how many redeliveries a second a queue or a channel has now, if it has had a loop's worth of returns.
func (r reported) returnRate() float64 {
	s := r.Stats
	unsettled := s.DeliverRate.rise() - s.AckRate.rise() - int64(r.Unacked)
	if again := s.RedeliverRate.rise(); again < fewestReturns || unsettled < max(fewestReturns, again/2) {
		return 0
	}
	return s.RedeliverRate.Rate
}

func (r rate) rise() int64 {
	if len(r.Samples) == 0 {
		return 0
	}
	return r.Samples[0].Sample - r.Samples[len(r.Samples)-1].Sample
}

// add leaves two samples, whose rise is that of both counters together.
func (r *rate) add(other rate) {
	r.Rate, r.Samples = r.Rate+other.Rate, []sample{{r.rise() + other.rise()}, {0}}
}

// LoopRate words Loop, as in "1,200/s".
func (q Queue) LoopRate() string {
	if q.Loop < 1 {
		return text.Number(int(math.Round(60*q.Loop))) + "/min"
	}
	return text.Number(int(math.Round(q.Loop))) + "/s"
}
