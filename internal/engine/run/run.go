package run

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// Run is a change in progress. Its exported methods are safe for concurrent use.
//
// It goes in two steps. First every part gets a journal, which says which of its messages are meant. Only then does
// each take its turn. The order matters. Say that orders.parked is replayed first, and that its messages fail again
// into orders.dlq, whose turn comes a minute later. Had that queue's messages not been listed by then, the run would
// take the new ones for its own, and send them a second time.
//
// A source that is alone waits for no other. It takes both steps at once, and so is read only once. So is one of many
// whose look can wait for its turn.
type Run struct {
	ID string
	// Pacer pauses the run and changes its rate.
	Pacer *replay.Pacer

	runner *Runner
	order  Order
	// listing is shared by the parts as they get their journals, and shared as they take their turns.
	listing, shared *shared
	// index is the journal that lists the parts. It is nil for a source that is alone, whose journal is the run's.
	index *journal.Writer
	began time.Time
	// resumed is false in the process that started the run. writeOff is as in past.
	resumed, writeOff bool
	remark            *journal.Remark
	// locks are on the run whose messages this one sends again.
	locks
	waiting waitingLooks

	mu    sync.Mutex
	parts []*part
	// unlisted counts the parts that are yet to get their journals.
	unlisted int
	// lostAt is when the broker was found to be away, by a part that was about to have its turn.
	lostAt time.Time

	done   chan struct{}
	result Result
	err    error
}

// Done is closed when the run has ended and let go of what it took.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns the result. Unless all went well there is also an error, with a *Incomplete behind it.
func (r *Run) Wait() (Result, error) {
	<-r.done
	return r.result, r.err
}

func (r *Run) drive(ctx context.Context) {
	defer close(r.done)
	defer r.unlock()
	defer r.order.closeOwnLook()
	if l := r.order.Look; r.order.Browsed {
		defer r.forgetMoved(l, l.Rows(""))
	}
	for _, p := range r.parts {
		if p.stage == partMoving {
			r.finish(ctx, p) // It has its source open, and must let go of it even if the run has been stopped.
		}
	}
	// There is a second round only under a limit, for the queues whose share of it was not yet known.
	for fresh := !r.resumed; ctx.Err() == nil; fresh = false {
		r.listAll(ctx, fresh)
		if !r.takeTurns(ctx) {
			break
		}
	}
	r.waiting.releaseAll()
	r.discardAfterSiblings(ctx)
	r.conclude(ctx)
}

// discardAfterSiblings gives another turn to each queue whose superseded messages had to wait for a later queue.
func (r *Run) discardAfterSiblings(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	r.set(func() {
		for _, p := range r.parts {
			if errors.Is(p.err, errSiblingsDue) {
				p.stage, p.err = partListed, nil
			}
		}
	})
	r.takeTurns(ctx)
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
			claims = append(claims, p.claim(r.order.Request))
		}
	}
	b := r.runner.budgetFor(ctx, planned, r.order.Request.Lineup != nil)
	b.aside = r.waiting.held
	r.runner.takeTurns(ctx, b, planned, claims, func(i int) {
		// A queue that is held would give a run that reaches it a wrong depth, and seem to have a consumer.
		r.waiting.release(func(p *part) bool { return p != due[i] && claims[i].meets(claim{reaches: []source.Place{p.Place}}) })
		r.takeTurn(ctx, due[i])
	})
	return len(due) > 0
}

// takeTurn runs one part to its end. Whatever stops it stops no other.
func (r *Run) takeTurn(ctx context.Context, p *part) {
	var t *transfer
	err := r.patiently(ctx, func() error {
		record, err := r.runner.readRecord(p.id)
		if err == nil {
			err = record.Admit(r.order.Request.Allow)
		}
		if err == nil {
			t, err = r.takeUp(ctx, p, r.order.Request.For(plan.Part{Request: &record.Request}))
		}
		return err
	})
	if errors.Is(err, ErrNothingToResume) {
		err = r.reload(p)
	}
	if t == nil {
		r.waiting.release(only(p))
		r.set(func() { p.stage, p.err = partPassed, err })
		return
	}
	r.set(func() { p.stage, p.transfer = partMoving, t })
	r.finish(ctx, p)
}

func (r *Run) finish(ctx context.Context, p *part) {
	result, err := p.transfer.drive(ctx)
	r.set(func() {
		p.stage, p.result, p.err = partEnded, result, err
		if r.index != nil && !r.order.Request.Observed && !r.order.Browsed {
			p.transfer = nil // It has every row that it read.
		}
	})
}

// transfers returns those that have begun, and have not been dropped.
func (r *Run) transfers() (begun []*transfer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.parts {
		if p.transfer != nil {
			begun = append(begun, p.transfer)
		}
	}
	return begun
}

// forgetMoved takes what the run has moved off the rows of a look that is being browsed.
func (r *Run) forgetMoved(l *look.Look, rows []int) {
	moved := map[source.Place]map[message.ID]int{}
	for _, p := range r.parts {
		if p.transfer != nil && !p.transfer.request.Source.IsCopied() {
			p.transfer.journal.Read(func(s *journal.State) {
				moved[p.Place] = maps.Clone(s.Done)
				for id, n := range s.DiscardedIDs {
					moved[p.Place][id] += n
				}
			})
		}
	}
	if len(moved) > 0 {
		l.Forget(moved, rows)
	}
}

// patiently tries again for as long as a run would wait for its broker. Otherwise a moment's outage would
// fail, one after the other, every queue that was waiting for its turn.
func (r *Run) patiently(ctx context.Context, try func() error) error {
	for {
		err := try()
		lost := errors.Is(err, broker.ErrLost)
		if lost {
			r.waiting.releaseAll() // The broker may be short of connections.
		}
		var away time.Duration
		r.set(func() {
			if !lost {
				r.lostAt = time.Time{}
			} else if r.lostAt.IsZero() {
				r.lostAt = time.Now()
			}
			away = time.Since(r.lostAt)
		})
		if !lost || away > r.runner.Timeout || wait.For(ctx, 500*time.Millisecond) != nil {
			return err
		}
	}
}

func (r *Run) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}
