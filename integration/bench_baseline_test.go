//go:build bench

package integration

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// backlog is a dead-letter queue to be emptied into the queue where its messages failed, of the same type.
type backlog struct {
	*brokertest.Vhost
	*operator
	b         *testing.B
	queueType string
	bodySize  int
	// failedAt is the same for all, so that a queue that is filled again has the same messages.
	failedAt time.Time
	// url is where the bare clients connect.
	url string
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
	return &backlog{v, newOperator(b, v), b, queueType, 1024, time.Now(), v.URL()}
}

func (q *backlog) must(err error) {
	q.b.Helper()
	if err != nil {
		q.b.Fatal(err)
	}
}

// reset declares both queues anew, with count persistent dead letters of six causes.
func (q *backlog) reset(count int) {
	q.redeclare(dlq, nil)
	q.redeclare(billing, amqp.Table{"x-dead-letter-exchange": "dlx"})
	q.Bind(dlq, "dlx", "")
	q.fill(dlq, billing, count)
}

// resetServices is reset for so many work queues, each with a dead-letter queue of its own.
func (q *backlog) resetServices(services, each int) {
	for i := range services {
		name := serviceName(i)
		q.redeclare(name+".dlq", nil)
		q.redeclare(name, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": name + ".dlq"})
		q.fill(name+".dlq", name, each)
	}
	q.awaitListed(services * each)
}

func serviceName(i int) string { return fmt.Sprintf("svc%03d", i) }

func (q *backlog) redeclare(name string, args amqp.Table) {
	ch := q.Channel()
	defer ch.Close()
	_, err := ch.QueueDelete(name, false, false, false)
	q.must(err)
	q.Queue(name, q.queueType, args)
}

// fill puts count dead letters from origin into an empty queue.
func (q *backlog) fill(queue, origin string, count int) {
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
						"queue": origin, "reason": "rejected", "count": int64(1), "time": q.failedAt,
						"exchange": "events", "routing-keys": []any{keys[billing]},
					}},
					"x-first-death-queue": origin, "x-first-death-reason": "rejected", "x-first-death-exchange": "events",
					"x-last-death-queue": origin, "x-last-death-reason": "rejected", "x-last-death-exchange": "events",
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
	conn, err := amqp.Dial(q.url)
	q.must(err)
	ch, err := conn.Channel()
	q.must(err)
	return conn, ch
}

func (q *backlog) looper(name string, count int) contender {
	return q.mover(name, count, count, func() sample { return baseline(func() { q.bareLoop(dlq, billing, count) }) })
}

// bareLoop consumes, publishes, and acknowledges what is confirmed, with 1,000 in flight and no checks.
func (q *backlog) bareLoop(source, target string, count int) {
	conn, in := q.dial()
	defer conn.Close()
	out, err := conn.Channel()
	q.must(err)
	q.must(out.Confirm(false))
	confirms := out.NotifyPublish(make(chan amqp.Confirmation, 1000))
	q.must(in.Qos(min(count, 1000), 0, false))
	deliveries, err := in.Consume(source, "", false, false, false, false, nil)
	q.must(err)
	go func() {
		for range count {
			d := <-deliveries
			// A failure shows as a missing confirm.
			_ = out.Publish("", target, true, false, amqp.Publishing{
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
	q.must(in.Close()) // Closing only the connection can lose the last acknowledgements.
}

// bareConsume reads count messages and gives them back, as a look must. A quorum queue needs a consumer for each 2,000.
func (q *backlog) bareConsume(queue string, count int) {
	conn, ch := q.dial()
	size := min(count, 2000)
	q.must(ch.Qos(size, 0, false))
	for n := 0; n < count; n += size {
		deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
		q.must(err)
		for range min(size, count-n) {
			<-deliveries
		}
	}
	q.must(conn.Close())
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
