package broker

import (
	"errors"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/message"
)

// This file is how a hold finds out, from the messages at a queue's head, whether it needs AMQP 1.0 at all.

var (
	errUncovered = errors.New("it has had more messages returned to it than can be held, so giving some back would change their order")
	errNoSpare   = errors.New("its messages have too few deliveries left to be taken twice more")
)

// begin samples the queue, and surveys it if that is called for. Like all that follows, it returns the pages
// that it has kept, or none if it has given them back and left their sights.
func (h *Hold) begin(size int) ([]*intake, error) {
	c, was := h.choice, h.choice.Expected
	if !h.opts.Get && (was.BreaksReaders || was.Native && !was.Plain) {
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
	if err == nil && h.opts.Get {
		c.goBySigns(in)
	}
	if err != nil || h.isHalted() || len(in.sights) == 0 || h.opts.Get {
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
	if was.Native && errors.Is(obstacle, ErrLost) {
		return nil, obstacle
	}
	if wanted && obstacle != nil && !errors.Is(obstacle, ErrNoNative) {
		c.Arbiter.Compared(nil, obstacle)
		// The next hold is to start over AMQP 1.0, unless it could not connect either.
		if c.goBySigns(in); c.Expected.Native && !errors.Is(obstacle, ErrLost) {
			c.foundNative.Store(true)
			c.foundPlain.CompareAndSwap(false, was.Plain)
		}
		return []*intake{in}, nil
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
	if !wanted || h.isHalted() {
		return nil, nil
	}
	c.stage = surveying
	return h.surveySample(in.ids())
}

// goBySigns is for a sample that cannot be compared. After any sign of AMQP 1.0, all that may be of that protocol is marked.
func (c *choice) goBySigns(sample *intake) {
	c.uncompared = true
	if c.Expected.Native = c.Expected.Native || c.traces || c.SpeaksNative(c.origins...); c.Expected.Native {
		sample.markAll()
	}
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

// surveySample takes the sample again over AMQP 1.0, apart from the messages that the broker would fail to convert.
func (h *Hold) surveySample(ids []message.ID) ([]*intake, error) {
	c, sample := h.choice, h.choice.sights
	ready, err := h.depth()
	var pages []*intake
	var seen []sight
	for at := 0; at < len(sample) && err == nil && !h.isHalted(); {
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
