//go:build bench

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	native "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
)

// BenchmarkFeatures sets each way of going through a queue beside a plain replay. The aim for each is a share of 0.5.
func BenchmarkFeatures(b *testing.B) {
	q, team := newBacklog(b, "classic"), newBacklog(b, "classic")
	team.run(0, "team", "init", "--originals", "--yes")
	q.write("rules.toml", fmt.Sprintf("version = 1\n[[rules]]\nname = \"all\"\nqueues = [%q]\nwhere = 'error != \"\"'\naction = \"replay\"\n", dlq))
	const parked = "orders.parked"
	// feature times the command that prepare returns, and checks that a queue then has every message. Each run has a new
	// state folder, so that it is the first to look at its messages.
	feature := func(name, endsIn string, code int, prepare func(o *operator) []string) contender {
		return contender{name, usual, func() sample {
			o := q.with("XDG_STATE_HOME=" + b.TempDir())
			q.redeclare(parked, nil)
			q.reset(usual)
			s := toolExits(b, o, code, prepare(o)...)
			if endsIn != "" {
				q.AwaitDepth(endsIn, usual)
			}
			if endsIn != dlq {
				q.AwaitDepth(dlq, 0)
			}
			return s
		}}
	}
	plain := func(name, endsIn string, args ...string) contender {
		return feature(name, endsIn, 0, func(*operator) []string {
			_ = os.Remove(filepath.Join(q.home, "all.jsonl")) // There may be none.
			return args
		})
	}
	undo := func(command string) contender {
		return feature("undo of a "+command, dlq, 0, func(o *operator) []string {
			receipt, _ := o.change(0, command, dlq, "--all")
			return []string{"undo", receipt.Run, "--yes"}
		})
	}
	race(b, *rounds,
		plain("replay --all", billing, "replay", dlq, "--all", "--yes"),
		plain("replay --compute", billing, "replay", dlq, "--all", "--yes", "--compute", "amount=body.amount * 100"),
		team.replayer("replay, with the team's record", team.operator, usual, usual, "--all"),
		feature("replay of messages of AMQP 1.0", billing, 0, func(*operator) []string {
			q.refillNatively(usual)
			return []string{"replay", dlq, "--all", "--yes", "--to-queue", billing}
		}),
		plain("watch --once", billing, "watch", "rules.toml", "--once", "--yes"),
		plain("park", parked, "park", dlq, "--all", "--yes"),
		undo("park"),
		plain("discard", "", "discard", dlq, "--all", "--yes"),
		undo("discard"),
		plain("export", dlq, "export", dlq, "--out", "all.jsonl"),
		feature("import", dlq, 0, func(o *operator) []string {
			file := filepath.Join(b.TempDir(), "all.jsonl")
			o.run(0, "export", dlq, "--out", file)
			q.reset(0)
			return []string{"import", file, "--to-queue", dlq, "--yes"}
		}),
		plain("report", dlq, "report", dlq),
		feature("verify, when all have failed again", dlq, 3, func(o *operator) []string {
			receipt, _ := o.change(0, "replay", dlq, "--all")
			q.Reject(billing, usual)
			q.AwaitDepth(dlq, usual)
			time.Sleep(topology.ReportLag) // It gives no verdict any sooner, however few the messages are.
			return []string{"verify", receipt.Run}
		}),
		feature("groups, with stack traces of 4 KB", dlq, 0, func(*operator) []string {
			q.refill(usual, springFailure)
			return []string{"groups", dlq}
		}),
	)
}

// refill replaces the dead letters.
func (q *backlog) refill(count int, build func(n int) amqp.Publishing) {
	q.reset(0)
	messages := make([]amqp.Publishing, count)
	for n := range messages {
		messages[n] = build(n)
	}
	for batch := range slices.Chunk(messages, 5000) {
		q.Publish("", dlq, batch...)
	}
	q.AwaitDepth(dlq, count)
}

// refillNatively replaces the dead letters with messages that only AMQP 1.0 carries whole.
func (q *backlog) refillNatively(count int) {
	q.reset(0)
	messages := make([]*native.Message, count)
	for n := range messages {
		messages[n] = native.NewMessage(fmt.Appendf(nil, `{"order":%d,"note":"%01000d"}`, n, n))
		messages[n].Header = &native.MessageHeader{Durable: true}
		messages[n].Properties = &native.MessageProperties{MessageID: fmt.Sprint("m", n), Subject: new("order.placed")}
	}
	q.SendNative("/queues/"+dlq, messages...)
	q.AwaitDepth(dlq, count)
}

// springFailure has a stack trace of 4 KB, with one of five roots.
func springFailure(n int) amqp.Publishing {
	roots := []string{
		"org.postgresql.util.PSQLException: ERROR: duplicate key value violates unique constraint \"orders_pkey\"\n  Detail: Key (id)=(#) already exists.",
		"java.lang.NullPointerException",
		"java.net.SocketTimeoutException: Read timed out",
		"com.fasterxml.jackson.databind.exc.InvalidFormatException: Cannot deserialize value of type `java.math.BigDecimal` from String \"x#\": " +
			"not a valid representation\n at [Source: UNKNOWN; line: 1, column: #] (through reference chain: com.shop.Order[\"total\"])",
		`feign.FeignException$BadRequest: [400 Bad Request] during [POST] to [http://crm/orders/#] [Crm.add(Order)]: [{"error":"bad id #"}]`,
	}
	frames := func(count int) string {
		return strings.Repeat("\n\tat org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer.invokeListener(Container.java:1512)", count)
	}
	root := strings.ReplaceAll(roots[n%len(roots)], "#", fmt.Sprint(n))
	stack := "org.springframework.amqp.rabbit.support.ListenerExecutionFailedException: Listener method threw exception" + frames(16) +
		"\nCaused by: com.shop.OrderException: could not handle the order" + frames(9) +
		"\nCaused by: " + root + frames(3) + "\n\tat com.shop.OrderListener.onOrder(OrderListener.java:42)" + frames(4) + "\n\t... 12 more"
	m := orders(n, 1)[0]
	m.Headers = amqp.Table{
		"x-exception-message": "could not handle the order", "x-exception-stacktrace": stack,
		"x-original-exchange": "events", "x-original-routingKey": keys[billing],
	}
	return m
}
