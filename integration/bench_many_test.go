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

// fifty is how many queues share the usual number of messages.
const fifty = 50

// BenchmarkFiftyQueues replays the same number of messages from one queue and from fifty. The aim is a share of 0.6.
// A run over many queues takes each message twice, to list it and to move it. A first look takes each queue's first 1,000
// twice more, to compare the protocols, and in the fifty those are all of them. A bare client shows what that alone costs.
func BenchmarkFiftyQueues(b *testing.B) {
	eachBacklog(b, func(b *testing.B, one *backlog) {
		many := newBacklog(b, one.queueType)
		fromFifty := func(name string, many *backlog, looksFirst bool) contender {
			return contender{name, usual, func() sample {
				o := newOperator(b, many.Vhost)
				many.resetServices(fifty, usual/fifty)
				if looksFirst {
					o.run(0, "replay", "--all-dlqs", "--all", "--dry-run")
				}
				s := tool(b, o, "replay", "--all-dlqs", "--all", "--yes")
				for i := range fifty {
					many.AwaitDepth(serviceName(i), usual/fifty)
				}
				return s
			}}
		}
		expiring := newBacklog(b, one.queueType) // A TTL keeps a queue's size from standing in for the comparison.
		expiring.API("PUT", "policies/"+expiring.Name+"/ttl", `{"pattern":"dlq$","apply-to":"queues","definition":{"message-ttl":86400000}}`, nil)
		race(b, *rounds,
			one.replayer("replay from one queue", one.operator, usual, usual, "--all"),
			fromFifty("from fifty", many, false),
			fromFifty("from fifty, after a dry run", many, true),
			fromFifty("from fifty, comparing the protocols", expiring, false),
		)
	})
}

// BenchmarkLongVhost searches and lists a vhost of 5,000 queues. Half are dead-letter queues, of which 50 have messages, and
// the only hit is in the last of those.
func BenchmarkLongVhost(b *testing.B) {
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
			q.fill(name+".dlq", name, 100)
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
	var overviews []time.Duration
	for range *rounds {
		var ui *terminal
		overviews = append(overviews, timed(func() { ui = q.ui().sees("5,000 queues") }).took)
		ui.quit()
	}
	printTimes("from launch to the overview", overviews)
}

// awaitListed waits until the broker's statistics have caught up with so many messages.
func (q *backlog) awaitListed(messages int) {
	brokertest.Eventually(q.b, "the statistics have every message", func() bool {
		time.Sleep(200 * time.Millisecond)
		var queues []struct {
			Messages int
			Bytes    int `json:"message_bytes"`
		}
		q.API("GET", "queues/"+q.Name+"?columns=name,messages,message_bytes", "", &queues)
		listed := 0
		for _, queue := range queues {
			if queue.Bytes > (queue.Messages-1)*q.bodySize { // The size is gathered apart from the count.
				listed += queue.Messages
			}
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
