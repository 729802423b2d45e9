package broker

import (
	"errors"
	"slices"
	"time"
)

// Release returns all that was not settled to the queue, in order, and disconnects.
//
// It closes a quorum queue's pages oldest first. Closing the connection would shuffle the pages.
func (h *Hold) Release() error { return h.release(false) }

// ReleaseByNack is Release for a quorum queue of RabbitMQ 4.3 or later, which then counts no failed
// delivery. Up to 4.2, a queue with no delivery limit would put the messages at its tail, and 3.13
// would shuffle them.
func (h *Hold) ReleaseByNack() error { return h.release(true) }

// AllBack reports whether a release has seen the queue's depth rise by all that it gave back.
func (h *Hold) AllBack() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.allBack
}

func (h *Hold) release(byNack bool) error {
	h.AwaitPage()
	h.dropTail()
	err := h.returnPages(byNack)
	h.choice.close(h.client)
	if err != nil || h.Err() != nil {
		h.conn.close() // This gives back the rest.
	} else {
		h.client.hangUp(h.conn.close)
	}
	return err
}

func (h *Hold) returnPages(byNack bool) error {
	h.settling.Lock()
	defer h.settling.Unlock()
	h.closing.Wait()
	h.mu.Lock()
	pages := h.pages
	h.pages, h.held, h.heldBytes = nil, 0, 0
	h.mu.Unlock()

	together := 1
	if !h.opts.Quorum {
		// A classic queue puts each message back in its place, which it searches for from the head. So
		// its pages go together, newest first. The wait still lets the next reader find them all.
		together = max(len(pages), 1)
		slices.Reverse(pages)
	}
	// Where others consume, or messages expire, the depth does not add up.
	const brief = 50 * time.Millisecond
	patience := 3 * time.Second
	if h.catcher != nil {
		patience = brief
	}
	allBack := true
	for group := range slices.Chunk(pages, together) {
		want, err := h.depth()
		if err != nil {
			return err
		}
		for _, p := range group {
			if err := h.giveBack(p, byNack); err != nil {
				return err
			}
			want += p.held
		}
		if !h.awaitDepth(want, patience) {
			patience, allBack = brief, false
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.allBack = allBack
	return nil
}

func (h *Hold) giveBack(p *page, byNack bool) error {
	if byNack && p.held > 0 && p.link == nil { // A link that is detached counts no failure either.
		// An active consumer would be sent its messages again at once.
		if err := h.cancel(p); err != nil {
			return err
		}
		const everything = 0
		err := h.conn.call(func() error { return errors.Join(p.ch.Nack(everything, true, true), p.ch.TxCommit()) })
		if err != nil {
			return err
		}
	}
	return h.close(p)
}

// awaitDepth gives up once the depth has not risen for as long as patience.
func (h *Hold) awaitDepth(want int, patience time.Duration) bool {
	highest := -1
	rose := time.Now()
	start := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		ready, err := h.depth()
		if err == nil && ready >= want {
			return true
		}
		if ready > highest {
			highest, rose = ready, time.Now()
		}
		if err != nil || time.Since(rose) > patience || time.Since(start) > h.conn.timeout {
			return false
		}
		time.Sleep(pause)
	}
}
