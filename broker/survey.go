package broker

import (
	"context"
	"errors"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
)

const (
	// SampleSize is how many messages at a queue's head decide whether AMQP 1.0 is needed, and how many a survey takes.
	SampleSize = fullPage
	// mostRuns bounds the pages of one survey, which must hold each unconvertible message over AMQP 0-9-1 to get past it.
	mostRuns = 64
)

// fetchByProtocol is fetch for a hold that is choosing. protocols.go has the steps.
func (h *Hold) fetchByProtocol(size int) ([]Delivery, error) {
	c := h.choice
	var kept []*intake
	var err error
	switch {
	case c.stage == sampling && h.taken == 0:
		kept, err = h.begin(size)
	case c.isSampling():
		kept, err = h.sample(size)
	case h.taken >= c.base+len(c.sights):
		kept, err = h.survey()
	}
	switch {
	case err != nil:
		return nil, err
	case kept != nil:
		return h.enter(kept...), nil
	case h.isHalted(), c.stage == watching:
		return nil, nil
	}

	in, err := h.takeNextRun(size)
	if err != nil {
		return nil, err
	}
	// Messages have come or gone since the survey. A classic queue can have the page back without a change of order.
	const mostRetries = 3
	if !h.opts.Quorum && c.retries < mostRetries && slices.ContainsFunc(in.sights, func(s sight) bool { return s.isMisplaced }) {
		c.retries, c.sights = c.retries+1, nil
		return nil, h.giveBackEarly(false, in)
	}
	c.retries = 0
	return h.enter(in), nil
}

// takeNextRun takes surveyed messages, for as long as they need the same protocol.
func (h *Hold) takeNextRun(size int) (*intake, error) {
	c := h.choice
	ahead := c.sights[h.taken-c.base:]
	size = min(size, runOf(ahead, func(s sight) bool { return s.origin == amqp10.Native }))
	in := h.newIntake(h.taken, size)
	if ahead[0].origin != amqp10.Native {
		return in, h.takePlain(in, size)
	}
	if c.keeper == nil {
		if err := h.dialScout(); err != nil {
			return nil, err
		}
		c.keeper, c.scout = c.scout, nil
	}
	return in, h.takeOverLink(in, c.keeper, size)
}

// runOf counts the sights at the start that are of the first one's kind.
func runOf(sights []sight, kind func(sight) bool) int {
	if n := slices.IndexFunc(sights, func(s sight) bool { return kind(s) != kind(sights[0]) }); n >= 0 {
		return n
	}
	return len(sights)
}

// room is how many more messages the hold may take.
func (h *Hold) room() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return max(min(h.total-h.taken, h.opts.MaxMessages-h.held), 1)
}

// pacer fills a page that may be given back. It asks for few at first, to learn how large they are, and stops at so many
// messages or at a page's worth of bytes. But while mustCover holds it goes on through all that a quorum queue has had returned.
func (h *Hold) pacer(in *intake, count int, mustCover func() bool) func() int {
	h.mu.Lock()
	freeBytes, foretold := h.opts.MaxBytes-h.heldBytes, h.sizeOfTheRest()
	h.mu.Unlock()
	h.choice.fresh = false
	return func() int {
		have := len(in.page.sizes)
		switch {
		case have == 0 && h.isKnownToBeSmall():
			return count
		case have == 0:
			return min(firstPage, count)
		}
		fitting := func(bytes int64) int {
			return int(min(int64(max(have, firstPage)*pageGrowth), fullPage, bytes/max(in.bytes/int64(have), foretold, 1)+1))
		}
		switch free := freeBytes - in.bytes; {
		case free <= 0:
			return 0
		case have < count && in.bytes < pageBytes:
			return min(count-have, fitting(min(free, pageBytes-in.bytes)))
		case !h.covers(in) && mustCover():
			return fitting(min(free, pageBytes))
		}
		return 0
	}
}

// isKnownToBeSmall reports whether the whole of a classic queue fits into a page, going by its statistics.
func (h *Hold) isKnownToBeSmall() bool {
	o := h.opts
	return !o.Quorum && h.choice.Sized >= h.total && o.Bytes > 0 && o.Bytes <= min(pageBytes, o.MaxBytes)
}

// covers reports whether the pages up to this one can be given back without a change of order. A quorum queue puts
// them behind any messages that were returned to it earlier.
func (h *Hold) covers(last *intake) bool {
	end := last.page.first + len(last.page.sizes)
	return !h.opts.Quorum || last.dry || end >= h.total || h.choice.fresh && end >= h.choice.givenBack
}

// survey takes the next messages over AMQP 1.0, knowing nothing of them.
func (h *Hold) survey() ([]*intake, error) {
	c := h.choice
	ready, err := h.depth()
	if err != nil {
		return nil, err
	}
	in := h.newIntake(h.taken, 0)
	in.pace = h.pacer(in, c.window, func() bool { return true })
	c.window = min(2*c.window, SampleSize)
	conn := c.keeper
	if conn == nil || c.Expected.Plain || c.foundPlain.Load() {
		if err := h.dialScout(); err != nil {
			return nil, err
		}
		conn = c.scout
	}
	err = h.takeOverLink(in, conn, h.room())
	switch {
	case h.failedToConvert(err) && conn == c.scout:
		return h.recoverFromSurvey(ready, in)
	case err != nil:
		return nil, err
	case !h.covers(in):
		return c.keep(in), nil
	}
	return h.conclude(in.sights, in)
}

