//go:build bench

package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// BenchmarkDistant runs five commands with 80 ms added to each round trip, as over a VPN, and a bare client beside each.
func BenchmarkDistant(b *testing.B) {
	const services, each, deep = 12, 200, 30_000
	row := func(name, queueType string, count int, fill func(q *backlog), bare func(q *backlog, api string), args ...string) {
		b.Run(name, func(b *testing.B) {
			q, l := newBacklog(b, queueType), &link{b: b, roundTrip: 80 * time.Millisecond}
			api := "http://" + l.to(q.Port+1)
			q.url = "amqp://guest:guest@" + l.to(q.Port) + "/" + q.Name
			client := func(name string, run func() sample) contender {
				return contender{name, count, func() sample {
					fill(q)
					return l.count(name, run)
				}}
			}
			o := q.with("ACEMQ_URL="+q.url, "ACEMQ_MANAGEMENT_URL="+api)
			race(b, 1,
				client("bare client", func() sample { return baseline(func() { bare(q, api) }) }),
				client(strings.Join(args, " "), func() sample { return tool(b, o, args...) }),
			)
		})
	}
	one := func(count int) func(*backlog) {
		return func(q *backlog) {
			q.reset(count)
			q.awaitListed(count)
		}
	}
	many := func(q *backlog) { q.resetServices(services, each) }

	row("peek", "classic", 5, one(each), func(q *backlog, _ string) { q.bareConsume(dlq, 5) }, "peek", dlq, "--limit", "5")
	row("groups", "classic", services*each, many, func(q *backlog, api string) {
		q.eachListed(api, func(queue string) { q.bareConsume(queue, each) })
	}, "groups", "--all-dlqs")
	row("one", "classic", 1, one(each), func(q *backlog, _ string) { q.bareLoop(dlq, billing, 1) }, "replay", dlq, "--limit", "1", "--yes")
	row("many", "classic", services*each, many, func(q *backlog, api string) {
		q.eachListed(api, func(queue string) { q.bareLoop(queue, strings.TrimSuffix(queue, ".dlq"), each) })
	}, "replay", "--all-dlqs", "--all", "--yes")
	row("deep", "quorum", deep, one(deep), func(q *backlog, _ string) { q.bareLoop(dlq, billing, deep) }, "replay", dlq, "--all", "--yes")
}

// eachListed asks the API for the dead-letter queues, and works on them all at once.
func (q *backlog) eachListed(api string, work func(queue string)) {
	request, err := http.NewRequestWithContext(q.b.Context(), http.MethodGet, fmt.Sprintf("%s/api/queues/%s?columns=name", api, q.Name), nil)
	q.must(err)
	request.SetBasicAuth("guest", "guest")
	response, err := http.DefaultClient.Do(request)
	q.must(err)
	defer response.Body.Close()
	var queues []struct{ Name string }
	q.must(json.NewDecoder(response.Body).Decode(&queues))
	var all sync.WaitGroup
	for _, queue := range queues {
		if strings.HasSuffix(queue.Name, ".dlq") {
			all.Go(func() { work(queue.Name) })
		}
	}
	all.Wait()
}
