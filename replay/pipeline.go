// Package replay moves messages without losing one. A Selector picks them, a Mover decides what
// happens to each, Totals adds those decisions up, and a Pipeline carries them out:
//
//	decide -> record the intent -> publish -> await the confirm -> record it -> acknowledge
//
// The stages overlap, but for each message they come in that order.
package replay

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// The window covers a message from its intent to its acknowledgement, so a fault leaves at most
// one window in doubt. A large message takes a slot for each slotBytes, which bounds memory too.
const (
	window    = broker.Window
	slotBytes = 32 << 10
	// A batch waits for three answers in turn: its confirms, its target's count and its acknowledgement. With three
	// batches in the window, each of those is always on its way, and no batch queues behind another.
	batchSlots = window / 3
)

// Item is a message from a Source.
type Item struct {
	*letter.Letter
	// Tag is set for a held message, and Position for one in a stream or a file.
	Tag      broker.Tag
	Position journal.Position
	// Behind is as in journal.Entry.
	Behind message.ID
	// Doubt means that sending it may make a duplicate.
	Doubt bool
}

// Source is a queue, a stream or a file. Next and Settle are called from different goroutines.
type Source interface {
	// Next returns io.EOF at the end, and broker.ErrFull if it needs messages settled to go on.
	Next(ctx context.Context) (Item, error)
	// Settle removes messages that are safe elsewhere. A stream or a file does nothing.
	Settle(tags []broker.Tag) error
	// Keep takes back a message that stays. Any goroutine may call it.
	Keep(Item)
}

// Sink is the part of broker.Publisher that a run needs.
type Sink interface {
	Publish(batch []*message.Message) (sent int, err error)
	Confirm() ([]broker.Fate, error)
}

// Journal is the part of journal.Writer that a run needs.
type Journal interface {
	Intend(entries []journal.Entry) (first int, err error)
	SaveOriginals(originals []journal.Original) error
	Report(journal.Outcome) error
	Settled(entries []int) error
}

// Pipeline is one attempt at moving a source's messages.
type Pipeline struct {
	Source Source
	// Decide returns nil for a message that is to be left alone, and io.EOF to end the run with it.
	Decide func(ctx context.Context, item Item) (*Step, error)
	// Sink may be nil if nothing is published.
	Sink Sink
	// AwaitSink, if set, returns once the Sink can be used, or says why it cannot.
	AwaitSink func() error
	// Depth asks a target queue, even after the run was told to stop. It is absent if the queue is gone.
	Depth func(queue topology.Queue) topology.Fact[broker.Depth]
	// OnShortfall hears of a target that has no consumer, and yet has fewer messages than it was given.
	OnShortfall func(queue string, missing int)
	// OnRisk, if set, hears of a target, by its label, that may lose up to so many of the messages that were moved there.
	OnRisk func(target string, most int)
	// OnConfirms, if set, hears that a batch has its fates, and is going to be settled once it has been checked and recorded.
	OnConfirms func()
	Journal    Journal
	Gate       *Gate

	// ahead bounds what is decided but not sent, and flight is the window.
	ahead, flight *semaphore.Weighted
	// unfinished counts the moves that were decided and have been neither settled nor kept.
	unfinished sync.WaitGroup
	stop       context.CancelCauseFunc
	// sourceFull is signalled when no move can be decided until the earlier ones are settled.
	sourceFull chan struct{}
	// sequence outlasts one Do, so that a key's order holds over several.
	sequence sequence
	causes   causeNamer
}

// move is a message on its way through the stages.
type move struct {
	Item
	*Step
	slots  int64
	number int
	// sent means that the sink will report a fate. alone means that nothing else was in flight.
	sent, alone bool
	fate        broker.Fate
	// withheld is why a move that has its entry was not sent after all.
	withheld *Obstacle
	// cause is why the sink failed, where the fate is unknown.
	cause error
	// arrived means that it is safe elsewhere.
	arrived bool
	// countedBy is the canary that has it in a stage, if any.
	countedBy *target
}

