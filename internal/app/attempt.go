package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/replay"
)

// sharedMemory is how long before a shared run another host may have begun on the same queue.
// What was replayed since then has failed again, and is left alone.
const sharedMemory = 10 * time.Minute

// attempt is one pass of a run over its source, on one set of connections.
type attempt struct {
	run       *Run
	look      *Look
	cursor    *cursor
	selector  *replay.Selector
	publisher atomic.Pointer[broker.Publisher]
	copied    journal.Copied
	// movedBefore is the work of earlier attempts.
	movedBefore int
	// left is how many more messages were in the queue when the run began; later ones are not its business.
	left int
	// stranded, if set, says that messages of an earlier attempt are out of reach.
	stranded error
	// turning means that messages have been set aside, so that only a full turn restores the order.
	turning bool

	matched, aside, cameBack atomic.Int64
}

func (r *Run) attempt(ctx context.Context, look *Look) (err error) {
	if r.renewal == nil {
		look.busy.Lock()
		defer look.busy.Unlock()
	}
	at := &attempt{run: r, look: look, left: math.MaxInt}
	if at.selector, err = replay.NewSelector(r.req.Select); err != nil {
		return err
	}
	r.set(func() { r.current = at })
	if r.resumed {
		if err := at.reconcile(ctx); err != nil {
			return err
		}
		r.interrupted = r.interrupted && at.stranded != nil
	}
	r.journal.Read(func(s *journal.State) {
		at.selector.Deduct(s.Moved, s.Done)
		at.copied, at.turning = s.Copied(), s.Aside > 0
		r.set(func() { at.movedBefore = s.Moved })
	})
	if err := at.chooseCursor(ctx); err != nil {
		return err
	}

	engine := replay.Run{Source: at.cursor, Decide: at.decide, Deleted: r.deleted, Journal: r.journal, Pacer: r.Pacer}
	if r.req.Action != Discard || r.req.Rotate {
		publisher, err := at.connect(ctx)
		if err != nil {
			return err
		}
		defer publisher.Close()
		defer context.AfterFunc(ctx, func() { abortSoon(publisher) })()
		engine.Sink = publisher
	}
	if err := engine.Do(ctx); !errors.Is(err, broker.ErrFull) {
		return err
	}
	return nil // The coverage says that the cap was reached.
}

// deleted asks even after a run was told to stop, as what is in flight depends on the answer.
func (r *Run) deleted(q topology.Queue) bool {
	ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	for pause := 25 * time.Millisecond; ; pause *= 2 {
		depth, err := r.destination.Broker.Depth(ctx, q.Name)
		// A quorum queue that is being deleted looks empty and unused for a moment before it goes.
		dying := err == nil && depth == broker.Depth{} && q.Type != topology.Classic && q.Type != topology.Stream
		if !dying || pause > 100*time.Millisecond {
			return errors.Is(err, broker.ErrNotFound)
		}
		time.Sleep(pause)
	}
}

// abortSoon keeps a blocked or silent broker from holding up Ctrl-C.
func abortSoon(p *broker.Publisher) {
	for deadline := time.Now().Add(stopGrace); p.Blocked() == "" && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	p.Abort()
}

func (at *attempt) chooseCursor(ctx context.Context) error {
	r, look := at.run, at.look
	if at.cursor = r.renewal; at.cursor != nil {
		return nil
	}
	if r.req.Pace.Canary > 0 && look.queue != nil && !r.req.Rotate && !r.req.Shared && !look.coverage.Ended {
		// What fails again lands at the tail, and can be told from other arrivals only by reaching it.
		if look.coverage.Total <= r.app.opts.MaxHeld {
			if err := look.take(ctx, nil); err != nil {
				return err
			}
		}
	}
	selection := r.req.Select
	if r.req.Rotate || r.resumed {
		selection = replay.Selection{} // Every message counts towards the turn, or the run's depth.
	}
	previewed := r.borrows(look) && r.req.Select.Exact != nil
	at.cursor = look.cursor(look.candidates(selection), !previewed && !look.coverage.Ended)
	at.cursor.enough = at.satisfied
	return nil
}

// satisfied reports whether no further message could be selected or need setting aside.
func (at *attempt) satisfied() bool { return at.selector.Satisfied() && !at.turning }

func (at *attempt) connect(ctx context.Context) (*broker.Publisher, error) {
	r := at.run
	publisher, err := r.destination.Broker.Publisher(ctx, fmt.Sprintf("%s, run %s", r.req.Action, r.ID))
	at.publisher.Store(publisher)
	return publisher, err
}

// decide is the run's verdict on each message that it meets.
func (at *attempt) decide(ctx context.Context, item replay.Item) (*replay.Step, error) {
	r := at.run
	switch {
	case at.look.queue == nil && at.copied.Has(item.Place):
		return nil, nil
	case at.left == 0:
		return nil, io.EOF
	case at.look.queue != nil && r.sent(item.Letter):
		at.cameBack.Add(1)
		if item.Properties.Priority > 0 && at.look.Queue.MaxPriority > 0 {
			at.cursor.overtaken++
		}
		return nil, nil
	case at.satisfied():
		return nil, io.EOF
	}
	at.left--

	var step replay.Step
	var err error
	switch {
	case at.selector.Select(item.Letter):
		if r.visit != nil {
			r.visit(item.Letter)
		}
		if step, err = r.mover.Move(ctx, item.Letter); err == nil && step.Stay == nil {
			err = at.declareParking(ctx)
		}
		if err != nil {
			return nil, err
		}
		at.matched.Add(1)
	case r.req.Rotate:
		if step, err = r.mover.SetAside(ctx, item.Letter); err != nil {
			return nil, fmt.Errorf("message %s cannot be rotated: %w", item.ID(), err)
		}
		at.turning = true
		at.aside.Add(1)
	default:
		return nil, nil
	}
	r.sums.Add(&step)
	return &step, nil
}

// passedAll reports whether the attempt has met every message that the run is for: it has counted
// them off, or has reached the run's own, which line up behind them.
func (at *attempt) passedAll() bool {
	return at.left == 0 || at.cameBack.Load() > 0 && at.look.Queue.MaxPriority == 0 && !at.run.req.Shared
}

// declareParking waits for the first message that needs the queue, so that a selection that
// matches nothing creates nothing.
func (at *attempt) declareParking(ctx context.Context) error {
	site := &at.run.mover.Site
	if site.WillDeclare == "" {
		return nil
	}
	if err := site.Broker.DeclareQueue(ctx, site.WillDeclare, nil); err != nil {
		return needing(fmt.Sprintf("configure permission on %q, or a parking queue that exists", site.WillDeclare), err)
	}
	site.WillDeclare = ""
	return nil
}

// sent reports whether a message in the source is one that this run has already sent.
func (r *Run) sent(l *letter.Letter) bool {
	if l.KeptBy == r.ID {
		return true
	}
	if r.req.Action != Replay {
		return false
	}
	since := r.started.Truncate(time.Millisecond)
	if r.req.Shared {
		since = since.Add(-sharedMemory)
	}
	from, at, ok := convention.Replayed(l.Content())
	return ok && from == r.mover.From && !at.Before(since) && (r.req.Shared || !at.After(time.Now()))
}
