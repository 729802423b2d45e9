package broker

import (
	"slices"
	"time"
)

// Release returns all that was not settled to the queue, in order, and disconnects.
//
// It closes a quorum queue's pages oldest first. A nack would send their messages to its tail, and
// closing the connection would shuffle the pages.
func (h *Hold) Release() error {
	defer h.conn.close()
	h.AwaitPage()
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
	patience := 3 * time.Second
	for group := range slices.Chunk(pages, together) {
		want, err := h.depth()
		if err != nil {
			return err
		}
		for _, p := range group {
			if err := h.conn.call(p.close); err != nil {
				return err
			}
			want += p.held
		}
		if !h.awaitDepth(want, patience) {
			// Others consume, or messages expire: the depth will not add up for later pages either.
			patience = 50 * time.Millisecond
		}
	}
	return nil
}

// awaitDepth gives up once the depth has not risen for as long as patience.
func (h *Hold) awaitDepth(want int, patience time.Duration) bool {
	highest, rose, start := -1, time.Now(), time.Now()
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
