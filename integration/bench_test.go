//go:build bench

package integration

import (
	"flag"
	"fmt"
	"os/exec"
	"testing"
)

// Each benchmark runs its contenders in turn, several times over, on one node, and prints their
// medians side by side. Run them with -benchtime 1x, as make bench does.
var (
	rounds = flag.Int("rounds", 3, "how often each contender runs")
	only   = flag.String("only", "", "leave out the contenders, other than the first, that lack this in their names")
	large  = flag.Int("large", 1_000_000, "the larger depth of BenchmarkLongScale")
)

// usual is how many messages a benchmark of a rate goes through.
const usual = 20_000

func eachBacklog(b *testing.B, bench func(b *testing.B, q *backlog)) {
	for _, queueType := range []string{"classic", "quorum"} {
		b.Run(queueType, func(b *testing.B) { bench(b, newBacklog(b, queueType)) })
	}
}

func BenchmarkReplay(b *testing.B) {
	eachBacklog(b, func(b *testing.B, q *backlog) {
		race(b, *rounds,
			q.looper("bare loop", usual),
			q.mover("shovel, on-confirm", usual, usual, func() sample { return q.shovel(usual) }),
			q.replayer("replay --all", q.operator, usual, usual, "--all"),
			q.replayer("replay of every fifth", q.operator, usual, usual/5, "--where", "body.fifth == 0"),
		)
	})
}

// BenchmarkLooking reads the same number of messages from one queue and from fifty.
func BenchmarkLooking(b *testing.B) {
	eachBacklog(b, func(b *testing.B, q *backlog) {
		q.reset(usual)
		many := newBacklog(b, q.queueType)
		many.resetServices(fifty, usual/fifty)
		race(b, *rounds,
			contender{"bare consumer", usual, func() sample {
				return baseline(func() {
					q.bareConsume(dlq, usual)
					q.AwaitDepth(dlq, usual)
				})
			}},
			contender{"groups", usual, func() sample { return tool(b, q.operator, "groups", dlq) }},
			contender{"groups, in fifty queues", usual, func() sample { return tool(b, many.operator, "groups", "--all-dlqs") }},
		)
	})
}

func BenchmarkFile(b *testing.B) {
	const count = 100_000
	q := newBacklog(b, "classic")
	q.reset(count)
	q.run(0, "export", dlq, "--out", "all.jsonl")
	q.reset(0)
	race(b, *rounds,
		contender{"jq", count, func() sample {
			jq := exec.CommandContext(b.Context(), "jq", "-c", "select(.body | fromjson | .customer == 7)", "all.jsonl")
			jq.Dir = q.home
			return measure(b, jq, 0)
		}},
		contender{"peek --file --where", count, func() sample {
			return tool(b, q.operator, "peek", "--file", "all.jsonl", "--where", "body.customer == 7", "-o", "jsonl")
		}},
	)
}

// The benchmarks whose names begin with Long take minutes each, and are left to make bench-long.
func BenchmarkLongScale(b *testing.B) {
	eachBacklog(b, func(b *testing.B, q *backlog) {
		scale := func(name string, at func(name string, count int) contender) {
			b.Run(name, func(b *testing.B) { race(b, 1, at(fmt.Sprint(*large/10), *large/10), at(fmt.Sprint(*large), *large)) })
		}
		scale("bare", func(name string, n int) contender { return q.looper(name, n) })
		scale("all", func(name string, n int) contender { return q.replayer(name, q.operator, n, n, "--all") })
		scale("rotate", func(name string, n int) contender {
			return q.replayer(name, q.operator, n, n/5, "--where", "body.fifth == 0", "--rotate")
		})
	})
}

func BenchmarkLongBodies(b *testing.B) {
	const count = 200
	q := newBacklog(b, "classic")
	q.bodySize = 15_000_000
	race(b, 1, q.replayer("replay --all, 200 of 15 MB", q.operator, count, count, "--all"))
}

func BenchmarkRate(b *testing.B) {
	q := newBacklog(b, "classic")
	limited := func(rate int) contender {
		return q.replayer(fmt.Sprint("--rate ", rate), q.operator, 5*rate, 5*rate, "--all", "--rate", fmt.Sprint(rate))
	}
	race(b, 1, limited(20), limited(4000))
}

func BenchmarkStreamScan(b *testing.B) {
	const count = 500_000
	q := newBacklog(b, "classic")
	q.fillStream("log", count)
	race(b, 1,
		contender{"plain 0-9-1 consumer", count, func() sample { return baseline(func() { q.bareStreamRead("log", count) }) }},
		contender{"stream read --where", count, func() sample {
			return tool(b, q.operator, "stream", "read", "log", "--where", "body.n % 1000 == 7", "-o", "jsonl")
		}},
	)
}
