package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	native "github.com/Azure/go-amqp"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
)

// A page that is held over AMQP 1.0 has a link in place of a channel. The link is sent only what it has been given credit
// for, so it needs no cancelling, and when it is detached its messages go back in order.

// creditStep is below the 256 that the broker passes on to a queue at once. So a quorum queue has given
// out exactly what was asked for, even if the session then fails.
const creditStep = 200

type link struct {
	conn     *nativeConnection
	session  *nativeSession
	receiver *native.Receiver
	// receipts are the library's messages, without their content. It acknowledges only by them.
	receipts []*native.Message
}

func (h *Hold) attach(conn *nativeConnection) (*link, error) {
	l := &link{conn: conn}
	properties := map[string]any{"rabbitmq:priority": int32(pagePriority)}
	if h.opts.Quorum {
		properties["rabbitmq:consumer-timeout"] = uint32(consumerTimeout.Milliseconds())
	}
	return l, conn.call(func() (err error) {
		if l.session, err = conn.roomForLink(); err != nil {
			return err
		}
		const byHand = -1
		l.receiver, err = l.session.NewReceiver(context.Background(), amqp10.Address("", h.queue), &native.ReceiverOptions{
			Credit: byHand, Properties: properties, RequestedSenderSettleMode: native.SenderSettleModeUnsettled.Ptr(),
		})
		return err
	})
}

// takeOverLink fills a page over AMQP 1.0.
func (h *Hold) takeOverLink(in *intake, conn *nativeConnection, size int) error {
	return in.finish(h.fillOverLink(in, conn, size))
}

func (h *Hold) fillOverLink(in *intake, conn *nativeConnection, size int) (err error) {
	p := in.page
	p.quiet.Do(func() {})
	if p.link, err = h.attach(conn); err != nil {
		return err
	}
	for len(p.sizes) < size && !in.dry && !h.isHalted() {
		step := min(size-len(p.sizes), h.observer.Step(), in.pace(), creditStep)
		if step == 0 {
			break
		}
		// A failure to convert takes back all that is on its way, so that must be no message that the queue would then drop.
		if spares, _ := h.choice.Arbiter.Spares(p.first, 1); !spares && h.choice.foundPlain.Load() {
			step = 1
		}
		if h.halt(h.observer.Asking(step)); h.isHalted() {
			break
		}
		in.asked = len(p.sizes) + step
		if err := p.link.receiver.IssueCredit(uint32(step)); err != nil {
			return conn.explain(err)
		}
		if err := h.receiveOverLink(in); err != nil {
			return err
		}
		in.show()
	}
	return nil
}

// receiveOverLink returns once the page has all that was asked for, or the queue has run dry.
func (h *Hold) receiveOverLink(in *intake) error {
	l := in.page.link
	heard, since := l.conn.socket.received.Load(), time.Now()
	for len(l.receipts) < in.asked {
		waiting, stop := context.WithTimeout(context.Background(), idleCheck)
		err := h.receiveWhile(waiting, in)
		stop()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		in.show() // The rest may never come.
		if now := l.conn.socket.received.Load(); now > heard+chatter {
			heard, since = now, time.Now()
			continue
		}
		switch now, err := h.askDepth(); {
		case err != nil:
			return err
		case now.Ready == 0 && (!h.isLeaderless(now) || time.Since(since) > starvation):
			// The answer to a drain comes behind all that the queue has sent.
			if err := l.conn.call(func() error { return l.drain(1) }); err != nil {
				return err
			}
			ended, stop := context.WithCancel(context.Background())
			stop()
			if err := h.receiveWhile(ended, in); !errors.Is(err, context.Canceled) {
				return err
			}
			in.dry = true
			return nil
		case time.Since(since) > starvation:
			return errStarved(now.Ready)
		}
	}
	return nil
}

// receiveWhile takes what has arrived, and waits for the rest until ctx ends.
func (h *Hold) receiveWhile(ctx context.Context, in *intake) error {
	l := in.page.link
	for len(l.receipts) < in.asked {
		received, err := l.receiver.Receive(ctx, nil)
		if err != nil && errors.Is(err, ctx.Err()) {
			return err
		} else if err != nil {
			return l.conn.explain(err)
		}
		payload := received.GetData()
		if len(received.Data) > 1 {
			payload = bytes.Join(received.Data, nil)
		}
		received.Data = nil
		l.receipts = append(l.receipts, received)
		d, err := amqp10.DecodeDelivery(payload, h.opts.Protocols.Dialect)
		if err != nil {
			// It is held all the same, as one that AMQP 0-9-1 cannot read is.
			d = amqp10.Delivery{Message: newStandIn(), Origin: amqp10.Native}
		}
		d.Queue, d.Redelivered = h.queue, !d.Fresh
		if h.opts.Quorum {
			d.Redelivered = d.WasReturned()
		}
		d.Unstow()
		in.put(d.Message, h.choice.seeNative(d, in.page.first+len(in.page.sizes)))
	}
	return nil
}

// drain returns once the queue itself has answered so many times, each after all that was sent to it before.
// The library also reports success if the link ends during the wait, so only a further drain shows that one was answered.
func (l *link) drain(times int) error {
	for range times + 1 {
		if err := l.receiver.DrainCredit(context.Background(), nil); err != nil {
			return err
		}
	}
	return nil
}

// accept removes messages from the queue, and returns once the queue has taken that in.
//
// AMQP 1.0 has no transaction here, and the broker's session says "settled" before the queue has heard of it. But a drain
// is answered by the queue, and follows the acknowledgements on their way. A quorum queue needs two: a session that
// has many commands under way keeps further acknowledgements back, lets a drain pass them, and sends them
// when the earlier ones have been applied, which is before the first drain is answered.
func (l *link) accept(part []Tag, quorum bool) error {
	return l.conn.call(func() error {
		err := l.conn.socket.cork(func() error {
			for _, t := range part {
				if err := l.receiver.AcceptMessage(context.Background(), l.receipts[t.index]); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if quorum {
			return l.drain(2)
		}
		return l.drain(1)
	})
}

// detach gives back all that was not accepted. The broker answers once the queue has it.
func (l *link) detach() error {
	defer l.conn.noteDetached(l.session)
	return l.conn.call(func() error { return l.receiver.Close(context.Background()) })
}

// watchLink fails the hold if the broker ends a page's link, or sends it what it has no credit for.
func (h *Hold) watchLink(p *page) {
	defer close(p.ended)
	_, err := p.link.receiver.Receive(context.Background(), nil)
	switch {
	case p.cancelled.Load():
	case err == nil:
		_ = h.fail(errTakenBack)
	default:
		// Whatever the reason, such as an expired token, the messages are back and a new connection may do.
		_ = h.fail(fmt.Errorf("%w (%v)", errTakenBack, p.link.conn.explain(err))) //nolint:errorlint // The reason must not match.
	}
}
