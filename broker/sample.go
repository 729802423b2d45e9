package broker

import (
	"errors"
	"slices"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
)

// This file is how a hold finds out, from samples, whether it needs AMQP 1.0 at all.

var (
	errUncovered = errors.New("it has had more messages returned to it than can be held, so giving some back would change their order")
	errNoSpare   = errors.New("its messages have too few deliveries left to be taken twice more")
)

// begin starts over AMQP 1.0 where earlier holds have called for that, and otherwise with a sample. Like all that
// follows, it returns the pages that it has kept, or none if it has given them back and left their sights.
func (h *Hold) begin(size int) ([]*intake, error) {
	c, was := h.choice, h.choice.Expected
	if h.opts.Get || !was.BreaksReaders && (!was.Native || was.Plain) {
		return h.sample(size)
	}
	// A failure and the two turns that may follow it each spend a delivery.
	if spares, _ := c.Arbiter.Spares(0, 3); was.BreaksLinks && !spares {
		return nil, errCannotTurn
	}
	c.stage = surveying
	return h.survey()
}

// sample takes a page over AMQP 0-9-1, and surveys it if its doubts call for that.
func (h *Hold) sample(size int) ([]*intake, error) {
	c := h.choice
	wasNative, isFirst := c.Expected.Native, c.stage == sampling && h.taken == 0
	if h.taken < c.comparedTo {
		size = min(size, c.comparedTo-h.taken) // On one page with further messages, these would go back whenever those are compared.
	}
	in := h.newIntake(h.taken, size)
	if isFirst {
		in.pace = h.pacer(in, max(size, SampleSize), c.wantsComparison)
	} else {
		beyond := h.pacer(in, size, c.wantsComparison)
		in.pace = func() int {
			if left := size - len(in.deliveries); left > 0 {
				return left
			}
			return beyond()
		}
	}
	c.forgetDoubts()
	err := h.takePlain(in, min(h.room(), largestPage))
	if isFirst && h.failedToConvert(err) && !h.opts.Get {
		c.stage = surveying
		return h.recoverFromSample(in)
	}
	c.stage = watching
	if err == nil && h.opts.Get {
		c.goBySigns(in)
	}
	if err != nil || len(in.sights) == 0 || h.opts.Get {
		return []*intake{in}, err
	}
	wanted := c.wantsComparison()
	if wanted && isFirst && h.isPlainBySize(in) {
		c.settleDoubts()
		wanted = false
	}
	// A drain would rather have its first messages come through its tail.
	if !wanted && (!isFirst || !c.drains || h.isHalted()) {
		return []*intake{in}, nil
	}
	if spares, _ := c.Arbiter.Spares(h.taken, 2); spares && h.isHalted() {
		in.markAll() // They stay for the next hold, which can compare them.
		return []*intake{in}, nil
	}

	byNack, obstacle := h.prepareReturn(in, wanted)
	isUnconnected := errors.Is(obstacle, ErrLost) || errors.Is(obstacle, ErrNoRoomForNative)
	switch {
	case obstacle == nil:
	case wasNative && isUnconnected:
		return nil, obstacle
	case errors.Is(obstacle, ErrNoNative):
		if c.stage = onlyPlain; c.doubts.Traces {
			c.notePlainAndNative()
		}
		return []*intake{in}, nil
	case wanted:
		c.Arbiter.Compared(Doubts{}, obstacle)
		// The next hold is to start over AMQP 1.0, unless it could not connect either.
		if c.goBySigns(in); c.Expected.Native && !isUnconnected {
			c.foundNative.Store(true)
			c.foundPlain.CompareAndSwap(false, c.Expected.Plain)
		}
		fallthrough
	default:
		return []*intake{in}, nil
	}
	if !c.drains {
		h.prepareRetaking(in)
	}
	if err := h.giveBackEarly(byNack, in); err != nil {
		return nil, err
	}
	c.base, c.sights = h.taken, in.sights
	if !wanted || h.isHalted() {
		return nil, nil
	}
	c.stage = surveying
	c.foundPlain.CompareAndSwap(false, !isFirst)
	return h.surveySample()
}

