package sim_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

// This file is what goes wrong during a command of a sequence.

// A command's life is a row of moments: one before each request to the broker, by its name, and one before each change
// to the disk, as "disk" and its kind.

// fault strikes at some moment after the nth whose name begins with after.
type fault struct {
	name      string
	after     string
	nth, skip int

	// It has one of these: happen can be done at any moment, onStep needs a request, and diskError a change to the disk.
	happen    func(*sim.Command)
	onStep    simbroker.Fault
	diskError error
	// lasts is how long its effects may outlast the command.
	lasts time.Duration
	// harmless means that it cannot make the broker take back messages that are on their way.
	harmless bool
}

// heartbeatsMissed is how long the broker takes to give up a silent connection.
const heartbeatsMissed = 30 * time.Second

// at gives a fault its moment. Most are aimed at the few steps between which a message is in two places or in none.
func (q *sequence) at(f fault) fault {
	aim := pick(q.random, []struct {
		after string
		most  int
	}{
		{"", 40}, {"", 120}, {"GET", 15}, {"basic.consume", 3}, {"basic.publish", 3}, {"basic.publish", 12}, {"basic.ack", 2},
		{"tx.commit", 1}, {"tx.commit", 3}, {"channel.close", 2}, {"disk write", 10}, {"disk sync", 4}, {"disk sync", 10},
	}...)
	f.after, f.nth, f.skip = aim.after, q.between(1, aim.most), pick(q.random, 0, 0, 0, 1, 1, 2, 3)
	return f
}

func (q *sequence) mishap(name string, happen func()) fault {
	return fault{name: name, happen: func(*sim.Command) { happen() }, harmless: true}
}

func onStep(kind simbroker.FaultKind, delay time.Duration) fault {
	return fault{name: string(kind), onStep: simbroker.Fault{Kind: kind, For: delay}, lasts: delay}
}

// drawSetback returns a fault that the command may well outlive.
func (q *sequence) drawSetback(j *job) fault {
	delay := pick(q.random, 60*time.Millisecond, time.Second, 6*time.Second, 12*time.Second, 70*time.Second)
	if q.mindsLateCopies(j) {
		delay = min(delay, time.Second)
	}
	switch draw := q.random.IntN(20); {
	case draw < 4:
		return onStep(simbroker.Cut, 0)
	case draw < 8:
		return onStep(simbroker.CutAnswer, 0)
	case draw < 10:
		return onStep(simbroker.Delay, delay)
	case draw < 12:
		return onStep(simbroker.DelayAnswer, delay)
	case draw < 13:
		return onStep(simbroker.Stall, heartbeatsMissed)
	case draw < 15:
		return onStep(simbroker.Nack, 0)
	case draw < 16:
		return onStep(simbroker.TakeBack, 0)
	case draw < 17:
		return fault{name: "restart", happen: func(*sim.Command) { q.Broker.Restart(delay) }, lasts: delay}
	case draw < 18:
		return fault{name: "alarm", lasts: delay, happen: func(*sim.Command) {
			q.Broker.SetAlarm("memory")
			time.AfterFunc(delay, func() { q.Broker.SetAlarm("") })
		}}
	case draw < 19, j.spared != nil:
		return q.mishap("purge", func() { q.Broker.Purge(q.Name, dlq) })
	}
	count := q.between(1, 10)
	return q.mishap("arrivals", func() { q.add(dlq, q.orders(dlq, count, time.Now())) })
}

// mindsLateCopies is for a limit that docs/guarantees.md states. A broker acts on what a blocked connection has sent even
// after the run has given that up, and such a late batch pushes messages out of a target that has been filled meanwhile,
// or arrives behind later messages of its key. So these jobs are not held up for longer than they wait.
func (q *sequence) mindsLateCopies(j *job) bool {
	return slices.Contains(j.args, limited) || slices.Contains(slices.Concat(j.args, j.planned), "--key") || j.args[0] == "resume" && q.mindingRunStopped
}

var kill = fault{name: "kill", happen: (*sim.Command).Kill}

func (q *sequence) powerCut(j *job) fault {
	chance := pick(q.random, nil, rand.New(rand.NewPCG(q.random.Uint64(), 0)))
	return fault{name: "power cut", happen: func(*sim.Command) { q.machines[j.operator].PowerCut(chance) }, lasts: heartbeatsMissed}
}

