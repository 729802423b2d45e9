//go:build bench

package integration

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var underCursor = regexp.MustCompile(`│ ›.*?(m\d+) `)

// keyTimes moves the cursor of a list down and up, and times each key until the emulator has drawn
// its effect, for as long as more says.
func keyTimes(ui *terminal, more func(n int) bool) (times []time.Duration) {
	var at string
	reaches := func(wanted func(name string) bool) {
		ui.await("the cursor", func() bool {
			m := underCursor.FindStringSubmatch(ui.screen())
			if m == nil || !wanted(m[1]) { // Half-way through a frame there may be no cursor.
				return false
			}
			at = m[1]
			return true
		})
	}
	reaches(func(string) bool { return true })
	for n, start := 0, at; more(n); n++ {
		times = append(times, timed(func() {
			ui.press([]string{"j", "k"}[n%2])
			reaches(func(name string) bool { return (name == start) == (n%2 == 1) })
		}).took)
		time.Sleep(time.Duration(n%7) * time.Millisecond) // Keys must not keep step with the frames.
	}
	return times
}

func printTimes(what string, times []time.Duration) {
	slices.Sort(times)
	ms := func(i int) float64 { return times[i].Seconds() * 1000 }
	fmt.Printf("  %-34s median %7.1f ms  95%% %7.1f ms  worst %7.1f ms  of %d\n", what, ms(len(times)/2), ms(len(times)*95/100), ms(len(times)-1), len(times))
}

func BenchmarkUI(b *testing.B) {
	const count = 100_000
	eachBacklog(b, func(b *testing.B, q *backlog) {
		q.reset(count)
		times := map[string][]time.Duration{}
		var order []string
		record := func(what string, took ...time.Duration) {
			if times[what] = append(times[what], took...); !slices.Contains(order, what) {
				order = append(order, what)
			}
		}
		peak := 0
		for range min(*rounds, 2) {
			start := time.Now()
			ui := q.ui("open", dlq).resize(160, 48).sees(" m0 ", " m3 ")
			record("from launch to the first rows", time.Since(start))
			record("a key, while taking", keyTimes(ui, func(n int) bool { return n < 100 && strings.Contains(ui.screen(), "reading") })...)
			ui.sees("100,000 held")
			record("from launch to all held", time.Since(start))
			record("a key, with all held", keyTimes(ui, func(n int) bool { return n < 200 })...)

			start = time.Now()
			ui.press("/body.fifth == 0", enter).sees("/body.fifth == 0 ·", " m0 ", " m5 ").loses(" m1 ")
			record("a filter's first rows", time.Since(start))
			record("a key, while filtering", keyTimes(ui, func(int) bool { return !strings.Contains(ui.screen(), "of 20,000") })...)
			record("a filter over all", time.Since(start))
			record("marking and planning all", timed(func() { ui.press(esc).sees("of 100,000 ─").press("ar").sees("Replay 100,000", "--all") }).took)

			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", ui.cmd.Process.Pid))
			q.must(err)
			kB, _ := strconv.Atoi(string(highWater.FindSubmatch(status)[1]))
			peak = max(peak, kB<<10)
			ui.quit()
			q.AwaitDepth(dlq, count)
		}
		fmt.Printf("\n%s, peak %d MB\n", b.Name(), peak/1e6)
		for _, what := range order {
			printTimes(what, times[what])
		}
		b.ReportMetric(0, "ns/op")
	})
}
