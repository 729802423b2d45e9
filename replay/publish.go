package replay

import (
	"context"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/message"
)

// publishing is the stage that sends decided moves in batches, each as large as the pacer and
// batchSlots allow.
type publishing struct {
	*Pipeline
	published chan<- *move
	// tried has the exchanges that a message has gone to.
	tried map[string]bool
	// sentAt is when the last batch began to go.
	sentAt time.Time
	// round numbers the tries at a batch.
	round int
}

func (r *Pipeline) publish(ctx context.Context, decided <-chan *move, published chan<- *move) {
	p := publishing{Pipeline: r, published: published, tried: map[string]bool{}}
	waiting := gather(decided, nil)
	isConnected := len(waiting) > 0 && r.awaitSink()
	for ; isConnected && len(waiting) > 0; waiting = p.refill(ctx, decided, waiting) {
		n, err := p.Gate.passCanaries(ctx, waiting, func() error { return p.drain(ctx) })
		if err == nil && n > 0 {
			n, err = p.awaitSequence(ctx, waiting[:n])
		}
		if err == nil && n > 0 {
			n, err = p.awaitRoomForBatch(ctx, waiting[:n])
		}
		if err == nil && n > 0 {
			n, err = p.admit(ctx, waiting[:n])
		}
		if err == nil && n > 0 {
			err = p.send(ctx, waiting[:n])
			waiting = slices.Delete(waiting, 0, n)
		}
		if err != nil {
			r.stop(err)
			break
		}
	}
	for waiting = gather(decided, waiting); len(waiting) > 0; waiting = gather(decided, nil) {
		for _, mv := range waiting {
			r.ahead.Release(mv.slots)
			r.Source.Keep(mv.Item)
			r.unfinished.Done()
		}
	}
}

// awaitSink reports whether the sink can be used, and otherwise stops the run.
func (r *Pipeline) awaitSink() bool {
	if r.AwaitSink == nil {
		return true
	}
	err := r.AwaitSink()
	if err != nil {
		r.stop(err)
	}
	return err == nil
}

// refill returns the moves that are left waiting, followed by those that have been decided since.
func (p *publishing) refill(ctx context.Context, decided <-chan *move, left []*move) []*move {
	batch := gather(decided, left)
	if len(left) > 0 {
		return batch // These have waited already.
	}
	return p.letGrow(ctx, decided, batch)
}

// letGrow waits for more moves to join a small batch, since each batch costs a sync of the journal and a
// selection's messages come one by one. It waits no longer than one glance from the previous batch.
//
// Nothing in the batch has been recorded or sent yet, so a kill during the wait leaves it in its source.
func (p *publishing) letGrow(ctx context.Context, decided <-chan *move, batch []*move) []*move {
	const ampleSlots = window / 4
	due := time.After(time.Until(p.sentAt.Add(glance)))
	for slots := slotsOf(batch); slots < ampleSlots; {
		select {
		case mv, open := <-decided:
			if !open {
				return batch
			}
			batch = append(batch, mv)
			slots += mv.slots
		case <-p.sourceFull:
			return gather(decided, batch)
		case <-due:
			return batch
		case <-ctx.Done():
			return batch
		}
	}
	return batch
}

func slotsOf(batch []*move) (slots int64) {
	for _, mv := range batch {
		slots += mv.slots
	}
	return slots
}

// admit waits until the pace lets the first n moves go, and takes their room in the window. n is 0 if it
// has only waited for a target.
//
// The first message for each exchange has the whole window to itself. If the broker closes the
// channel over it, for want of permission say, it is certain which was refused, and none is in doubt.
func (p *publishing) admit(ctx context.Context, waiting []*move) (n int, err error) {
	allowed, paced := 0, 0
	if waiting[0].paced() || p.Gate.unlimited() {
		if allowed, err = p.Gate.admit(ctx, len(waiting), func() error { return p.drain(ctx) }); err != nil {
			return 0, err
		}
	}
	fitting, err := p.fit(ctx, waiting)
	if err != nil {
		return 0, err
	}
	for _, mv := range waiting[:fitting] {
		mv.alone = mv.publishes() && !p.tried[mv.out.Exchange]
		if n == 0 {
			err = p.flight.Acquire(ctx, mv.room())
		} else if mv.alone || mv.paced() && paced == allowed || !p.flight.TryAcquire(mv.room()) {
			break
		}
		if err != nil {
			return 0, err
		}
		if mv.alone {
			p.tried[mv.out.Exchange] = true
		}
		n++
		if mv.paced() {
			paced++
		}
		for _, m := range mv.meters() {
			m.record(m.loadOf(mv))
		}
	}
	p.Gate.spent(waiting[:n])
	return n, nil
}