// conclude keeps a survey's pages if they are over the right protocol already, or cannot be given back.
func (h *Hold) conclude(seen []sight, pages ...*intake) ([]*intake, error) {
	c := h.choice
	spares, byNack := c.Arbiter.Spares(h.taken, 1)
	first := pages[0]
	isRight := len(pages) == 1 && first.page.link != nil && !slices.ContainsFunc(seen, func(s sight) bool { return s.origin != amqp10.Native })
	// The scout's connection is too likely to end for pages to pile up on it.
	if !spares || len(seen) == 0 || h.isHalted() || isRight && (c.keeper == nil || first.page.link.conn == c.keeper) {
		return c.keep(pages...), nil
	}
	c.follow(h.taken, seen)
	return nil, h.giveBackEarly(byNack, pages...)
}

// follow has the hold take these messages next.
func (c *choice) follow(position int, sights []sight) {
	c.base, c.sights, c.plain = position, sights, map[uint64]bool{}
	for _, s := range sights {
		plain, known := c.plain[s.body]
		c.plain[s.body] = s.origin != amqp10.Native && (plain || !known)
	}
}

// keep makes a survey's pages the hold's own. A scout that has any of them surveys no more.
func (c *choice) keep(pages ...*intake) []*intake {
	c.sights = nil
	if slices.ContainsFunc(pages, func(in *intake) bool { return in.page.link != nil && in.page.link.conn == c.scout }) {
		if c.keeper != nil {
			c.retired = append(c.retired, c.keeper)
		}
		c.keeper, c.scout = c.scout, nil
	}
	return pages
}

func (h *Hold) dialScout() (err error) {
	c := h.choice
	if c.dialed != nil {
		if c.scout = <-c.dialed; c.scout != nil && c.scout.socket.failed.Load() {
			c.scout = nil // It has died while it was waiting.
		}
		c.dialed = nil
	}
	if c.scout == nil {
		c.scout, err = h.newScout()
	}
	return err
}

// dialScoutAhead starts on the connection that dialScout is going to need.
func (h *Hold) dialScoutAhead() {
	if c := h.choice; c.scout == nil && c.dialed == nil && h.client.IsUnrationed() {
		dialed := make(chan *nativeConnection, 1)
		c.dialed = dialed
		go func() {
			scout, _ := h.newScout() // dialScout tries again, and has the reason.
			dialed <- scout
		}()
	}
}

func (h *Hold) newScout() (*nativeConnection, error) {
	return h.client.dialNative(context.Background(), "reading "+h.queue+" over AMQP 1.0")
}

// giveBackEarly returns pages that Next has never seen, in order.
func (h *Hold) giveBackEarly(byNack bool, pages ...*intake) error {
	missing := 0
	for _, in := range pages {
		want, err := h.depth()
		if err != nil {
			return err
		}
		in.page.held = len(in.deliveries)
		if err := h.giveBack(in.page, byNack); err != nil {
			return err
		}
		short := h.awaitReturn(want + in.page.held)
		missing += short
		h.choice.readyAgain = want + in.page.held - short
	}
	h.forget(EarlyReturn{Missing: missing}, pages...)
	return nil
}

// awaitReturn returns by how many the queue's depth stays short. If that cannot be told, the next request fails too.
func (h *Hold) awaitReturn(want int) (missing int) {
	patience := 3 * time.Second
	if h.choice.Contested {
		patience = 250 * time.Millisecond
	}
	if h.awaitDepth(want, patience) {
		return 0
	}
	if ready, err := h.depth(); err == nil {
		return max(want-ready, 0)
	}
	return 0
}

// forget follows the return of pages that Next has never seen.
func (h *Hold) forget(r EarlyReturn, pages ...*intake) {
	c := h.choice
	for _, in := range pages {
		c.givenBack = max(c.givenBack, in.page.first+len(in.page.sizes))
		if r.Forced && !in.dry {
			r.Count += in.asked
		} else {
			r.Count += len(in.deliveries)
		}
		for _, d := range in.deliveries {
			if d.Message != nil {
				h.inMemory.Add(-int64(len(d.Body)))
			}
		}
	}
	r.From, r.To, r.Turned, r.Repeats = h.taken, c.givenBack, c.turned, c.repeats
	h.halt(c.Arbiter.GivenBack(r))
	h.halt(h.observer.Asking(0))
}

// failedToConvert reports whether the broker has closed a connection as it does at a message that it cannot convert.
func (h *Hold) failedToConvert(err error) bool {
	if err != nil && h.conn.IsClosed() && h.conn.closeReason() != nil {
		err = translate(h.conn.closeReason()) // A channel may know only that it is closed.
	}
	refusal, refused := errors.AsType[*Refusal](err)
	return refused && refusal.Code == amqp.InternalError
}
