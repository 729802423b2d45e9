package broker

import (
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"
)

// This file is how a page gets its messages: by a consumer, or where that would do harm by basic.get.

func (h *Hold) get(in *intake, size int) error {
	p := in.page
	p.quiet.Do(func() {})
	for more := true; more && len(p.sizes) < size && in.pace() > 0; {
		var d amqp.Delivery
		err := h.conn.call(func() (err error) {
			d, more, err = p.ch.Get(h.queue, false)
			return err
		})
		if err != nil {
			return err
		}
		if more {
			in.add(&d)
		}
		in.dry = !more
	}
	return nil
}

// subscribe starts a page's consumer. Of two that have room, the one of higher priority gets the message.
func (h *Hold) subscribe(p *page, prefetch, priority int) (incoming <-chan amqp.Delivery, err error) {
	arguments := amqp.Table{"x-priority": priority}
	if h.opts.Quorum {
		arguments["x-consumer-timeout"] = consumerTimeout.Milliseconds()
	}
	err = h.conn.call(func() (err error) {
		if prefetch != p.prefetch {
			if err := p.ch.Qos(prefetch, 0, false); err != nil {
				return err
			}
			p.prefetch = prefetch
		}
		incoming, err = p.ch.Consume(h.queue, ConsumerTag, false, false, false, false, arguments)
		return err
	})
	return incoming, err
}

// consume fills a page in as many steps as the observer wants.
//
// A consumer's prefetch cannot be raised, and a second consumer on the channel would change the order in which
// the messages go back. So each step cancels the consumer and starts it again under the same tag, with a
// higher prefetch. A quorum queue takes that for the same consumer, and sends it only the difference. To a
// classic queue it is a new one.
func (h *Hold) consume(in *intake, size int) error {
	p := in.page
	var incoming <-chan amqp.Delivery
	for len(p.sizes) < size && h.halted == nil {
		step := min(size-len(p.sizes), h.observer.Step(), in.pace())
		if step == 0 {
			break
		}
		if h.halt(h.observer.Asking(step)); h.halted != nil {
			break
		}
		var err error
		if incoming != nil {
			const noWait = true // It is full, so no message can be on its way, and the channel's next request follows this one.
			err = h.conn.call(func() error { return p.ch.Cancel(ConsumerTag, noWait) })
		}
		in.asked = len(p.sizes) + step
		prefetch := step
		if h.opts.Quorum {
			prefetch = in.asked
		}
		if err == nil {
			incoming, err = h.subscribe(p, prefetch, pagePriority)
		}
		if err == nil {
			err = h.receiveUntil(in, in.asked, incoming, in.closed)
		}
		if in.dry = p.cancelled.Load(); err != nil || in.dry {
			return err
		}
		in.show()
	}
	// A full consumer is sent nothing more, so the next page need not wait for a cancel.
	switch {
	case incoming == nil:
		p.quiet.Do(func() {})
	case h.opts.Attend:
		go h.attend(p, incoming)
	default:
		h.cancelSoon(p)
	}
	return nil
}

// receiveUntil returns once the page has so many messages. If the queue runs dry first, it cancels the consumer.
func (h *Hold) receiveUntil(in *intake, count int, incoming <-chan amqp.Delivery, closed <-chan *amqp.Error) error {
	p := in.page
	tick := time.NewTicker(idleCheck)
	defer tick.Stop()
	watch := idleWatch{hold: h, count: len(p.sizes), since: time.Now()}
	// Passing &d to add puts d on the heap. Declared here, it is allocated once and not for each message.
	var d amqp.Delivery
	var open bool
	var verdicts <-chan idleVerdict
	for len(p.sizes) < count {
		select {
		case d, open = <-incoming:
			if !open {
				return h.consumerEnded(closed)
			}
			in.add(&d)
		case <-tick.C:
			in.show() // The rest may never come.
			if verdicts != nil {
				continue
			}
			if len(p.sizes) == 0 && time.Since(watch.since) > singleActiveWait {
				if err := h.yieldToSecondPage(); err != nil {
					return err
				}
			}
			// The broker's answer may come behind the whole page, which must not pile up in the library meanwhile.
			verdicts = watch.checkAside(len(p.sizes))
		case v := <-verdicts:
			verdicts = nil
			if v.err != nil {
				return v.err
			}
			if v.dry && v.count == len(p.sizes) {
				err := h.cancel(p)
				for d := range incoming {
					in.add(&d)
				}
				return err
			}
		}
	}
	return nil
}

// yieldToSecondPage stops attending if the second page is sent nothing. The queue then seems to have
// a single active consumer, and that is the first page's.
func (h *Hold) yieldToSecondPage() error {
	if !h.opts.Attend || h.taken > h.onFirstPage {
		return nil
	}
	h.opts.Attend = false
	h.settling.Lock()
	defer h.settling.Unlock()
	h.mu.Lock()
	pages := slices.Clone(h.pages)
	h.mu.Unlock()
	return h.cancelAll(pages)
}

// attend fails the hold if a full page's consumer hears anything. After a network partition the queue
// has taken the page back and delivers anew, and acknowledging the old tags would remove nothing.
func (h *Hold) attend(p *page, incoming <-chan amqp.Delivery) {
	if _, more := <-incoming; more || !p.cancelled.Load() && !p.ch.IsClosed() {
		_ = h.fail(errTakenBack)
	}
}

// cancel returns once the page has no consumer. An ack before that would draw a refill.
func (h *Hold) cancel(p *page) (err error) {
	p.quiet.Do(func() {
		p.cancelled.Store(true)
		err = h.conn.call(func() error { return p.ch.Cancel(ConsumerTag, false) })
	})
	return err
}

func (h *Hold) cancelAll(pages []*page) error {
	var cancels errgroup.Group
	for _, p := range pages {
		cancels.Go(func() error { return h.cancel(p) })
	}
	return cancels.Wait()
}

func (h *Hold) cancelSoon(p *page) {
	go func() { _ = h.cancel(p) }() // A failure closes the channel, which fails the hold.
}

func (h *Hold) consumerEnded(closed <-chan *amqp.Error) error {
	select {
	case reason := <-closed:
		if reason != nil {
			return h.conn.explain(reason)
		}
	default:
	}
	if _, err := h.depth(); err != nil {
		return err
	}
	return fmt.Errorf("%w: it cancelled the consumer, as it does when the queue is deleted", ErrLost)
}
