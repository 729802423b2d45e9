//go:build bench

package integration

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/rs/zerolog"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// backlog is a dead-letter queue to be emptied into the queue where its messages failed, of the same type.
type backlog struct {
	*brokertest.Vhost
	*operator
	b         *testing.B
	queueType string
	bodySize  int
}

func newBacklog(b *testing.B, queueType string) *backlog {
	v := brokertest.Nodes(b)[0].NewVhost(b)
	v.Exchange("dlx", "fanout", nil)
	brokertest.Eventually(b, "the node reports its process", func() bool {
		var nodes []struct {
			PID string `json:"os_pid"`
		}
		v.API("GET", "nodes", "", &nodes)
		brokerPID = nodes[0].PID
		return brokerPID != ""
	})
	return &backlog{v, newOperator(b, v), b, queueType, 1024}
}

func (q *backlog) must(err error) {
	q.b.Helper()
	if err != nil {
		q.b.Fatal(err)
	}
}

// reset declares both queues anew, with count persistent dead letters of six causes.
func (q *backlog) reset(count int) {
	ch := q.Channel()
	defer ch.Close()
	for name, args := range map[string]amqp.Table{dlq: nil, billing: {"x-dead-letter-exchange": "dlx"}} {
		_, err := ch.QueueDelete(name, false, false, false)
		q.must(err)
		q.Queue(name, q.queueType, args)
	}
	q.Bind(dlq, "dlx", "")
	q.fill(dlq, count)
}

// fill puts count dead letters into an empty queue.
func (q *backlog) fill(queue string, count int) {
	r := rand.New(rand.NewPCG(1, 2))
	filler := make([]byte, q.bodySize+count)
	for i := range filler {
		filler[i] = 'a' + byte(r.IntN(26))
	}
	errors := strings.Fields("Timeout Refused Invalid Conflict Throttled Missing")
	batch := min(5000, max(32<<20/q.bodySize, 1))
	for first := 0; first < count; first += batch {
		messages := make([]amqp.Publishing, min(batch, count-first))
		for i := range messages {
			n := first + i
			head := fmt.Appendf(nil, `{"order":%d,"fifth":%d,"customer":%d,"amount":%d.50,"note":"`, n, n%5, r.IntN(100), r.IntN(500))
			messages[i] = amqp.Publishing{
				MessageId: fmt.Sprint("m", n), ContentType: "application/json", DeliveryMode: amqp.Persistent,
				Body: append(append(head, filler[n:][:q.bodySize-len(head)-2]...), `"}`...),
				Headers: amqp.Table{
					"x-error": fmt.Sprintf("%sError: order %d failed after %d ms", errors[n%6], n, r.IntN(9000)),
					"x-death": []any{amqp.Table{
						"queue": billing, "reason": "rejected", "count": int64(1), "time": time.Now(),
						"exchange": "events", "routing-keys": []any{keys[billing]},
					}},
					"x-first-death-queue": billing, "x-first-death-reason": "rejected", "x-first-death-exchange": "events",
					"x-last-death-queue": billing, "x-last-death-reason": "rejected", "x-last-death-exchange": "events",
				},
			}
		}
		q.Publish("", queue, messages...)
	}
	q.AwaitDepth(queue, count)
}

// mover is a contender that starts from count dead letters, and must leave exactly moved in the target.
func (q *backlog) mover(name string, count, moved int, move func() sample) contender {
	return contender{name, count, func() sample {
		q.reset(count)
		s := move()
		q.AwaitDepth(billing, moved)
		q.AwaitDepth(dlq, count-moved)
		return s
	}}
}

func (q *backlog) replayer(name string, o *operator, count, moved int, flags ...string) contender {
	return q.mover(name, count, moved, func() sample { return tool(q.b, o, append([]string{"replay", dlq, "--yes"}, flags...)...) })
}

func (q *backlog) dial() (*amqp.Connection, *amqp.Channel) {
	conn, err := amqp.Dial(q.URL())
	q.must(err)
	ch, err := conn.Channel()
	q.must(err)
	return conn, ch
}

func (q *backlog) looper(name string, count int, routed bool) contender {
	return q.mover(name, count, count, func() sample { return baseline(func() { q.bareLoop(count, routed) }) })
}

