package broker

import (
	"context"
	"errors"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/message"
)

const (
	// SampleSize is how many messages at a queue's head decide whether AMQP 1.0 is needed, and how many a survey takes.
	SampleSize = fullPage
	// mostRuns bounds the pages of one survey, which must hold each unconvertible message over AMQP 0-9-1 to get past it.
	mostRuns = 64
)

var (
	errUncovered = errors.New("it has had more messages returned to it than can be held, so giving some back would change their order")
	errNoSpare   = errors.New("its messages have too few deliveries left to be taken twice more")
)

// fetchByProtocol is fetch for a hold that is choosing. protocols.go has the steps.
func (h *Hold) fetchByProtocol(size int) ([]Delivery, error) {
	c := h.choice
	var kept []*intake
	var err error
	if c.stage == sampling {
		kept, err = h.begin(size)
	} else if h.taken >= c.base+len(c.sights) {
		kept, err = h.survey()
	}
	switch {
	case err != nil:
		return nil, err
	case kept != nil:
		return h.enter(kept...), nil
	case h.halted != nil:
		return nil, nil
	case c.stage == onlyPlain:
		return h.fetchPlain(size)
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

// begin samples the queue, and surveys it if that is called for. Like all that follows, it returns the pages
// that it has kept, or none if it has given them back and left their sights.
func (h *Hold) begin(size int) ([]*intake, error) {
	c := h.choice
	if was := c.Expected; !h.opts.Get && (was.BreaksReaders || was.Native && !was.Plain) {
		// A failure and the two turns that may follow it each spend a delivery.
		if spares, _ := c.Arbiter.Spares(0, 3); was.BreaksLinks && !spares {
			return nil, errCannotTurn
		}
		c.stage = surveying
		return h.survey()
	}

	in := h.newIntake(0, size)
	isWanted := func() bool {
		if !c.Expected.Native && in.ids() != nil && !c.hasAskedOfOrigins {
			c.hasAskedOfOrigins = true
			c.Expected.Native = c.Arbiter.HasNativeConsumer(c.origins)
		}
		return c.Expected.Native || c.Arbiter.WantsComparison(in.ids(), c.traces, c.hints)
	}
	in.pace = h.pacer(in, max(size, SampleSize), isWanted)
	err := h.takePlain(in, min(h.room(), largestPage))
	c.stage = onlyPlain
	if h.failedToConvert(err) && !h.opts.Get {
		c.stage = surveying
		return h.recoverFromSample(in)
	}
	if err != nil || h.halted != nil || len(in.sights) == 0 || h.opts.Get {
		return []*intake{in}, err
	}

	wanted := isWanted()
	spares, byNack := c.Arbiter.Spares(0, 2)
	var obstacle error
	switch {
	case !h.covers(in):
		obstacle = errUncovered
	case !spares:
		obstacle = errNoSpare
	case wanted:
		if obstacle = h.dialScout(); errors.Is(obstacle, ErrLost) {
			obstacle = h.dialScout()
		}
	}
	if c.Expected.Native && errors.Is(obstacle, ErrLost) {
		return nil, obstacle
	}
	if wanted && obstacle != nil && !errors.Is(obstacle, ErrNoNative) {
		c.Arbiter.Compared(nil, obstacle)
	}
	// A drain would rather have these messages come through its tail.
	if obstacle != nil || !wanted && !c.drains {
		if c.traces {
			c.notePlainAndNative()
		}
		return []*intake{in}, nil
	}
	if err := h.giveBackEarly(byNack, in); err != nil {
		return nil, err
	}
	c.sights = in.sights
	if !wanted || h.halted != nil {
		return nil, nil
	}
	c.stage = surveying
	return h.surveySample(in.ids())
}

// ids are those of a sample's messages that may be native.
func (in *intake) ids() (ids []message.ID) {
	for _, s := range in.sights {
		if !s.isSurelyPlain {
			ids = append(ids, s.id)
		}
	}
	return ids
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
		if have == 0 {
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

// covers reports whether the pages up to this one can be given back without a change of order. A quorum queue puts
// them behind any messages that were returned to it earlier.
func (h *Hold) covers(last *intake) bool {
	end := last.page.first + len(last.page.sizes)
	return !h.opts.Quorum || last.dry || end >= h.total || h.choice.fresh && end >= h.choice.givenBack
}

// surveySample takes the sample again over AMQP 1.0, apart from the messages that the broker would fail to convert.
func (h *Hold) surveySample(ids []message.ID) ([]*intake, error) {
	c, sample := h.choice, h.choice.sights
	ready, err := h.depth()
	var pages []*intake
	var seen []sight
	for at := 0; at < len(sample) && err == nil && h.halted == nil; {
		size := runOf(sample[at:], func(s sight) bool { return s.unconvertible })
		isLast := len(pages) > 0 && len(pages)+1 >= min(mostRuns, h.channels())
		if isLast {
			size = len(sample) - at
		}
		in := h.newIntake(at, size)
		pages = append(pages, in)
		if sample[at].unconvertible || isLast {
			err = h.takePlain(in, size)
		} else {
			err = h.takeOverLink(in, c.scout, size)
		}
		if !isLast {
			seen = append(seen, in.sights...)
		}
		if at += size; in.dry {
			break
		}
	}
	if h.failedToConvert(err) {
		return h.recoverFromSurvey(ready, pages...)
	} else if err != nil {
		return nil, err
	}

	needsNative := c.Expected.Native
	for i, s := range seen {
		needsNative = needsNative || s.origin == amqp10.Native || s.origin == amqp10.Ambiguous && s.id == sample[i].id
	}
	kept, err := h.conclude(seen, pages...)
	if !needsNative && kept == nil && err == nil {
		c.stage, c.sights = onlyPlain, sample
		c.close()
		c.Arbiter.Compared(ids, nil)
	}
	return kept, err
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
	if !spares || len(seen) == 0 || h.halted != nil || isRight && (c.keeper == nil || first.page.link.conn == c.keeper) {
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
	if h.choice.scout == nil {
		h.choice.scout, err = h.client.dialNative(context.Background(), "reading "+h.queue+" over AMQP 1.0")
	}
	return err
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
		missing += h.awaitReturn(want + in.page.held)
	}
	h.forget(missing, pages...)
	return nil
}

// awaitReturn returns by how many the queue's depth stays short. If that cannot be told, the next request fails too.
func (h *Hold) awaitReturn(want int) (missing int) {
	patience := 3 * time.Second
	if h.choice.Contested || !h.opts.Quorum {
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
func (h *Hold) forget(missing int, pages ...*intake) {
	for _, in := range pages {
		h.choice.givenBack = max(h.choice.givenBack, in.page.first+len(in.deliveries))
		for _, d := range in.deliveries {
			if d.Message != nil {
				h.inMemory.Add(-int64(len(d.Body)))
			}
		}
	}
	h.halt(h.choice.Arbiter.GivenBack(h.taken, missing))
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