// Do runs until the source ends or something stops it. Cancelling ctx stops new messages; those in
// flight are still confirmed and settled. It returns broker.ErrFull if the source could not go on.
// What became of each message is in the journal.
func (r *Pipeline) Do(parent context.Context) error {
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	r.stop = stop
	r.ahead = semaphore.NewWeighted(window)
	r.flight = semaphore.NewWeighted(window)
	r.sourceFull = make(chan struct{}, 1)
	decided, published, kept := make(chan *move, window), make(chan *move, window), make(chan *move, window)
	checked := make(chan []*move, window)

	var stages sync.WaitGroup
	var end, failure error
	stages.Go(func() {
		defer close(decided)
		end = r.decide(ctx, decided)
	})
	stages.Go(func() {
		defer close(published)
		r.publish(ctx, decided, published)
	})
	stages.Go(func() {
		defer close(kept)
		r.keep(published, kept)
	})
	stages.Go(func() {
		defer close(checked)
		r.confirm(kept, checked)
	})
	stages.Go(func() { failure = r.settle(checked) })
	stages.Wait()
	r.Gate.discountMisses()
	defer r.Gate.reportDropped(r.risk) // The gate's finish may yet find a canary dropped.

	switch {
	case failure != nil:
		return failure
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !errors.Is(end, io.EOF):
		return end
	}
	return r.Gate.finish(ctx)
}

// decide returns why it ended. What it had decided by then is still carried out, unless the
// source is lost: those messages could be sent but not removed.
func (r *Pipeline) decide(ctx context.Context, decided chan<- *move) (err error) {
	defer func() {
		if errors.Is(err, broker.ErrLost) {
			r.stop(err)
		}
	}()
	// waiting has the messages from the first whose decision was put off, in their order.
	var waiting []*move
	defer func() {
		for _, mv := range waiting {
			r.Source.Keep(mv.Item)
		}
	}()
	for {
		item, end := r.next(ctx, len(waiting) == 0)
		if end == nil {
			step, err := r.Decide(ctx, item)
			if step == nil || err != nil {
				r.Source.Keep(item)
			} else {
				waiting = append(waiting, &move{Item: item, Step: step, slots: min(1+int64(len(item.Body)/slotBytes), window)})
			}
			end = err
		}
		// The messages that wait take up the source's room, and it has more once they are settled.
		makesRoom := errors.Is(end, broker.ErrFull) && len(waiting) > 0
		for len(waiting) > 0 && !errors.Is(end, broker.ErrLost) && (end != nil || len(waiting) > waiting[0].lead) {
			if err := r.handOn(ctx, waiting[0], decided); err != nil {
				return err
			}
			waiting = slices.Delete(waiting, 0, 1)
		}
		if end != nil && !makesRoom {
			return end
		}
	}
}

// handOn completes a decision, and gives the move to the next stage.
func (r *Pipeline) handOn(ctx context.Context, mv *move, decided chan<- *move) (err error) {
	if mv.later != nil {
		if mv.Step, err = mv.later(); err != nil {
			return err
		}
	}
	if err := r.ahead.Acquire(ctx, mv.slots); err != nil {
		return err
	}
	r.unfinished.Add(1)
	decided <- mv
	return nil
}

// next asks the source. If that is full and mayWait is set, it asks again once every move has been settled.
func (r *Pipeline) next(ctx context.Context, mayWait bool) (Item, error) {
	if err := ctx.Err(); err != nil {
		return Item{}, err
	}
	item, err := r.Source.Next(ctx)
	if errors.Is(err, broker.ErrFull) && mayWait {
		select {
		case r.sourceFull <- struct{}{}:
		default:
		}
		r.unfinished.Wait()
		return r.Source.Next(ctx)
	}
	return item, err
}

// gather waits for one move, then adds those that are already waiting. It returns none at the end.
func gather(moves <-chan *move, batch []*move) []*move {
	if len(batch) == 0 {
		mv, open := <-moves
		if !open {
			return nil
		}
		batch = append(batch, mv)
	}
	for len(moves) > 0 && len(batch) < window {
		batch = append(batch, <-moves)
	}
	return batch
}

func (mv *move) ref() journal.Ref {
	return journal.Ref{ID: mv.ID(), MessageID: mv.ShownID()}
}

func (r *Pipeline) risk(target string, most int) {
	if r.OnRisk != nil {
		r.OnRisk(target, most)
	}
}
