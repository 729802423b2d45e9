//go:build bench

package integration

import (
	"flag"
	"fmt"
	"os/exec"
	"testing"
	"time"
)

// Each benchmark runs its contenders in turn, several times over, on one node, and prints their
// medians side by side. Run them with -benchtime 1x, as make bench does.
var (
	rounds = flag.Int("rounds", 5, "how often each contender runs")
	large  = flag.Int("large", 1_000_000, "the larger depth of BenchmarkScale")
)

func eachBacklog(b *testing.B, bench func(b *testing.B, q *backlog)) {
	for _, queueType := range []string{"classic", "quorum"} {
		b.Run(queueType, func(b *testing.B) { bench(b, newBacklog(b, queueType)) })
	}
}

func BenchmarkReplay(b *testing.B) {
	const count = 50_000
	eachBacklog(b, func(b *testing.B, q *backlog) {
		distant := q.with("ACEMQ_URL=" + q.behindLatency(20*time.Millisecond))
		race(b, *rounds,
			q.looper("bare loop", count, false),
			q.looper("bare loop, by a replay's route", count, true),
			q.mover("shovel, on-confirm", count, count, func() sample { return q.shovel(count) }),
			q.replayer("replay --all", q.operator, count, count, "--all"),
			q.replayer("replay --all, 20 ms away", distant, count, count, "--all"),
			q.replayer("replay of every fifth", q.operator, count, count/5, "--where", "body.fifth == 0"),
		)
	})
}

// BenchmarkCompute sets a replay that computes a field beside a plain one. The aim is a ratio of 0.5.
func BenchmarkCompute(b *testing.B) {
	const count = 50_000
	eachBacklog(b, func(b *testing.B, q *backlog) {
		race(b, *rounds,
			q.replayer("replay --all", q.operator, count, count, "--all"),
			q.replayer("with --compute", q.operator, count, count, "--all", "--compute", "amount=body.amount * 100"),
		)
	})
}

func BenchmarkGroups(b *testing.B) {
	const count = 100_000
	eachBacklog(b, func(b *testing.B, q *backlog) {
		reader := func(name string, read func() sample) contender {
			return contender{name, count, func() sample {
				q.reset(count)
				return read()
			}}
		}
		race(b, *rounds,
			reader("bare consume, then release", func() sample { return baseline(func() { q.bareConsume(count, false) }) }),
			reader("bare consume, acknowledging", func() sample { return baseline(func() { q.bareConsume(count, true) }) }),
			reader("groups", func() sample { return tool(b, q.operator, "groups", dlq) }),
		)
	})
}

// BenchmarkRelease sets each job beside the same job of the released binary.
func BenchmarkRelease(b *testing.B) {
	const count = 50_000
	eachBacklog(b, func(b *testing.B, q *backlog) {
		release := q.released(newestRelease)
		compare := func(job string, as func(name string, o *operator) contender) {
			b.Run(job, func(b *testing.B) { race(b, *rounds, as("the release", release), as("this build", q.operator)) })
		}
		compare("groups", func(name string, o *operator) contender {
			return contender{name, count, func() sample {
				q.reset(count)
				return tool(b, o, "groups", dlq)
			}}
		})
		compare("all", func(name string, o *operator) contender { return q.replayer(name, o, count, count, "--all") })
		compare("fifth", func(name string, o *operator) contender {
			return q.replayer(name, o, count, count/5, "--where", "body.fifth == 0")
		})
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
			return measure(b, jq)
		}},
		contender{"peek --file --where", count, func() sample {
			return tool(b, q.operator, "peek", "--file", "all.jsonl", "--where", "body.customer == 7", "-o", "jsonl")
		}},
	)
}

func BenchmarkScale(b *testing.B) {
	eachBacklog(b, func(b *testing.B, q *backlog) {
		scale := func(name string, at func(name string, count int) contender) {
			b.Run(name, func(b *testing.B) { race(b, 1, at(fmt.Sprint(*large/10), *large/10), at(fmt.Sprint(*large), *large)) })
		}
		scale("bare", func(name string, n int) contender { return q.looper(name, n, false) })
		scale("all", func(name string, n int) contender { return q.replayer(name, q.operator, n, n, "--all") })
		scale("rotate", func(name string, n int) contender {
			return q.replayer(name, q.operator, n, n/5, "--where", "body.fifth == 0", "--rotate")
		})
	})
}

func BenchmarkLargeMessages(b *testing.B) {
	const count = 200
	q := newBacklog(b, "classic")
	q.bodySize = 15_000_000
	race(b, 1, q.replayer("replay --all, 200 of 15 MB", q.operator, count, count, "--all"))
}

func BenchmarkRate(b *testing.B) {
	q := newBacklog(b, "classic")
	limited := func(rate int) contender {
		return q.replayer(fmt.Sprint("--rate ", rate), q.operator, 10*rate, 10*rate, "--all", "--rate", fmt.Sprint(rate))
	}
	race(b, 1, limited(20), limited(500), limited(4000))
}

func BenchmarkStreamScan(b *testing.B) {
	const count = 1_000_000
	q := newBacklog(b, "classic")
	q.fillStream("log", count)
	race(b, 1,
		contender{"plain 0-9-1 consumer", count, func() sample { return baseline(func() { q.bareStreamRead("log", count) }) }},
		contender{"stream read --where", count, func() sample {
			return tool(b, q.operator, "stream", "read", "log", "--where", "body.n % 1000 == 7", "-o", "jsonl")
		}},
	)
}