// isPlainBySize reports whether a sample is the whole queue, and its bodies add up to the queue's size. That leaves no
// byte for a message of AMQP 1.0, unless its body is still encoded, which is a trace. Of a message of MQTT, a queue
// counts only the body, so the size says nothing about one of those.
func (h *Hold) isPlainBySize(sample *intake) bool {
	c := h.choice
	hasSign := c.Expected.Native || c.doubts.Traces || c.doubts.mayBeMQTT
	addsUp := len(sample.sights) == c.Sized && h.total == c.Sized && sample.bytes == h.opts.Bytes
	return c.IsSized != nil && addsUp && !hasSign &&
		!slices.ContainsFunc(sample.deliveries, func(d Delivery) bool { return d.Message == nil || !c.IsSized(d.Message) })
}

// prepareRetaking lets one page take a sample again, since that has shown how large its messages are.
func (h *Hold) prepareRetaking(sample *intake) {
	count := len(sample.sights)
	h.mu.Lock()
	h.pageSize = max(h.pageSize, count/pageGrowth+1)
	h.sizePagesBy(sample.bytes, count)
	count = min(count, h.pageSize)
	h.mu.Unlock()
	if h.mayOpenAhead() {
		h.openSpare(count)
	}
}

func (c *choice) wantsComparison() bool {
	if !c.Expected.Native && len(c.doubts.Head) > 0 && !c.hasAskedOfOrigins {
		c.hasAskedOfOrigins = true
		c.Expected.Native = c.Arbiter.HasNativeConsumer(c.origins)
	}
	return c.Expected.Native || c.Arbiter.WantsComparison(c.doubts)
}

// prepareReturn says how a sample can be given back, or why not. For a survey, it also connects.
func (h *Hold) prepareReturn(sample *intake, forSurvey bool) (byNack bool, obstacle error) {
	spares, byNack := h.choice.Arbiter.Spares(h.taken, 2)
	switch {
	case !h.covers(sample):
		obstacle = errUncovered
	case !spares:
		obstacle = errNoSpare
	case forSurvey:
		if obstacle = h.dialScout(); errors.Is(obstacle, ErrLost) {
			obstacle = h.dialScout()
		}
	}
	return byNack, obstacle
}

// goBySigns is for a sample that cannot be compared. After any sign of AMQP 1.0, all that may be of that protocol is marked.
func (c *choice) goBySigns(sample *intake) {
	c.stage, c.uncompared = onlyPlain, true
	if c.Expected.Native = c.Expected.Native || c.doubts.Traces || c.SpeaksNative(c.origins...); c.Expected.Native {
		sample.markAll()
	}
}

// surveySample takes the sample again over AMQP 1.0, apart from the messages that the broker would fail to convert.
func (h *Hold) surveySample() ([]*intake, error) {
	c, sample := h.choice, h.choice.sights
	mostPages := min(mostRuns, h.awaitChannel())
	ready := c.readyAgain
	var err error
	var pages []*intake
	var seen []sight
	for at := 0; at < len(sample) && err == nil && !h.isHalted(); {
		size := runOf(sample[at:], func(s sight) bool { return s.unconvertible })
		isLast := len(pages) > 0 && len(pages)+1 >= mostPages
		if isLast {
			size = len(sample) - at
		}
		in := h.newIntake(h.taken+at, size)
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
		c.stage, c.sights, c.comparedTo = watching, sample, c.base+len(seen)
		if len(seen) < len(sample) {
			c.cutSample(sample)
		}
		h.client.hangUp(c.scout.close) // It has given everything back.
		c.scout = nil
		c.close(h.client)
		c.settleDoubts()
	}
	return kept, err
}
