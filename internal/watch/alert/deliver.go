package alert

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

const (
	// The waits after failures double from a second up to longestRetry. No alert is given up for them.
	longestRetry = time.Minute
	pollInterval = 100 * time.Millisecond
)

// pace is when a receiver may next be called, by any watcher.
type pace struct {
	Next time.Time `json:"next"`
	// Rested is when it will take a whole burst again.
	Rested time.Time `json:"rested,omitzero"`
}

// isDue also holds for a time so far ahead that the clock must have been set back.
func (p pace) isDue() bool {
	left := time.Until(p.Next)
	return left <= 0 || left > longestWait
}

// after is the pace once a request has been answered.
func (p pace) after(r rate, asked time.Duration, now time.Time) pace {
	burst := time.Duration(r.burst) * r.period
	debt := min(max(p.Rested.Sub(now), 0), burst) + r.period
	return pace{Next: now.Add(max(r.gap, asked, debt+r.period-burst)), Rested: now.Add(debt)}
}

// Deliver sends messages as they fall due, until ctx ends. Each receiver has a goroutine of its own, so
// one that hangs holds up no other.
func (o *Outbox) Deliver(ctx context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	for {
		if o.countUnsent() > 0 {
			for _, s := range o.takeReadySenders() {
				sending.Go(func() { o.sendOne(ctx, s) })
			}
		}
		if wait.For(ctx, pollInterval) != nil {
			return
		}
	}
}

// takeReadySenders returns those that have a message due, and may send it now.
func (o *Outbox) takeReadySenders() (ready []*sender) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.senders {
		mustWait := func(l *Ledger) bool { return !l.known.Paces[s.name].isDue() }
		if s.isBusy || !s.pace.isDue() || time.Now().Before(s.retry) {
			continue
		}
		if slices.ContainsFunc(o.ledgers, mustWait) || len(o.due(s)) == 0 {
			continue
		}
		s.isBusy = true
		ready = append(ready, s)
	}
	return ready
}

func (o *Outbox) sendOne(ctx context.Context, s *sender) {
	r, claimed, err := o.claim(ctx, s)
	var outcome *outcome
	if r != nil {
		outcome = o.try(ctx, s.name, *r)
	}
	// What has been sent is recorded even during a stop.
	err = errors.Join(err, o.release(context.WithoutCancel(ctx), s, claimed, outcome))

	o.mu.Lock()
	defer o.mu.Unlock()
	s.isBusy = false
	if err != nil && ctx.Err() == nil {
		o.log.Error("alerts wait, as their delivery cannot be recorded", "error", err.Error())
		s.retry = time.Now().Add(longestRetry)
	}
}

// claim returns the receiver's next message, or nil if another watcher has been quicker. In each ledger that has news it
// puts the receiver's next call off until this one must be over, so that other watchers leave that news alone. If this
// process is killed, they take over after that time.
func (o *Outbox) claim(ctx context.Context, s *sender) (_ *request, claimed []*Ledger, _ error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, l := range ledgersOf(o.due(s)) {
		isFree := false
		err := l.update(ctx, func(state *State) {
			p := state.Paces[s.name]
			if isFree = p.isDue(); isFree {
				p.Next = time.Now().Add(requestTimeout + stopGrace)
				state.Paces[s.name] = p
			}
		})
		if err != nil || !isFree {
			return nil, claimed, err
		}
		claimed = append(claimed, l)
	}
	due := o.due(s)
	if len(due) == 0 {
		return nil, claimed, nil
	}
	// A message that the receiver will not take must not hold up those behind it.
	next := due[s.refusals%len(due)]
	isUnclaimed := func(l *Ledger) bool { return !slices.Contains(claimed, l) }
	if slices.ContainsFunc(ledgersOf([]message{next}), isUnclaimed) {
		return nil, claimed, nil
	}
	return &request{message: next, to: s.Receiver, schedule: o.schedule}, claimed, nil
}

// outcome is how a request has ended.
type outcome struct {
	request
	asked   time.Duration
	failure error
}

func (o *Outbox) try(ctx context.Context, receiver string, r request) *outcome {
	asked, failure := o.post(ctx, r)
	log := o.log.With("event", r.Event, "queue", r.Queue, "queues", len(r.about), "receiver", receiver)
	switch {
	case failure != nil:
		log.Warn("an alert was not delivered, and will be tried again", "error", failure.Error())
		o.count(Failed)
	case len(ledgersOf([]message{r.message})) > 0:
		log.Info("alert sent")
		fallthrough
	default:
		o.count(Sent) // Alertmanager's reminders are not worth a line each minute.
	}
	return &outcome{r, asked, failure}
}

// release ends a claim, and records the outcome, which is nil if nothing was sent. If a store cannot be written now, the
// next commit writes it.
func (o *Outbox) release(ctx context.Context, s *sender, claimed []*Ledger, out *outcome) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	for _, l := range claimed {
		if rested := l.known.Paces[s.name].Rested; rested.After(s.pace.Rested) {
			s.pace.Rested = rested
		}
	}
	var heard []item
	if out != nil {
		s.note(out, now)
		if out.failure == nil {
			heard = out.about
		}
	}
	p := s.pace
	for _, l := range claimed {
		l.change(func(state *State) bool {
			state.Paces[s.name] = p
			for _, i := range heard {
				if i.ledger == l {
					state.noteHeard(i, now)
				}
			}
			return true
		})
		err = errors.Join(err, l.update(ctx, func(*State) {}))
	}
	return err
}

func (s *sender) note(out *outcome, now time.Time) {
	s.pace = s.pace.after(rates[out.to.Format], out.asked, now)
	if out.failure == nil {
		s.failures, s.refusals, s.delivered = 0, 0, now
		return
	}
	if status, ok := errors.AsType[statusError](out.failure); ok && status.blamesMessage() {
		s.refusals++
	}
	if out.asked <= 0 {
		const mostDoublings = 6
		s.retry = now.Add(min(time.Second<<min(s.failures, mostDoublings), longestRetry))
	}
	s.failures++
}
