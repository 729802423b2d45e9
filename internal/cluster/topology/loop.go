package topology

import (
	"context"
	"math"
	"net/url"
	"slices"
	"strconv"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/text"
)

// A redelivery is no loop yet. A second look at a queue causes them, and so does a consumer that works through what a
// look or a restart has given back. In a loop, an application's own channel is sent messages again, and more of its
// deliveries go unacknowledged than it can be holding.

const (
	// A loop is judged by the last so many intervals, and has at least fewestReturns in them.
	intervals, intervalSeconds = 3, 5
	fewestReturns              = 3
	// These bound the questions of one FindLoops. Up to fewSuspects, asking about each is cheaper than listing them all.
	fewSuspects  = 4
	mostSuspects = 40
	mostChannels = 16
)

// FindLoops sets the Loop of each queue whose consumers keep returning messages. It finds none that the API does not show.
func (e *Inventory) FindLoops(ctx context.Context) {
	var suspects []*Entry
	for i := range e.Queues {
		if q := &e.Queues[i]; q.hasRedelivered && q.Consumers > 0 {
			suspects = append(suspects, q)
		}
	}
	if len(suspects) > fewSuspects {
		recent := e.Map.recentRedeliveries(ctx)
		suspects = slices.DeleteFunc(suspects, func(q *Entry) bool { return recent[q.Name] == 0 })
	}
	const atOnce = 4
	wait.SideBySide(atOnce, suspects[:min(len(suspects), mostSuspects)], func(_ int, q *Entry) { q.Loop = e.Map.loopIn(ctx, q.Name) })
}

// recentRedeliveries counts those of every queue in the last interval, in one request. The rate that a plain listing gives would cost
// the broker less, but reads 0 for seconds at a time in the middle of a loop.
func (c Cluster) recentRedeliveries(ctx context.Context) map[string]int64 {
	var queues []reported
	_ = c.get(ctx, &queues, recentColumns("name,message_stats.redeliver_details"), "queues") // None is then a suspect.
	counts := make(map[string]int64, len(queues))
	for _, q := range queues {
		counts[q.Name] = q.Stats.RedeliverRate.rise(0)
	}
	return counts
}

func recentColumns(names string) url.Values {
	return url.Values{"columns": {names}, "msg_rates_age": {strconv.Itoa(intervals * intervalSeconds)}, "msg_rates_incr": {strconv.Itoa(intervalSeconds)}}
}

// loopIn needs both the queue's figures and the channels' to show the loop: the first have the looks in them, and the
// second other queues. Where the channels cannot be read it goes by the queue alone, and so wants more than one burst.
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
	var inQueue deliveries
	inQueue.add(q)
	if len(channels) == 0 || !inQueue.loops() {
		return 0
	}
	switch onChannels, known := c.deliveriesOn(ctx, sortedSet(channels)).Get(); {
	case known && onChannels.loops():
		return min(inQueue.rate(), onChannels.rate())
	case !known && !looked && inQueue.returnsSteadily():
		return inQueue.rate()
	}
	return 0
}

// deliveriesOn is unknown for another user's channels, without the monitoring tag.
func (c Cluster) deliveriesOn(ctx context.Context, channels []string) Fact[deliveries] {
	if len(channels) > mostChannels || slices.Contains(channels, "") {
		return Fact[deliveries]{}
	}
	var sum deliveries
	for _, name := range channels {
		var channel reported
		if c.api.Get(ctx, &channel, recentColumns("message_stats,messages_unacknowledged"), "channels", name) != nil {
			return Fact[deliveries]{}
		}
		sum.add(channel)
	}
	return Known(sum)
}

// deliveries are those of a queue or of some channels, in each of the last intervals, newest first.
type deliveries struct {
	// again were redeliveries. unsettled is by how many all deliveries exceeded the acknowledgements.
	again, unsettled [intervals]int64
	// held are unacknowledged now.
	held int64
}

func (d *deliveries) add(r reported) {
	d.held += int64(r.Unacked)
	for i := range intervals {
		d.again[i] += r.Stats.RedeliverRate.rise(i)
		d.unsettled[i] += r.Stats.DeliverRate.rise(i) - r.Stats.AckRate.rise(i)
	}
}

// loops is true at once where more deliveries are unsettled than are held, since those must have been returned. A slow
// loop in a consumer that holds many shows only by going on.
func (d deliveries) loops() bool {
	again, returned := int64(0), -d.held
	for i := range intervals {
		again += d.again[i]
		returned += d.unsettled[i]
	}
	return d.again[0] > 0 && again >= fewestReturns && returned >= max(fewestReturns, again/2) || d.returnsSteadily()
}

func (d deliveries) returnsSteadily() bool {
	for i := range intervals {
		if d.again[i] == 0 || d.unsettled[i] < max(d.again[i]/2, 1) {
			return false
		}
	}
	return true
}

func (d deliveries) rate() float64 { return float64(d.again[0]) / intervalSeconds }

// rise is by how much the counter rose in an interval, of which 0 is the last.
func (r rate) rise(interval int) int64 {
	if interval+1 >= len(r.Samples) {
		return 0
	}
	return r.Samples[interval].Sample - r.Samples[interval+1].Sample
}

// LoopRate words Loop, as in "1,200/s".
func (q Queue) LoopRate() string {
	if q.Loop < 1 {
		return text.Number(int(math.Round(60*q.Loop))) + "/min"
	}
	return text.Number(int(math.Round(q.Loop))) + "/s"
}
