package simbroker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// channel is the broker's end of an AMQP channel.
type channel struct {
	connection *connection
	number     uint16
	closed     bool
	// native is set for one that stands for a link of AMQP 1.0.
	native *nativeLink
	// prefetch is for the channel's next consumer.
	prefetch  int
	consumers []*consumer
	lastTag   uint64
	// unacked is in the order of its tags.
	unacked []*delivery

	transactional bool
	uncommitted   []settlement
	// unforwarded counts plain acknowledgements that a quorum queue has not taken in yet.
	unforwarded int

	confirming bool
	published  uint64
	incoming   *publish
}

// delivery is a message that a consumer holds.
type delivery struct {
	*entry
	tag      uint64
	consumer *consumer
}

// settlement is an acknowledgement, or with another reason a rejection.
type settlement struct {
	delivery *delivery
	reason   Reason
	requeue  bool
}

// publish is a message whose frames are still arriving.
type publish struct {
	exchange, key   string
	mandatory, nack bool
	size            uint64
	content         amqp.Publishing
}

func (ch *channel) send(m method, arguments encoder) { ch.connection.send(ch.number, m, arguments) }

func (ch *channel) serve(kind uint8, m method, d *decoder, fault FaultKind) {
	var r *refusal
	switch {
	case m == channelClose:
		ch.release()
		ch.send(m.ok(), nil)
		delete(ch.connection.channels, ch.number)
	case m == channelCloseOK:
		delete(ch.connection.channels, ch.number)
	case ch.closed:
	case kind == methodFrame:
		r = ch.serveMethod(m, d, fault)
	default:
		r = ch.receiveContent(kind, d)
	}
	if r != nil {
		ch.fail(r)
	}
}

func (ch *channel) serveMethod(m method, d *decoder, fault FaultKind) *refusal {
	if served, r := ch.serveStreamOrLock(m, *d); served {
		return r
	}
	switch m {
	case exchangeDeclare, exchangeDelete, queueDeclare, queueBind, queuePurge, queueDelete:
		_ = d.short()
		answer, r := ch.connection.vhost.define(m, d)
		if r == nil {
			ch.send(m.ok(), answer)
		}
		return r
	case basicConsume:
		return ch.consume(d)
	case basicGet:
		return ch.get(d)
	case basicCancel:
		ch.cancel(d.name(), d.bits()[0])
	case basicPublish:
		_ = d.short()
		ch.incoming = &publish{exchange: d.name(), key: d.name(), mandatory: d.bits()[0], nack: fault == Nack}
	case basicAck:
		return ch.settle(d.longlong(), d.bits()[0], settlement{reason: Acknowledged})
	case basicReject:
		return ch.settle(d.longlong(), false, settlement{reason: Rejected, requeue: d.bits()[0]})
	case basicNack:
		tag, bits := d.longlong(), d.bits()
		return ch.settle(tag, bits[0], settlement{reason: Rejected, requeue: bits[1]})
	case basicQos:
		_ = d.long()
		ch.prefetch = int(d.short())
		ch.send(m.ok(), nil)
	case confirmSelect:
		ch.confirming = true
		ch.send(m.ok(), nil)
	case txSelect:
		ch.transactional = true
		ch.send(m.ok(), nil)
	case txCommit:
		ch.send(m.ok(), nil)
		ch.apply(ch.uncommitted)
		ch.uncommitted = nil
	default:
		return refuse(amqp.NotImplemented, "the simulator has no method %d.%d", m>>16, m&0xFFFF)
	}
	return nil
}

// fail closes the channel from the broker's side, or for a grave refusal the connection.
func (ch *channel) fail(r *refusal) {
	if r.code >= amqp.FrameError || ch.native != nil {
		ch.connection.fail(r)
		return
	}
	ch.send(channelClose, r.arguments())
	ch.release()
}

// release gives back all that the channel holds, which includes what it has acknowledged and not committed.
func (ch *channel) release() {
	ch.closed = true
	consumers := ch.consumers
	ch.consumers, ch.unacked, ch.uncommitted = nil, nil, nil
	ch.connection.broker.random.Shuffle(len(consumers), func(i, j int) { consumers[i], consumers[j] = consumers[j], consumers[i] })
	for _, c := range consumers {
		c.queue.removeConsumer(c)
	}
}

