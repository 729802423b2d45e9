package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

// When a node dies, a quorum queue up to RabbitMQ 4.2 takes back only the messages whose consumer was
// still active. It keeps the rest from everyone until that node returns. But a page's consumer is
// normally cancelled before its first acknowledgement, since each one would draw another message onto
// a channel that is out of turn. The tail removes that need. It is a last page whose consumer stays
// while messages are settled, and it serves in one of two ways:
//
//   - It drains. Every further message comes through it, and each acknowledgement draws the next.
//   - It intercepts. The whole queue is held already, so only new arrivals could be drawn. The tail has
//     a higher priority than the other pages, so it gets those, in order, and the others get none.
//
// Either way it can take arrivals that nobody has asked for. They are counted and shown to the
// observer like any other message, and are handed out only after Extend.

const (
	// tailPrefetch covers the messages that a run has decided and those in flight, and as many again.
	tailPrefetch = 3 * Window
	// tailBatch is the most arrivals that are shown to the observer at once.
	tailBatch = 250
)

type tail struct {
	*page
	drains bool
	// stalled means that Next has just answered ErrFull for want of room on the tail.
	stalled bool
	// arrived is signalled when waiting has grown, and silent is closed once the consumer has ended.
	arrived, silent  chan struct{}
	stopIntercepting wait.Once

	// The rest is guarded by the hold's mu. waiting is what Next has not collected.
	waiting    []Delivery
	intercepts bool
	halted     error
}

// KeepConsumers has Settle leave the hold's consumers active, where it can, until CancelConsumers.
// A node's death then leaves no held message unreachable. The consumers can stay if the whole queue is
// held, or if drain is set, which says that nearly every message from here on will be settled. Messages
// that arrive meanwhile may be held too. It needs the option Attend, and only the taking goroutine may call it.
func (h *Hold) KeepConsumers(drain bool) error {
	h.AwaitPage()
	if !h.opts.Attend || h.tail != nil || h.catcher != nil {
		return nil
	}
	if !h.dry && h.taken < h.total {
		h.wantsDrain = drain
		return nil
	}
	if h.isChoosing() && h.choice.stage != watching {
		return nil // A tail could be sent a message that needs the other protocol. A link is never cancelled anyway.
	}
	prefetch := h.tailSize()
	ready, err := h.depth()
	if err != nil {
		return h.fail(err)
	}
	// A tail stops intercepting at half its size, and must not be there from the start.
	if ready >= prefetch/4 {
		return nil
	}
	return h.openTail(prefetch, false)
}

// CancelConsumers reverses KeepConsumers. It returns the messages that the hold has taken beyond
// Total, and whether the queue was at rest. If it was not, a message that was on its way may have
// gone back ahead of its turn. Only the taking goroutine may call it.
func (h *Hold) CancelConsumers() (beyond []Delivery, atRest bool) {
	h.dropTail()
	within := min(max(h.total-h.handed, 0), len(h.ready))
	beyond = h.ready[within:]
	for i := range beyond {
		if err := h.unstow(&beyond[i]); err != nil {
			h.halt(err)
			return beyond[:i], !h.restless
		}
	}
	return beyond, !h.restless
}

func (h *Hold) dropTail() {
	h.EndCatch()
	h.wantsDrain = false
	if h.tail != nil {
		h.retireTail()
	}
}

// tailSize is the prefetch that fits under the caps. It is 0 if no channel is free, or if the size
// of the messages is not known yet.
func (h *Hold) tailSize() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.typicalSize == 0 || len(h.pages) >= h.channels() {
		return 0
	}
	bytes := min(3*pageBytes, h.opts.MaxBytes-h.heldBytes)
	return max(min(tailPrefetch, h.opts.MaxMessages-h.held, int(bytes/h.typicalSize)), 0)
}

