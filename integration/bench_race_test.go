//go:build bench

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// sample is one timed run, with the processor time that the client and the broker spent on it.
// peak is the memory of a child process, and zero for a baseline in this one.
type sample struct {
	took, cpu, brokerCPU time.Duration
	peak                 int64
	// roundTrips is counted only over a link.
	roundTrips int
}

// brokerPID is the process of the node under test.
var brokerPID string

// cpuOf is a process's processor time so far, or zero if this machine does not show it.
func cpuOf(pid string) time.Duration {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 13 {
		return 0
	}
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * 10 * time.Millisecond
}

type contender struct {
	name string
	// count is the number of messages that it goes through.
	count int
	run   func() sample
}

// race prints each contender's median, and its rate as a share of the first one's.
func race(b *testing.B, rounds int, contenders ...contender) {
	contenders = append(contenders[:1:1], slices.DeleteFunc(contenders[1:], func(c contender) bool { return !strings.Contains(c.name, *only) })...)
	samples := make([][]sample, len(contenders))
	for round := range rounds {
		// A node is still tidying up after one run when the next begins, so each contender goes first in turn.
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			samples[i] = append(samples[i], contenders[i].run())
		}
	}
	fmt.Printf("\n%s, median of %d\n", b.Name(), rounds)
	ratios := make([][]float64, len(contenders))
	for i, c := range contenders {
		// A shared machine's speed drifts, so each run is set against the first contender's of the same round.
		var paired []float64
		for round, s := range samples[i] {
			paired = append(paired, c.rate(s)/contenders[0].rate(samples[0][round]))
		}
		slices.Sort(paired)
		ratios[i] = paired
	}
	for i, c := range contenders {
		peak := slices.MaxFunc(samples[i], func(a, b sample) int { return int(a.peak - b.peak) }).peak
		slices.SortFunc(samples[i], func(a, b sample) int { return int(a.took - b.took) })
		median := samples[i][rounds/2]
		fmt.Printf("  %-44s %7.3f s", c.name, median.took.Seconds())
		if median.roundTrips > 0 {
			fmt.Printf(" %4d round trips\n", median.roundTrips)
			continue
		}
		fmt.Printf(" %9.0f/s  share %5.2f (%.2f to %.2f)", c.rate(median), ratios[i][rounds/2], ratios[i][0], ratios[i][rounds-1])
		perMessage := func(cpu time.Duration) float64 { return cpu.Seconds() * 1e6 / float64(c.count) }
		fmt.Printf("  µs a message: client %3.0f, broker %3.0f", perMessage(median.cpu), perMessage(median.brokerCPU))
		if peak > 0 {
			fmt.Printf("  peak %3d MB", peak/1e6)
		}
		fmt.Println()
	}
	b.ReportMetric(0, "ns/op")
}

func (c contender) rate(s sample) float64 { return float64(c.count) / s.took.Seconds() }

func timed(work func()) sample {
	start := time.Now()
	work()
	return sample{took: time.Since(start)}
}

// baseline measures work that is done in this process.
func baseline(work func()) sample {
	own, broker := cpuOf("self"), cpuOf(brokerPID)
	s := timed(work)
	s.cpu, s.brokerCPU = cpuOf("self")-own, cpuOf(brokerPID)-broker
	return s
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// measure reads the peak from /proc, since a child's rusage starts at its parent's size.
func measure(b *testing.B, cmd *exec.Cmd, code int) (s sample) {
	var stderr transcript
	cmd.Stderr = &stderr
	start, broker := time.Now(), cpuOf(brokerPID)
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case err := <-done:
			if cmd.ProcessState.ExitCode() != code {
				b.Fatalf("%v: %v: %s", cmd.Args, err, &stderr)
			}
			s.took, s.cpu = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			s.brokerCPU = cpuOf(brokerPID) - broker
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
func tool(b *testing.B, o *operator, args ...string) sample { return toolExits(b, o, 0, args...) }

func toolExits(b *testing.B, o *operator, code int, args ...string) sample {
	cmd := exec.CommandContext(b.Context(), o.binary, args...)
	cmd.Dir, cmd.Env = o.home, o.env
	return measure(b, cmd, code)
}
