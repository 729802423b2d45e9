package broker

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Settle removes messages from the queue for good. If it fails, any of them may or may not be gone.
func (h *Hold) Settle(tags []Tag) error {
	if h.readOnly {
		return ErrReadOnly
	}
	if len(tags) == 0 {
		return nil
	}
	h.settling.Lock()
	defer h.settling.Unlock()
	if err := h.Err(); err != nil {
		return err // The queue may have taken the messages back, and an acknowledgement would only seem to succeed.
	}
	// Acknowledging out of order takes the broker quadratic time.
	tags = slices.SortedFunc(slices.Values(tags), func(a, b Tag) int { return a.Position() - b.Position() })
	var parts [][]Tag
	for len(tags) > 0 {
		n := slices.IndexFunc(tags, func(t Tag) bool { return t.page != tags[0].page })
		if n < 0 {
			n = len(tags)
		}
		parts = append(parts, tags[:n])
		tags = tags[n:]
	}
	err := h.commitAnswered(parts)
	if err == nil {
		return h.Err()
	}
	for _, part := range parts {
		if p := part[0].page; p.link == nil && p.ch.IsClosed() {
			<-p.ended // The broker's reason says more than "not open".
		}
	}
	return h.fail(err)
}

// commitAnswered commits, and checks that the queue is there to hear it. A classic queue is asked afterwards. A
// quorum queue is asked first, since one that has just been emptied answers as one that has no leader does.
func (h *Hold) commitAnswered(parts [][]Tag) error {
	if h.opts.Quorum && !h.hasJustAnswered() {
		if err := h.awaitAnswer(); err != nil {
			return err
		}
	}
	if err := h.conn.call(func() error { return h.commit(parts) }); err != nil || h.opts.Quorum {
		return err
	}
	return h.awaitAnswer()
}

// answer is when a queue answered a question, and how long that took.
type answer struct {
	at   time.Time
	took time.Duration
}

// isFresh allows for one round trip, and for the sync of a journal. A nil answer is none.
func (a *answer) isFresh() bool {
	const leeway, longest = 20 * time.Millisecond, 500 * time.Millisecond
	return a != nil && time.Since(a.at) <= min(a.took+leeway, longest)
}

// AskAhead says that a Settle is about to follow. It starts on the question that must come before a quorum queue's
// acknowledgements, so that this travels while the caller makes its own checks.
func (h *Hold) AskAhead() {
	if !h.opts.Quorum || !h.askingAhead.TryLock() {
		return
	}
	go func() {
		defer h.askingAhead.Unlock()
		began := time.Now()
		var latest *answer
		if now, err := h.askDepth(); err == nil && !h.isLeaderless(now) {
			latest = &answer{time.Now(), time.Since(began)}
		}
		h.answered.Store(latest)
	}()
}

// hasJustAnswered reports whether the queue's answer to AskAhead is fresh. If not, a
// question that is under way is waited for.
func (h *Hold) hasJustAnswered() bool {
	if h.answered.Load().isFresh() {
		return true
	}
	h.askingAhead.Lock()
	defer h.askingAhead.Unlock()
	return h.answered.Load().isFresh()
}

// commit acknowledges each page's part in a transaction, and closes the pages that this empties.
func (h *Hold) commit(parts [][]Tag) error {
	var cancelled []*page
	for _, part := range parts {
		if p := part[0].page; !h.keepsConsumer(p) {
			cancelled = append(cancelled, p)
		}
	}
	if err := h.cancelAll(cancelled); err != nil {
		return err
	}
	err := h.conn.socket.cork(func() error {
		for _, part := range parts {
			if err := h.ack(part); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	var commits errgroup.Group
	for _, part := range parts {
		if p := part[0].page; p.link != nil {
			commits.Go(func() error { return p.link.accept(part, h.opts.Quorum) })
		} else {
			commits.Go(p.ch.TxCommit)
		}
	}
	if err := commits.Wait(); err != nil {
		return err
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	// The next page's turn is likely to come, and should not start with a wait.
	next := slices.Index(h.pages, parts[len(parts)-1][0].page) + 1
	if next < len(h.pages) && h.tail == nil {
		h.cancelSoon(h.pages[next])
	}
	for _, part := range parts {
		h.closeIfEmpty(part[0].page)
	}
	return nil
}

// closeIfEmpty needs mu locked.
func (h *Hold) closeIfEmpty(p *page) {
	if p.held > 0 || h.tail != nil && p == h.tail.page {
		return
	}
	h.pages = slices.DeleteFunc(h.pages, func(q *page) bool { return q == p })
	h.emptied++
	h.closing.Go(func() { h.closeEmptied(p) })
}

func (h *Hold) closeEmptied(p *page) {
	_ = h.close(p) // It holds nothing.
	h.mu.Lock()
	defer h.mu.Unlock()
	h.emptied--
}

// ack uses one frame for a run of messages with nothing unsettled before it.
func (h *Hold) ack(part []Tag) error {
	p := part[0].page
	h.mu.Lock()
	for _, t := range part {
		if p.sizes[t.index] < 0 {
			h.mu.Unlock()
			return errors.New("a message was settled twice")
		}
		h.heldBytes -= int64(p.sizes[t.index])
		p.sizes[t.index] = -1
	}
	h.held, p.held = h.held-len(part), p.held-len(part)
	for p.settled < len(p.sizes) && p.sizes[p.settled] < 0 {
		p.settled++
	}
	firstKept := p.settled
	h.mu.Unlock()

	if p.link != nil {
		return nil // It has no transaction to prepare.
	}
	for i, t := range part {
		leading := t.index < firstKept
		if leading && i+1 < len(part) && part[i+1].index < firstKept {
			continue
		}
		if err := p.ch.Ack(uint64(t.index)+1, leading); err != nil {
			return err
		}
	}
	return nil
}