// startDrain opens the tail once the first pages have shown how large the messages are.
func (h *Hold) startDrain() error {
	sampled := h.taken > firstPage
	hasMore := !h.dry && h.taken < h.total && h.halted == nil
	if !h.wantsDrain || !h.opts.Attend || !sampled || !hasMore || !h.expectsPlain() {
		return nil
	}
	prefetch := h.tailSize()
	if prefetch == 0 || prefetch > h.observer.Step() {
		return nil
	}
	if h.halt(h.observer.Asking(prefetch)); h.halted != nil {
		return h.halted
	}
	h.wantsDrain = false
	return h.openTail(prefetch, true)
}

func (h *Hold) openTail(prefetch int, drains bool) error {
	p := h.newPage()
	if err := h.channel(p, false); err != nil {
		return h.fail(err)
	}
	t := &tail{
		page: p, drains: drains, intercepts: !drains,
		arrived: make(chan struct{}, 1), silent: make(chan struct{}),
	}
	if h.isChoosing() {
		h.choice.forgetDoubts()
	}
	closed := p.ch.NotifyClose(make(chan *amqp.Error, 1))
	incoming, err := h.subscribe(t.page, prefetch, tailPriority)
	if err != nil {
		return h.fail(err)
	}
	go h.watchPage(t.page, closed)
	h.mu.Lock()
	h.tail = t
	h.pages = append(h.pages, t.page)
	h.mu.Unlock()
	go h.receive(t, incoming)
	return nil
}

// receive counts what the tail is sent, until its consumer ends.
func (h *Hold) receive(t *tail, incoming <-chan amqp.Delivery) {
	defer close(t.silent)
	for first := range incoming {
		received, bytes := collect(first, incoming)
		batch, err := h.enterBatch(t.page, received)
		err = errors.Join(err, h.observe(h.conn.socket, batch, bytes, roomForTail))
		h.mu.Lock()
		crowded := t.held >= t.prefetch/2
		t.waiting = append(t.waiting, batch...)
		if t.halted == nil {
			t.halted = err
		}
		h.mu.Unlock()
		select {
		case t.arrived <- struct{}{}:
		default:
		}
		if crowded {
			h.stopIntercepting(t)
		}
	}
	if !t.cancelled.Load() && !t.ch.IsClosed() {
		_ = h.fail(errTakenBack)
	}
}

// collect adds to a delivery those that are already waiting behind it, and returns the size of their bodies.
func collect(first amqp.Delivery, incoming <-chan amqp.Delivery) (batch []amqp.Delivery, bytes int64) {
	batch, bytes = []amqp.Delivery{first}, int64(len(first.Body))
	for len(batch) < tailBatch && bytes < pageBytes {
		select {
		case d, open := <-incoming:
			if !open {
				return batch, bytes
			}
			batch = append(batch, d)
			bytes += int64(len(d.Body))
		default:
			return batch, bytes
		}
	}
	return batch, bytes
}

// enterBatch counts deliveries as held, on a page that is among the hold's already.
func (h *Hold) enterBatch(p *page, received []amqp.Delivery) (batch []Delivery, err error) {
	batch = make([]Delivery, len(received))
	for i := range received {
		batch[i].Message = fromDelivery(&received[i], h.queue)
		batch[i].sight = h.choice.seeOnTail(batch[i].Message, p.first+len(p.sizes)+i)
	}
	h.mu.Lock()
	for i := range received {
		if received[i].DeliveryTag != uint64(len(p.sizes))+1 {
			err = errSkippedTag
		}
		batch[i].Tag = Tag{p, len(p.sizes)}
		p.sizes = append(p.sizes, int32(len(received[i].Body)))
		h.heldBytes += int64(len(received[i].Body))
		h.takenBytes += int64(len(received[i].Body))
	}
	p.held += len(batch)
	h.held += len(batch)
	h.taken += len(batch)
	held := p.held
	h.mu.Unlock()

	if held > p.prefetch {
		// After a network partition the queue has taken the messages back, and delivers them anew.
		err = errTakenBack
	}
	if err != nil {
		err = h.fail(err)
	}
	return batch, err
}