func (ch *channel) consume(d *decoder) *refusal {
	_ = d.short()
	q, r := ch.connection.vhost.queue(d.name())
	if r != nil {
		return r
	}
	tag, bits, arguments := d.name(), d.bits(), d.table()
	if _, wantsStream := arguments["x-stream-offset"]; wantsStream {
		return refuse(amqp.PreconditionFailed, "invalid arg 'x-stream-offset' for queue '%s'", q.name)
	}
	exclusive := bits[2] && !q.quorum
	if slices.ContainsFunc(q.consumers, func(c *consumer) bool { return c.active && (c.exclusive || exclusive) }) {
		return refuse(amqp.AccessRefused, "queue '%s' in vhost '%s' in exclusive use", q.name, q.vhost.name)
	}
	if slices.ContainsFunc(ch.consumers, func(c *consumer) bool { return c.tag == tag && c.active }) {
		return refuse(amqp.NotAllowed, "attempt to reuse consumer tag '%s'", tag)
	}
	// A quorum queue takes a cancelled consumer's tag for the same consumer, whose messages count against the new prefetch.
	var c *consumer
	if i := slices.IndexFunc(q.consumers, func(c *consumer) bool { return c.channel == ch && c.tag == tag }); i >= 0 && q.quorum {
		c = q.consumers[i]
	} else {
		c = ch.newConsumer(q, tag)
	}
	c.active, c.exclusive, c.autoAck, c.prefetch = true, exclusive, bits[1], ch.prefetch
	c.priority, _ = integer(arguments["x-priority"])
	ch.send(basicConsume.ok(), encoder{}.name(tag))
	q.dispatch()
	return nil
}

func (ch *channel) newConsumer(q *queue, tag string) *consumer {
	c := &consumer{channel: ch, queue: q, tag: tag}
	ch.consumers, q.consumers = append(ch.consumers, c), append(q.consumers, c)
	return c
}

func (ch *channel) cancel(tag string, noWait bool) {
	for _, c := range ch.consumers {
		if c.tag == tag && c.active {
			c.queue.cancel(c)
		}
	}
	if !noWait {
		ch.send(basicCancel.ok(), encoder{}.name(tag))
	}
}

// get makes a consumer for the one message, as a quorum queue does.
func (ch *channel) get(d *decoder) *refusal {
	_ = d.short()
	q, r := ch.connection.vhost.queue(d.name())
	if r != nil {
		return r
	}
	if q.quorum && q.hasSingleActive() {
		return refuse(amqp.ResourceLocked, "basic.get is not supported by quorum queue '%s' with single active consumer", q.name)
	}
	q.counters.gets++
	q.expire()
	if q.depth() == 0 {
		ch.send(basicGetEmpty, encoder{}.name(""))
		return nil
	}
	c := ch.newConsumer(q, fmt.Sprint("get-", ch.lastTag))
	c.autoAck, c.fetched = d.bits()[0], true
	ch.deliver(c, q.pop())
	q.dispatch()
	return nil
}

func (ch *channel) deliver(c *consumer, e *entry) {
	ch.lastTag++
	held := &delivery{e, ch.lastTag, c}
	if ch.native != nil {
		ch.native.deliver(held)
	} else {
		ch.sendDelivery(c, e)
	}
	if c.autoAck {
		c.queue.remove(e, Acknowledged, ch.connection.link.client)
		return
	}
	ch.unacked, c.held = append(ch.unacked, held), append(c.held, held)
}

func (ch *channel) sendDelivery(c *consumer, e *entry) {
	if e.bare != nil && e.bare.hasUUID {
		ch.connection.crash()
	}
	if ch.connection.crashing {
		return
	}
	arguments := encoder{}.longlong(ch.lastTag).bit(c.queue.isRedelivered(e)).name(e.exchange).name(e.keys[0])
	if c.fetched {
		ch.send(basicGet.ok(), arguments.long(uint32(c.queue.depth())))
	} else {
		ch.send(basicDeliver, append(encoder{}.name(c.tag), arguments...))
	}
	ch.connection.sendContent(ch.number, c.queue.content(e))
}