// bareLoop consumes, publishes, and acknowledges what is confirmed, with 1,000 in flight. If routed,
// it gives the broker what a replay does: the original key, the queue as BCC, and stamps for deaths.
func (q *backlog) bareLoop(count int, routed bool) {
	from, in := q.dial()
	defer from.Close()
	to, out := q.dial()
	defer to.Close()
	q.must(out.Confirm(false))
	confirms := out.NotifyPublish(make(chan amqp.Confirmation, 1000))
	q.must(in.Qos(1000, 0, false))
	deliveries, err := in.Consume(dlq, "", false, false, false, false, nil)
	q.must(err)
	go func() {
		for d := range deliveries {
			key := billing
			if routed {
				key, d.Headers = keys[billing], amqp.Table{
					"x-error": d.Headers["x-error"], "BCC": []any{billing},
					"acemq-original-exchange": "events", "acemq-original-routing-key": keys[billing],
					"acemq-replayed-from": dlq, "acemq-replayed-at": "2026-12-25T03:10:00.000Z", "acemq-replay-count": int32(1),
				}
			}
			// A failure shows as a missing confirm.
			_ = out.Publish("", key, true, false, amqp.Publishing{
				Headers: d.Headers, ContentType: d.ContentType, DeliveryMode: d.DeliveryMode, MessageId: d.MessageId, Body: d.Body,
			})
		}
	}()
	for n := 1; n <= count; n++ {
		if c := <-confirms; !c.Ack {
			q.b.Fatalf("message %d was not confirmed", n)
		}
		if len(confirms) == 0 || n == count {
			q.must(in.Ack(uint64(n), true))
		}
	}
	q.AwaitDepth(dlq, 0)
}

// bareConsume reads every message. Without ack it gives them all back, as a look must, for which a
// quorum queue needs a consumer for each 2,000.
func (q *backlog) bareConsume(count int, ack bool) {
	conn, ch := q.dial()
	size := 2000
	if ack {
		size = count
	}
	q.must(ch.Qos(2000, 0, false))
	for n := 0; n < count; {
		deliveries, err := ch.Consume(dlq, "", false, false, false, false, nil)
		q.must(err)
		for range min(size, count-n) {
			d := <-deliveries
			if n++; ack && n%500 == 0 {
				q.must(d.Ack(true))
			}
		}
	}
	q.must(conn.Close())
	if !ack {
		q.AwaitDepth(dlq, count)
	}
}

// fillStream declares a stream of messages of about 256 bytes.
func (q *backlog) fillStream(name string, count int) {
	const batch = 10_000
	q.Queue(name, "stream", nil)
	messages := make([]amqp.Publishing, batch)
	for first := 0; first < count; first += batch {
		for i := range messages {
			messages[i] = amqp.Publishing{ContentType: "application/json", Body: fmt.Appendf(nil, `{"n":%d,"note":"%0232d"}`, first+i, i)}
		}
		q.Publish("", name, messages...)
	}
}

func (q *backlog) bareStreamRead(name string, count int) {
	conn, ch := q.dial()
	defer conn.Close()
	q.must(ch.Qos(5000, 0, false))
	deliveries, err := ch.Consume(name, "", false, false, false, false, amqp.Table{"x-stream-offset": "first"})
	q.must(err)
	for n := 1; n <= count; n++ {
		if d := <-deliveries; n%1000 == 0 {
			q.must(d.Ack(true))
		}
	}
}

func (q *backlog) shovel(count int) sample {
	path := "parameters/shovel/" + q.Name + "/bench"
	defer q.API("DELETE", path, "", nil)
	return baseline(func() {
		q.API("PUT", path, fmt.Sprintf(`{"value":{"src-uri":"amqp:///%s","src-queue":%q,"dest-uri":"amqp:///%[1]s","dest-queue":%[3]q,"ack-mode":"on-confirm"}}`,
			q.Name, dlq, billing), nil)
		q.AwaitDepth(billing, count)
	})
}

// behindLatency returns the vhost's URL through a proxy that adds a round-trip time.
func (q *backlog) behindLatency(roundTrip time.Duration) string {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, "far", "127.0.0.1:0", fmt.Sprint("127.0.0.1:", q.Port))
	q.must(proxy.Start())
	q.b.Cleanup(proxy.Stop)
	for _, stream := range []string{"upstream", "downstream"} {
		_, err := proxy.Toxics.AddToxicJson(strings.NewReader(
			fmt.Sprintf(`{"type":"latency","stream":%q,"attributes":{"latency":%d}}`, stream, roundTrip.Milliseconds()/2)))
		q.must(err)
	}
	return "amqp://guest:guest@" + proxy.Listen + "/" + q.Name
}
