//go:build bench

package integration

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

// Each benchmark runs its contenders in turn, several times over, on one node, and prints their
// medians side by side. Run them with -benchtime 1x, as make bench does.
var (
	rounds = flag.Int("rounds", 3, "how often each contender runs")
	large  = flag.Int("large", 1_000_000, "the larger depth of BenchmarkScale")
)

// sample is one timed run. peak and cpu are those of a child process, and zero for a baseline in this one.
type sample struct {
	took, cpu time.Duration
	peak      int64
}

type contender struct {
	name string
	// count is the number of messages that it goes through.
	count int
	run   func() sample
}

// race prints each contender's median, and its rate as a share of the first one's.
func race(b *testing.B, rounds int, contenders ...contender) {
	samples := make([][]sample, len(contenders))
	for range rounds {
		for i, c := range contenders {
			samples[i] = append(samples[i], c.run())
		}
	}
	fmt.Printf("\n%s, median of %d\n", b.Name(), rounds)
	var base float64
	for i, c := range contenders {
		peak := slices.MaxFunc(samples[i], func(a, b sample) int { return int(a.peak - b.peak) }).peak
		slices.SortFunc(samples[i], func(a, b sample) int { return int(a.took - b.took) })
		median := samples[i][rounds/2]
		rate := float64(c.count) / median.took.Seconds()
		if i == 0 {
			base = rate
		}
		fmt.Printf("  %-34s %7.2f s %9.0f/s  ratio %5.2f", c.name, median.took.Seconds(), rate, rate/base)
		if peak > 0 {
			fmt.Printf("  peak %3d MB  cpu %5.2f s", peak/1e6, median.cpu.Seconds())
		}
		fmt.Println()
	}
	b.ReportMetric(0, "ns/op")
}

func timed(work func()) sample {
	start := time.Now()
	work()
	return sample{took: time.Since(start)}
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// measure reads the peak from /proc, since a child's rusage starts at its parent's size.
func measure(b *testing.B, cmd *exec.Cmd) (s sample) {
	var stderr transcript
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case err := <-done:
			if err != nil {
				b.Fatalf("%v: %v: %s", cmd.Args, err, &stderr)
			}
			s.took, s.cpu = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return s
		case <-tick:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			if m := highWater.FindSubmatch(status); m != nil {
				kB, _ := strconv.ParseInt(string(m[1]), 10, 64)
				s.peak = kB << 10
			}
		}
	}
}

// tool runs the binary with no time limit of the harness's own.
func tool(b *testing.B, o *operator, args ...string) sample {
	cmd := exec.CommandContext(b.Context(), binary, args...)
	cmd.Dir, cmd.Env = o.home, o.env
	return measure(b, cmd)
}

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
			q.mover("bare loop", count, count, func() sample { return timed(func() { q.bareLoop(count) }) }),
			q.mover("shovel, on-confirm", count, count, func() sample { return q.shovel(count) }),
			q.replayer("replay --all", q.operator, count, count, "--all"),
			q.replayer("replay --all, 20 ms away", distant, count, count, "--all"),
			q.replayer("replay of every fifth", q.operator, count, count/5, "--where", "body.fifth == 0"),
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
			reader("bare consume, then release", func() sample { return timed(func() { q.bareConsume(count, false) }) }),
			reader("bare consume, acknowledging", func() sample { return timed(func() { q.bareConsume(count, true) }) }),
			reader("groups", func() sample { return tool(b, q.operator, "groups", dlq) }),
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
			return measure(b, jq)
		}},
		contender{"peek --file --where", count, func() sample {
			return tool(b, q.operator, "peek", "--file", "all.jsonl", "--where", "body.customer == 7", "-o", "jsonl")
		}},
	)
}

func BenchmarkScale(b *testing.B) {
	eachBacklog(b, func(b *testing.B, q *backlog) {
		small := *large / 10
		race(b, 1,
			q.replayer(fmt.Sprint("replay --all of ", small), q.operator, small, small, "--all"),
			q.replayer(fmt.Sprint("replay --all of ", *large), q.operator, *large, *large, "--all"),
		)
		fifth := []string{"--where", "body.fifth == 0", "--rotate"}
		race(b, 1,
			q.replayer(fmt.Sprint("--rotate, a fifth of ", small), q.operator, small, small/5, fifth...),
			q.replayer(fmt.Sprint("--rotate, a fifth of ", *large), q.operator, *large, *large/5, fifth...),
		)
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
		contender{"plain 0-9-1 consumer", count, func() sample { return timed(func() { q.bareStreamRead("log", count) }) }},
		contender{"stream read --where", count, func() sample {
			return tool(b, q.operator, "stream", "read", "log", "--where", "body.n % 1000 == 7", "-o", "jsonl")
		}},
	)
}