// awaitSequence returns how many of the first moves their keys let go. If the first has to wait, it does.
func (p *publishing) awaitSequence(ctx context.Context, waiting []*move) (int, error) {
	if n := p.sequence.clear(waiting); n > 0 {
		return n, nil
	}
	if err := p.drain(ctx); err != nil {
		return 0, err
	}
	return p.sequence.clear(waiting), ctx.Err()
}

// awaitRoomForBatch returns how many of the first moves make a batch, once the window has room for them all. Filling
// whatever room there is would split the window into ever more batches, which then queue at each stage.
func (p *publishing) awaitRoomForBatch(ctx context.Context, waiting []*move) (int, error) {
	n, slots := 1, waiting[0].slots
	for ; n < len(waiting) && slots+waiting[n].slots <= batchSlots; n++ {
		slots += waiting[n].slots
	}
	return n, p.awaitRoom(ctx, slots)
}

// drain waits until nothing is in flight.
func (p *publishing) drain(ctx context.Context) error { return p.awaitRoom(ctx, window) }

func (p *publishing) awaitRoom(ctx context.Context, slots int64) error {
	err := p.flight.Acquire(ctx, slots)
	if err == nil {
		p.flight.Release(slots)
	}
	return err
}

// send records and publishes a batch. Whatever happens, each move is passed on or kept.
func (p *publishing) send(ctx context.Context, batch []*move) error {
	p.sentAt = time.Now()
	p.sequence.depart(batch)
	entries := make([]journal.Entry, 0, len(batch))
	for _, mv := range batch {
		p.ahead.Release(mv.slots)
		if mv.Stay == nil {
			entries = append(entries, p.entryOf(mv))
		}
	}
	var number, sent int
	var err error
	if len(entries) > 0 {
		if number, err = p.Journal.Intend(entries); err != nil {
			for _, mv := range batch {
				p.Source.Keep(mv.Item)
			}
			p.finish(batch)
			return err
		}
	}
	withholdWhatNoLongerFits(ctx, batch)
	outgoing := make([]*message.Message, 0, len(batch))
	for _, mv := range batch {
		if mv.publishes() {
			outgoing = append(outgoing, mv.out)
		}
	}
	if len(outgoing) > 0 {
		sent, err = p.Sink.Publish(outgoing)
	}
	for _, mv := range batch {
		if mv.Stay == nil {
			mv.number = number
			number++
		}
		if mv.publishes() {
			mv.sent = sent > 0 // The sink sends in order, so those that it has sent are the first.
			sent--
		}
		p.published <- mv
	}
	return err
}

func (r *Pipeline) entryOf(mv *move) journal.Entry {
	e := journal.Entry{
		Ref: mv.ref(), Position: mv.Position, Variant: mv.Variant(), Behind: mv.Behind, PutBack: mv.KeptBy != "",
		To: mv.target(), Aside: mv.Aside, Again: mv.Again, Superseded: mv.superseded, Trace: mv.Trace,
	}
	if !mv.Aside && !mv.requeued {
		r.causes.describe(&e, mv.Letter)
	}
	return e
}

func (mv *move) publishes() bool { return mv.Stay == nil && mv.withheld == nil && mv.out != nil }
func (mv *move) isHeld() bool    { return mv.Tag != broker.Tag{} }
func (mv *move) paced() bool     { return mv.Stay == nil && !mv.Aside && !mv.superseded }

func (mv *move) room() int64 {
	if mv.alone {
		return window
	}
	return mv.slots
}
