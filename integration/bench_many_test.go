//go:build bench

package integration

import (
	"bufio"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// BenchmarkManyQueues reads the same 50,000 messages from one queue and from a hundred. Where the hundred
// are mixed, the one is of each type in turn.
func BenchmarkManyQueues(b *testing.B) {
	const queues, each = 100, 500
	for name, types := range map[string][]string{"classic": {"classic"}, "quorum": {"quorum"}, "mixed": {"classic", "quorum"}} {
		b.Run(name, func(b *testing.B) {
			q := newBacklog(b, types[0])
			reader := func(name string, args ...string) contender {
				return contender{name, queues * each, func() sample { return tool(b, q.operator, append([]string{"groups"}, args...)...) }}
			}
			var contenders []contender
			for _, queueType := range types {
				q.Queue("one."+queueType, queueType, nil)
				q.fill("one."+queueType, queues*each)
				contenders = append(contenders, reader("one "+queueType+" queue of 50,000", "one."+queueType))
			}
			for i := range queues {
				q.Queue(fmt.Sprintf("svc%02d.dlq", i), types[i%len(types)], nil)
				q.fill(fmt.Sprintf("svc%02d.dlq", i), each)
			}
			q.awaitListed(queues * each * (1 + len(types)))
			race(b, *rounds, append(contenders, reader("100 queues of 500", "--all-dlqs"))...)
		})
	}
}

// BenchmarkFind searches a vhost of 5,000 queues. Half are dead-letter queues, of which 50 have messages, and
// the only hit is in the last of those.
func BenchmarkFind(b *testing.B) {
	const services, filled = 2500, 50
	q := newBacklog(b, "classic")
	for i := range services {
		name, queueType := fmt.Sprintf("svc%04d", i), "classic"
		hasMessages := (i+1)%(services/filled) == 0
		if hasMessages && i%(2*services/filled) > services/filled {
			queueType = "quorum"
		}
		q.Queue(name, "classic", nil)
		q.Queue(name+".dlq", queueType, nil)
		if hasMessages {
			q.fill(name+".dlq", 100)
		}
	}
	q.Publish("", "svc2499.dlq", failedIn("svc2499", "needle-84213", refusedRoot))
	q.awaitListed(100*filled + 1)
	search := func(name string, toTheEnd bool, words string) contender {
		return contender{name, 100*filled + 1, func() sample { return q.firstLine(toTheEnd, "find", words, "-o", "jsonl") }}
	}
	race(b, *rounds,
		search("the whole search", true, "needle-84213"),
		search("first hit, in the first queue", false, "TimeoutError"),
		search("first hit, in the last queue", false, "needle-84213"),
	)
}

// awaitListed waits until the broker's statistics have caught up with so many messages.
func (q *backlog) awaitListed(messages int) {
	brokertest.Eventually(q.b, "the statistics have every message", func() bool {
		time.Sleep(time.Second)
		var queues []struct{ Messages int }
		q.API("GET", "queues/"+q.Name+"?columns=name,messages", "", &queues)
		listed := 0
		for _, queue := range queues {
			listed += queue.Messages
		}
		return listed == messages
	})
}

// firstLine times a command until it has printed a line, or until it ends.
func (q *backlog) firstLine(toTheEnd bool, args ...string) (s sample) {
	cmd := exec.CommandContext(q.b.Context(), q.binary, args...)
	cmd.Dir, cmd.Env = q.home, q.env
	out, err := cmd.StdoutPipe()
	q.must(err)
	start := time.Now()
	q.must(cmd.Start())
	lines := bufio.NewScanner(out)
	if !lines.Scan() {
		q.b.Fatalf("%q has found nothing", args)
	}
	s.took = time.Since(start)
	for lines.Scan() {
	}
	q.must(cmd.Wait())
	if toTheEnd {
		s.took = time.Since(start)
	}
	return s
}