func (ch *channel) settle(tag uint64, multiple bool, how settlement) *refusal {
	last, found := slices.BinarySearchFunc(ch.unacked, tag, func(d *delivery, tag uint64) int { return cmp.Compare(d.tag, tag) })
	if tag == 0 && multiple {
		last, found = len(ch.unacked)-1, true
	}
	if !found {
		return refuse(amqp.PreconditionFailed, "unknown delivery tag %d", tag)
	}
	first := last
	if multiple {
		first = 0
	}
	var all []settlement
	for _, how.delivery = range ch.unacked[first : last+1] {
		all = append(all, how)
	}
	ch.unacked = slices.Delete(ch.unacked, first, last+1)
	switch {
	case ch.transactional:
		ch.uncommitted = append(ch.uncommitted, all...)
	case len(all) > 0 && all[0].delivery.consumer.queue.quorum && (!all[0].delivery.consumer.active || ch.native != nil):
		ch.forwardSoon(all)
	default:
		ch.apply(all)
	}
	return nil
}

const forwardTime = 5 * time.Millisecond

// forwardSoon is how a channel passes a burst of acknowledgements on to a quorum queue. It keeps back all but the first
// few until the queue has answered, and those are lost if it closes meanwhile.
func (ch *channel) forwardSoon(all []settlement) {
	const burst = 32
	ch.unforwarded++
	keptBack := ch.unforwarded > burst
	if !keptBack {
		ch.apply(all)
	}
	ch.connection.broker.after(forwardTime, func() {
		ch.unforwarded--
		if keptBack && !ch.closed {
			ch.apply(all)
		}
	})
}

func (ch *channel) apply(all []settlement) {
	var queues []*queue
	for _, s := range all {
		q := s.delivery.consumer.queue
		q.settle(s)
		if !slices.Contains(queues, q) {
			queues = append(queues, q)
		}
	}
	for _, q := range queues {
		q.dispatch()
	}
}

func (ch *channel) receiveContent(kind uint8, d *decoder) *refusal {
	p := ch.incoming
	if kind == headerFrame {
		_, p.size = d.long(), d.longlong()
		d.properties(&p.content)
	} else {
		p.content.Body = append(p.content.Body, d.rest...)
	}
	if uint64(len(p.content.Body)) < p.size {
		return nil
	}
	ch.incoming = nil
	defer ch.connection.blockIfAlarmed()
	if r := ch.check(p); r != nil {
		return r
	}
	ch.published++
	refused := p.nack
	if m := newMessage(p.exchange, p.key, p.content); !refused {
		var routed bool
		if routed, refused = ch.connection.vhost.publish(m, ch.connection.link.client); !routed && p.mandatory {
			ch.send(basicReturn, encoder{}.short(amqp.NoRoute).name("NO_ROUTE").name(p.exchange).name(p.key))
			ch.connection.sendContent(ch.number, &m.Publishing)
		}
	}
	switch {
	case !ch.confirming:
	case refused:
		ch.send(basicNack, encoder{}.longlong(ch.published).octet(0))
	default:
		ch.send(basicAck, encoder{}.longlong(ch.published).octet(0))
	}
	return nil
}

func (ch *channel) check(p *publish) *refusal {
	v, m := ch.connection.vhost, &p.content
	_, badExpiration := strconv.ParseUint(cmp.Or(m.Expiration, "0"), 10, 63)
	switch {
	case ch.transactional:
		return refuse(amqp.NotImplemented, "the simulator has no publishing in a transaction")
	case v.exchanges[p.exchange] == nil:
		return refuse(amqp.NotFound, "no exchange '%s' in vhost '%s'", p.exchange, v.name)
	case m.UserId != "" && m.UserId != user:
		return refuse(amqp.PreconditionFailed, "user_id property set to '%s' but authenticated user was '%s'", m.UserId, user)
	case badExpiration != nil:
		return refuse(amqp.PreconditionFailed, "invalid expiration '%s': no_integer", m.Expiration)
	}
	return nil
}
