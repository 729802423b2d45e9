package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// The broker closes a connection at a message that it cannot convert: over AMQP 0-9-1 at a property that is a UUID,
// and over AMQP 1.0 at a decimal header. It does not say which message that was, and takes back all that
// were on their way. This file is how a hold goes on from there, as long as Next has seen nothing of that connection.

// ErrUnconverted is a lost connection after which the next hold will do better, as it is told this one's Findings.
var ErrUnconverted = fmt.Errorf("%w: it could not convert a message for the protocol in use. The next look takes that one over the other", ErrLost)

var errCannotTurn = remedy.Errorf("it has messages that only AMQP 1.0 can deliver and others that only AMQP 0-9-1 can, and too few deliveries "+
	"are left to find out which is which%s", remedy.Advise("lift the delivery limit with protect"))

var errTakenFrom = errors.New("messages were leaving it while this look was finding out which protocol each needs; try again once nobody else is reading it")

// recoverFromSample connects anew, and surveys a queue whose sample has ended the connection.
func (h *Hold) recoverFromSample(in *intake) ([]*intake, error) {
	conn, err := h.client.dial(context.Background(), "holding "+h.queue)
	if err != nil {
		return nil, err
	}
	conn.screen.mostFrame.Store(h.conn.screen.mostFrame.Load())
	h.conn.abort()
	h.conn, h.spare = conn, nil
	h.choice.foundNative.Store(true)
	h.choice.breaksReaders.Store(true)
	backlog, sure := h.backlog(in.asked)
	if h.forget(EarlyReturn{Forced: true, Missing: h.awaitReturn(h.total)}, in); h.isHalted() {
		return nil, nil
	}
	if h.opts.Quorum && backlog > in.asked {
		return h.turn(backlog, sure, in.asked, false)
	}
	return h.survey()
}

// recoverFromSurvey finds the message that has ended the scout's connection. ready is the depth before the survey.
func (h *Hold) recoverFromSurvey(ready int, pages ...*intake) ([]*intake, error) {
	c := h.choice
	asked := 0
	for _, in := range pages {
		asked += in.asked
		if in.page.link == nil {
			if err := h.giveBack(in.page, false); err != nil {
				return nil, err
			}
		}
	}
	backlog, sure := h.backlog(asked)
	h.dropScout(ready, pages...)
	c.sights = nil
	switch {
	case h.isHalted():
		return nil, nil
	case h.opts.Quorum && backlog > 1:
		return h.turn(backlog, sure, asked%backlog, true)
	case asked == 1:
		c.follow(h.taken, []sight{{unconvertible: true}})
		c.window = 1
		return nil, nil
	}
	// A classic queue has put them back in their places. Taking one, two, four and so on comes to it.
	c.window = 1
	return h.survey()
}

func (h *Hold) dropScout(ready int, pages ...*intake) {
	c := h.choice
	c.scout.abort()
	c.scout = nil
	c.foundPlain.Store(true)
	c.breaksLinks.Store(true)
	h.forget(EarlyReturn{Forced: true, Missing: h.awaitReturn(ready)}, pages...)
}

// backlog is how many returned messages a quorum queue has, after a failure at which so many had been asked for. The
// hold has itself returned sure of them. For the rest it has only figures that may be out of date.
func (h *Hold) backlog(asked int) (backlog, sure int) {
	c := h.choice
	sure = max(c.givenBack-h.taken, asked, 1)
	backlog = min(max(c.Returned-h.taken, sure), h.total-h.taken)
	c.givenBack = max(c.givenBack, h.taken+backlog)
	return backlog, sure
}

// turn surveys the messages that a quorum queue has had returned, and restores their order.
//
// The queue keeps those in a list, and adds each further return at its end. Say that it has a b c d, and that a
// connection fails with a and b on their way. It then has c d a b: the list has turned by 2. Taking one
// message and giving it back, or failing at it, turns the list by 1, and tells which protocol that message needs. So this
// goes on until it has seen them all and a is first again. Until something fails, it takes all the rest at once.
//
// A message at which it fails shows no count, and the list may be no longer than sure. If that is 1, failures in a row may
// all be at the same message, and are counted so.
func (h *Hold) turn(backlog, sure, turned int, singly bool) ([]*intake, error) {
	c := h.choice
	sights, isSeen, unseen := make([]sight, backlog), make([]bool, backlog), backlog
	defer func() { c.turned, c.repeats, c.isLeftTurned = 0, 0, c.isLeftTurned || turned != 0 }()
	for failures := 1; unseen > 0 || turned != 0; {
		c.turned, c.repeats = turned, failures/sure
		if h.isHalted() {
			return nil, nil
		}
		size := backlog - turned
		if singly {
			size = 1
		}
		if spares, _ := c.Arbiter.Spares(h.taken, 1); !spares && singly {
			return nil, errCannotTurn
		}
		ready, err := h.depth()
		if err == nil {
			err = h.dialScout()
		}
		if err != nil {
			return nil, err
		}
		// Whoever has taken from the list may have left only one message in it, and may be spending its deliveries too.
		if ready < h.total-h.taken && failures > 2 {
			return nil, errTakenFrom
		}
		in := h.newIntake(h.taken, size)
		switch err := h.takeOverLink(in, c.scout, size); {
		case h.failedToConvert(err):
			h.dropScout(ready, in)
			in.sights = nil
			if in.asked == 1 {
				in.sights = []sight{{unconvertible: true, origin: amqp10.Plain}}
			}
			singly = true
			failures++
		case err != nil:
			return nil, err
		default:
			failures, c.repeats = 0, 0
			spares, byNack := c.Arbiter.Spares(h.taken, 1)
			if !spares || in.dry || h.isHalted() {
				return c.keep(in), nil
			}
			if err := h.giveBackEarly(byNack, in); err != nil {
				return nil, err
			}
		}
		for i, s := range in.sights {
			if sights[turned+i] = s; !isSeen[turned+i] {
				isSeen[turned+i] = true
				unseen--
			}
		}
		turned = (turned + in.asked) % backlog
	}
	c.follow(h.taken, sights)
	return nil, nil
}
