//go:build bench

package integration

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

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

// BenchmarkStackTraces groups messages whose root exception has to be found.
func BenchmarkStackTraces(b *testing.B) {
	const count, batch = 100_000, 5000
	q := newBacklog(b, "classic")
	q.reset(0)
	for first := 0; first < count; first += batch {
		messages := make([]amqp.Publishing, batch)
		for i := range messages {
			messages[i] = springFailure(first + i)
		}
		q.Publish("", dlq, messages...)
	}
	q.AwaitDepth(dlq, count)
	// The traces come to more than the default cap allows to be held.
	const roomy = "--max-held-bytes=1GiB"
	tool(b, q.operator, "export", dlq, "--out", "all.jsonl", roomy)

	for _, source := range [][]string{{dlq, roomy}, {"--file", "all.jsonl"}} {
		race(b, *rounds, contender{source[0], count, func() sample {
			q.AwaitDepth(dlq, count)
			return tool(b, q.operator, append([]string{"groups"}, source...)...)
		}})
	}
}

// BenchmarkMasks sets groups with the built-in masks beside the newest release, which has none.
func BenchmarkMasks(b *testing.B) {
	const count, batch = 100_000, 5000
	for _, kind := range []string{"rejected", "failed", "a secret in each"} {
		b.Run(kind, func(b *testing.B) {
			q := newBacklog(b, "classic")
			q.reset(0)
			for first := 0; first < count; first += batch {
				messages := orders(first, batch)
				for i := range messages {
					m := &messages[i]
					m.Headers = amqp.Table{"x-original-queue": billing}
					if kind != "rejected" {
						m.Headers["x-exception-message"] = fmt.Sprintf("Read timed out after %d ms", first+i)
					}
					if kind == "a secret in each" {
						m.Headers["Authorization"] = fmt.Sprintf("Bearer f3a9%036x", first+i)
					}
				}
				q.Publish("", dlq, messages...)
			}
			q.AwaitDepth(dlq, count)
			tool(b, q.operator, "export", dlq, "--out", "all.jsonl")
			for _, source := range [][]string{{dlq}, {"--file", "all.jsonl"}} {
				as := func(name string, o *operator) contender {
					return contender{name + ", " + source[0], count, func() sample {
						q.AwaitDepth(dlq, count)
						return tool(b, o, append([]string{"groups"}, source...)...)
					}}
				}
				race(b, *rounds, as("without masks", q.released(newestRelease)), as("this build", q.operator))
			}
		})
	}
}
