package estate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/replay"
)

// Run is one change to many queues. It goes in two steps. First every queue is enrolled: it gets a
// journal that says which of its messages are meant. Only then does each take its turn, as an ordinary
// run that resumes that journal.
//
// The order matters. Say that orders.parked is replayed first, and that its messages fail again into
// orders.dlq, whose turn comes a minute later. Had orders.dlq not been enrolled by then, the run would
// take them for its own, and send them a second time.
//
// Its exported methods are safe for concurrent use.
type Run struct {
	ID string
	// Pacer pauses the whole run, and changes the rate that its queues share.
	Pacer *replay.Pacer

	estate  *Estate
	request plan.Request
	journal *journal.Writer
	began   time.Time
	rooms   map[string]*replay.Rooms
	// resumed is false for the first attempt. writeOff is as for any resume.
	resumed, writeOff bool
	after             func(run.Result)

	mu    sync.Mutex
	parts []*part
	// enrolling counts the queues that are yet to be enrolled.
	enrolling int
	// said has the warnings that have been given, and lostAt is when the broker was found to be away.
	said   map[remark]bool
	lostAt time.Time

	done   chan struct{}
	result run.Result
	err    error
}

// Done is closed when the run has ended and let go of what it took.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns the result. Unless all went well there is also an error, with a *run.Incomplete behind it.
func (r *Run) Wait() (run.Result, error) {
	<-r.done
	return r.result, r.err
}

func (r *Run) drive(ctx context.Context) {
	defer close(r.done)
	// There is a second round only under a limit, for the queues whose share of it was not yet known.
	for fresh := !r.resumed; ctx.Err() == nil; fresh = false {
		r.enrolAll(ctx, fresh)
		if !r.takeTurns(ctx) {
			break
		}
	}
	r.conclude(ctx)
	if r.after != nil {
		r.after(r.result)
	}
}

// takeTurns runs the parts that are waiting, and reports whether there were any.
func (r *Run) takeTurns(ctx context.Context) bool {
	var due []*part
	var planned []plan.Part
	var claims []claim
	for _, p := range r.parts {
		if p.isWaiting() {
			due = append(due, p)
			planned = append(planned, p.Part)
			claims = append(claims, p.claim(r.request))
		}
	}
	r.estate.takeTurns(ctx, planned, claims, false, func(i int) { r.takeTurn(ctx, due[i]) })
	return len(due) > 0
}

// takeTurn runs one part to its end. Whatever stops it stops no other.
func (r *Run) takeTurn(ctx context.Context, p *part) {
	var own *run.Run
	err := r.patiently(ctx, func() (err error) {
		own, err = r.resumePart(ctx, p)
		return err
	})
	if errors.Is(err, run.ErrNothingToResume) {
		err = r.reload(p)
	}
	if own == nil {
		r.set(func() { p.err, p.tried = err, true })
		return
	}
	r.set(func() { p.run = own })
	result, err := own.Wait()
	r.set(func() {
		p.take(result, err)
		if !r.request.Observed {
			p.run = nil // It has every row that it read.
		}
	})
}

func (r *Run) resumePart(ctx context.Context, p *part) (*run.Run, error) {
	runner, err := r.estate.In(p.Vhost)
	if err != nil {
		return nil, err
	}
	record, err := runner.Record(p.id)
	if err != nil {
		return nil, err
	}
	own := r.request.For(plan.Part{Request: &record.Request})
	own.Leader, own.Previewed = r.Pacer, p.Request != nil && !r.resumed
	own.Rooms = r.rooms[destinationVhost(r.request, p.Vhost)]
	return r.withoutRepeats(runner).Resume(ctx, p.id, own, r.writeOff)
}

// patiently tries again for as long as a run would wait for its broker. Otherwise a moment's outage would
// fail, one after the other, every queue that was waiting for its turn.
func (r *Run) patiently(ctx context.Context, try func() error) error {
	for {
		err := try()
		lost := errors.Is(err, broker.ErrLost)
		var away time.Duration
		r.set(func() {
			if !lost {
				r.lostAt = time.Time{}
			} else if r.lostAt.IsZero() {
				r.lostAt = time.Now()
			}
			away = time.Since(r.lostAt)
		})
		if !lost || away > r.estate.Home.Timeout || wait.For(ctx, 500*time.Millisecond) != nil {
			return err
		}
	}
}

// withoutRepeats returns a runner that gives each warning once, however many of its vhost's queues it holds for.
func (r *Run) withoutRepeats(runner *run.Runner) *run.Runner {
	quiet := *runner
	quiet.Events = func(e run.Event) {
		var known bool
		if warning, ok := e.(run.Warning); ok {
			key := remark{runner.Vhost.Settings.Vhost, warning.Text}
			r.set(func() {
				known = r.said[key]
				r.said[key] = true
			})
		}
		if !known {
			runner.Events(e)
		}
	}
	return &quiet
}

type remark struct{ vhost, text string }

func (r *Run) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}