// drawEnd returns a fault that ends the command.
func (q *sequence) drawEnd(j *job) fault {
	switch draw := q.random.IntN(12); {
	case draw < 4:
		return kill
	case draw < 9:
		return q.powerCut(j)
	case draw < 10:
		return fault{name: "Ctrl-C", happen: (*sim.Command).Interrupt}
	case draw < 11:
		return fault{name: "disk error", diskError: syscall.EIO}
	}
	free := int64(q.random.IntN(300))
	return fault{name: "full disk", happen: func(*sim.Command) { q.machines[j.operator].Disk.SetFree(free) }}
}

// drawFaults leaves one command in six alone.
func (q *sequence) drawFaults(j *job) (all []fault) {
	if j.hasNoOtherFaults || q.oneIn(6) {
		return nil
	}
	for range pick(q.random, 0, 1, 1, 2, 3) {
		all = append(all, q.at(q.drawSetback(j)))
	}
	if len(all) == 0 || q.oneIn(2) {
		all = append(all, q.at(q.drawEnd(j)))
	}
	return all
}

// injector lets a command's faults strike, one after the other.
type injector struct {
	q       *sequence
	job     *job
	latency time.Duration

	mu      sync.Mutex
	pending []fault
}

func (in *injector) onStep(step simbroker.Step) simbroker.Fault {
	if f := in.strike(step.Request, step.Connection); f.onStep.Kind != "" {
		return f.onStep
	}
	if in.latency > 0 {
		return simbroker.Fault{Kind: simbroker.Delay, For: in.latency}
	}
	return simbroker.Fault{}
}

func (in *injector) onDisk(op simdisk.Op) error {
	switch op.Kind {
	case simdisk.Open, simdisk.Stat, simdisk.List, simdisk.Read:
		return nil
	}
	return in.strike("disk "+string(op.Kind), strings.TrimPrefix(op.Path, sim.StateFolder+"/")).diskError
}

func (in *injector) strike(moment, where string) fault {
	f, due := in.due(moment, where)
	if !due {
		return fault{}
	}
	q := in.q
	_, where, _ = strings.Cut(where, ": ")
	q.note("  operator %d: %s (%s) at %s %s", in.job.operator, f.name, f.lasts, moment, where)
	q.mu.Lock()
	q.faults.Add(f.name)
	in.job.struck.Store(true)
	if calm := time.Now().Add(f.lasts + time.Millisecond); calm.After(q.calmAt) {
		q.calmAt = calm
	}
	q.mu.Unlock()
	if f.happen != nil {
		f.happen(in.job.command)
	}
	return f
}

func (in *injector) due(moment, where string) (_ fault, due bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.pending) == 0 {
		return fault{}, false
	}
	f := &in.pending[0]
	if f.nth > 0 && strings.HasPrefix(moment, f.after) {
		f.nth--
	}
	if f.nth > 0 {
		return fault{}, false
	}
	if f.skip--; f.skip >= 0 || !f.suits(moment) || in.meetsAStatedRisk(f, moment, where) {
		return fault{}, false
	}
	in.pending = in.pending[1:]
	return *f, true
}

func (f *fault) suits(moment string) bool {
	switch onDisk := strings.HasPrefix(moment, "disk"); {
	case f.onStep.Kind == simbroker.Nack:
		return moment == "basic.publish"
	case f.onStep.Kind == simbroker.TakeBack:
		return moment == "basic.ack" || moment == "tx.commit" || moment == "basic.consume"
	case f.onStep.Kind != "":
		return !onDisk
	case f.diskError != nil:
		return onDisk
	}
	return true
}

// meetsAStatedRisk keeps the sequences clear of two of the remaining risks in docs/looking.md.
//
// The broker drops a message with no delivery left if its reader dies before saving it, which no client can prevent.
// moments_test.go holds that loss to its bound. Here a queue with such a message has its reader cut off only as that asks
// for more, by when it must have saved all that it has. And the next look would take an identical twin for the message
// that was saved and dropped, so while one of those is spent its reader is not cut off at all.
func (in *injector) meetsAStatedRisk(f *fault, moment, where string) bool {
	spent := in.q.spent()
	if f.harmless || spent == nil {
		return false
	}
	if slices.ContainsFunc(spent, in.q.hasTwin) {
		return true
	}
	isAtOnce := f.name == "kill" || f.name == "power cut" || f.onStep.Kind == simbroker.Cut
	return !isAtOnce || moment != "basic.consume" || !strings.HasSuffix(where, "holding "+dlq)
}

// awaitCalm waits until no fault is still at work.
func (q *sequence) awaitCalm() { time.Sleep(time.Until(q.calm())) }

func (q *sequence) calm() time.Time {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.calmAt
}
