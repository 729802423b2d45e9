package broker

import (
	"context"
	"io"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A message that a consumer keeps returning is hardly ever ready, so an ordinary hold does not meet it. A catch is a
// hold whose consumer outranks the application's, and so is sent the message at its next return. It is sent every
// other message too, and keeps them all until it ends. It must not give one back sooner: the message would come
// straight back, and a quorum queue would use up its deliveries within milliseconds.

// catchPriority is above any that an application would choose.
const catchPriority = 1 << 30

// Catch makes a hold take whatever the queue delivers for a time, ahead of its other consumers.
type Catch struct {
	For time.Duration
	// Sift first takes the backlog at a low priority, for as long as that has been delivered before. The redelivered flag
	// does not say who has returned a message, or when. After the sifting it means that a consumer has done so just now.
	Sift bool
}

// catcher is a Catch under way. Only the taking goroutine touches it.
type catcher struct {
	Catch
	// timeUp is nil until the first page is opened.
	timeUp <-chan time.Time
	ended  bool
	// page is the one whose consumer has room, or nil.
	page     *page
	incoming <-chan amqp.Delivery
	closed   <-chan *amqp.Error
}

// Waited reports whether the message was in the backlog that a catch has sifted.
func (t Tag) Waited() bool { return t.page.sifts }

// awaitCatch puts the next arrivals in ready, if there are any.
func (h *Hold) awaitCatch(ctx context.Context) error {
	c := h.catcher
	if err := h.Err(); err != nil {
		return err
	}
	if c.page == nil {
		if err := h.openCatchPage(); err != nil {
			return err
		}
	}
	var idle <-chan time.Time
	if c.page.sifts {
		idle = time.After(idleCheck) // The consumers may have taken the rest of the backlog.
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-c.timeUp:
		h.EndCatch()
		return io.EOF
	case <-idle:
		h.cancelCatchPage()
	case first, open := <-c.incoming:
		if !open {
			c.page = nil
			return h.fail(h.consumerEnded(c.closed))
		}
		batch, _ := collect(first, c.incoming)
		h.enterCaught(batch)
		if len(c.page.sizes) >= c.page.prefetch {
			h.leaveFullCatchPage()
		}
	}
	return nil
}

func (h *Hold) openCatchPage() error {
	c := h.catcher
	size, err := h.roomForPage(h.opts.MaxMessages)
	if err != nil {
		return err
	}
	size = min(size, h.observer.Step())
	priority := catchPriority
	if c.Sift {
		now, err := h.askDepth()
		if err != nil {
			return h.fail(err)
		}
		// Without a consumer, as between two crashes of one, the message is itself in the backlog.
		if c.Sift = now.Ready > 0 && now.Consumers > 0; c.Sift {
			size, priority = min(size, now.Ready), pagePriority
		}
	}
	if h.halt(h.observer.Asking(size)); h.halted != nil {
		return h.halted
	}
	p := h.newPage()
	if err := h.channel(p, true); err != nil {
		return h.fail(err)
	}
	p.sifts, c.closed = c.Sift, p.ch.NotifyClose(make(chan *amqp.Error, 1))
	if c.incoming, err = h.subscribe(p, size, priority); err != nil {
		return h.fail(err)
	}
	go h.watchPage(p, p.ch.NotifyClose(make(chan *amqp.Error, 1)))
	if c.timeUp == nil {
		c.timeUp = time.After(c.For)
	}
	c.page = p
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pages = append(h.pages, p)
	return nil
}

// enterCaught counts arrivals as held, and shows them to the observer at once: the one that is sought may have no delivery left.
func (h *Hold) enterCaught(received []amqp.Delivery) {
	c, before := h.catcher, h.takenBytes
	batch, err := h.enterBatch(c.page, received)
	h.halt(err)
	for _, d := range batch {
		c.Sift = c.Sift && d.Redelivered // Returned messages come before all the others.
	}
	h.halt(h.observe(h.conn.socket, batch, h.takenBytes-before, roomForPages))
	h.ready = append(h.ready, batch...)
}

// leaveFullCatchPage needs no cancel, since a full consumer is sent nothing more.
func (h *Hold) leaveFullCatchPage() {
	c := h.catcher
	if h.opts.Attend {
		go h.attend(c.page, c.incoming)
	} else {
		h.cancelSoon(c.page)
	}
	h.leaveCatchPage()
}

func (h *Hold) cancelCatchPage() {
	c := h.catcher
	if err := h.cancel(c.page); err != nil {
		_ = h.fail(err)
		h.conn.abort() // Nothing else would end its deliveries.
	}
	for first := range c.incoming {
		batch, _ := collect(first, c.incoming)
		h.enterCaught(batch)
	}
	h.leaveCatchPage()
}

func (h *Hold) leaveCatchPage() {
	p := h.catcher.page
	h.catcher.page = nil
	if h.Err() == nil {
		h.halt(h.observer.Asking(0))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sizePagesBy(h.takenBytes, h.taken)
	h.closeIfEmpty(p)
}

// EndCatch lets the queue's consumers have its next messages again, and has Next return io.EOF. What has been taken
// stays held. It does nothing to a hold that is no catch. Only the taking goroutine may call it.
func (h *Hold) EndCatch() {
	c := h.catcher
	if c == nil {
		return
	}
	if c.page != nil {
		h.cancelCatchPage()
	}
	c.ended, h.ready = true, nil
}