// stopIntercepting cancels the pages that have room for a message, before the tail runs out of room itself.
func (h *Hold) stopIntercepting(t *tail) {
	t.stopIntercepting.Do(func() {
		h.settling.Lock()
		defer h.settling.Unlock()
		h.mu.Lock()
		t.intercepts = false
		roomy := slices.DeleteFunc(slices.Clone(h.pages), func(p *page) bool { return p == t.page || p.held == len(p.sizes) })
		h.mu.Unlock()
		if err := h.cancelAll(roomy); err != nil {
			_ = h.fail(err)
		}
	})
}

// keepsConsumer reports whether a page's messages can be acknowledged while its consumer is active.
func (h *Hold) keepsConsumer(p *page) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tail != nil && (p == h.tail.page || h.tail.intercepts)
}

// awaitTail puts the tail's next messages in ready, or retires a tail that can give no more.
func (h *Hold) awaitTail(ctx context.Context) error {
	t := h.tail
	tick := time.NewTicker(idleCheck)
	defer tick.Stop()
	watch := idleWatch{hold: h, since: time.Now()}
	for {
		h.mu.Lock()
		h.ready, t.waiting = beforeDoubt(t.waiting)
		held, failure, doubted := t.held, cmp.Or(h.failure, t.halted), len(t.waiting) > 0
		kept, overweight := held-len(h.ready)-len(t.waiting), h.heldBytes >= h.opts.MaxBytes
		uncollected := h.taken - h.handed - len(h.ready)
		h.mu.Unlock()
		if failure == nil && len(h.ready) > 0 {
			if err := h.count(); err != nil {
				return h.fail(err)
			}
		}

		// A caller that was told ErrFull has settled all that it is going to, so the rest stays.
		clogged, hasSettled := t.stalled && kept > t.prefetch/2, t.stalled || kept == 0
		t.stalled = false
		full := held >= t.prefetch && uncollected == 0
		switch {
		case failure != nil:
			return failure
		case doubted && len(h.ready) > 0:
			return nil
		case doubted && hasSettled:
			return h.resample()
		case doubted:
			t.stalled = true
			return ErrFull
		case clogged, overweight, full && !t.drains, t.drains && t.prefetch > h.observer.Step():
			h.retireTail()
			if err := h.count(); err != nil {
				return h.fail(err)
			}
			return nil
		case len(h.ready) > 0:
			return nil
		case full:
			t.stalled = true
			return ErrFull
		}

		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-t.arrived:
		case <-tick.C:
			dry, err := watch.check(0)
			if err != nil {
				return h.fail(err)
			}
			if dry {
				h.dry = true
				return io.EOF
			}
		}
	}
}

// retireTail turns the tail into an ordinary page that has no consumer.
func (h *Hold) retireTail() {
	t := h.tail
	h.stopIntercepting(t)
	h.settling.Lock()
	defer h.settling.Unlock()
	if h.Err() == nil && !h.awaitRest(t) {
		h.restless = true
	}
	if err := h.cancel(t.page); err != nil {
		_ = h.fail(fmt.Errorf("cancelling a consumer: %w", err))
		h.conn.abort() // Nothing else would end its deliveries.
	}
	<-t.silent
	if h.Err() == nil {
		h.halt(h.observer.Asking(0))
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	h.tail = nil
	h.ready = append(h.ready, t.waiting...)
	h.halt(t.halted)
	h.closeIfEmpty(t.page)
}

// awaitRest waits until no message is on its way to the tail, as one that meets a cancelled consumer is
// returned on its own. It gives up on a queue that is being fed without a pause.
func (h *Hold) awaitRest(t *tail) bool {
	const (
		pause    = 20 * time.Millisecond
		patience = 2 * time.Second
	)
	received := func() (count int, full bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		return len(t.sizes), t.held >= t.prefetch
	}
	for start, calm := time.Now(), 0; calm < 3; {
		before, full := received()
		if full {
			return true
		}
		ready, err := h.depth()
		if err != nil || time.Since(start) > patience {
			return false
		}
		time.Sleep(pause)
		calm++
		if after, _ := received(); ready > 0 || after > before {
			calm = 0
		}
	}
	return true
}
