package simbroker

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

type queue struct {
	vhost                       *vhost
	name                        string
	quorum, autoDelete, deleted bool
	arguments                   amqp.Table
	settings

	// ready is in the order of delivery. A classic queue puts a returned message back in its place there. A quorum
	// queue lines those up in returned, in the order in which they come back, and delivers them first.
	ready, returned []*entry
	readyBytes      int64
	arrivals        int
	// consumers has those that are active, and those that are not but hold messages.
	consumers []*consumer
	expiry    *time.Timer
	expiryAt  time.Time

	counters counters
	// reported are the statistics, which are nil until the first report.
	reported *statistics
}

// entry is a message in one queue.
type entry struct {
	*message
	arrival int
	rank    uint8
	returns int
	// expires is zero for never.
	expires time.Time
}

type consumer struct {
	channel *channel
	queue   *queue
	tag     string
	// fetched means that it stands for one basic.get.
	active, exclusive, autoAck, fetched bool
	prefetch                            int
	priority                            int64
	held                                []*delivery
}

func (c *consumer) hasRoom() bool {
	if l := c.channel.native; l != nil {
		return c.active && !c.channel.closed && l.credit > 0
	}
	const quorumsMost = 2000
	room := c.prefetch
	if c.queue.quorum {
		room = cmp.Or(room, quorumsMost)
	}
	return c.active && !c.channel.closed && (room == 0 || len(c.held) < room)
}

func (q *queue) depth() int { return len(q.returned) + len(q.ready) }

func (q *queue) held() (all []*entry) {
	for _, c := range q.consumers {
		for _, d := range c.held {
			all = append(all, d.entry)
		}
	}
	return all
}

// consumerCount includes, for a quorum queue, a cancelled consumer that still holds messages.
func (q *queue) consumerCount() (count int) {
	for _, c := range q.consumers {
		if c.active || q.quorum && len(c.held) > 0 {
			count++
		}
	}
	return count
}

func (q *queue) hasSingleActive() bool { return q.arguments["x-single-active-consumer"] == true }

// exceeds reports whether the ready messages, and so many more, are over a limit. Held ones do not count.
func (q *queue) exceeds(messages int, bytes int64) bool {
	return q.maxLength != unset && int64(q.depth()+messages) > q.maxLength || q.maxBytes != unset && q.readyBytes+bytes > q.maxBytes
}

// enqueue reports whether the queue has taken the message.
func (q *queue) enqueue(m *message) bool {
	e := &entry{message: m, arrival: q.arrivals, rank: q.rank(m.Priority)}
	// A quorum queue notices that it is full only when it is over its limit.
	full := q.quorum && q.exceeds(0, 0) || !q.quorum && q.exceeds(1, m.size())
	if full && q.overflow != dropHead {
		if q.overflow == rejectAndDeadLetter {
			q.remove(e, PushedOut, nil)
		}
		return false
	}
	ttl := q.ttl
	if own, err := strconv.ParseInt(m.Expiration, 10, 64); err == nil {
		ttl = min(ttl, own)
	}
	if ttl != unset {
		e.expires = time.Now().Add(time.Duration(ttl) * time.Millisecond)
	}
	q.arrivals++
	q.counters.published++
	q.insert(e)
	q.dispatch()
	return true
}

func (q *queue) rank(priority uint8) uint8 {
	if q.quorum && !q.vhost.broker.isOld() {
		return min(priority/5, 1)
	}
	most, _ := integer(q.arguments["x-max-priority"])
	return min(priority, uint8(most))
}

func (q *queue) insert(e *entry) {
	place, _ := slices.BinarySearchFunc(q.ready, e, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(a.arrival, b.arrival))
	})
	q.ready = slices.Insert(q.ready, place, e)
	q.readyBytes += e.size()
}

func (q *queue) front() *[]*entry {
	if len(q.returned) > 0 {
		return &q.returned
	}
	return &q.ready
}

func (q *queue) pop() *entry {
	front := q.front()
	e := (*front)[0]
	*front = (*front)[1:]
	q.readyBytes -= e.size()
	return e
}

// dispatch follows every change. It delivers what it can, and then drops what is over a limit.
func (q *queue) dispatch() {
	for q.expire(); q.depth() > 0; q.expire() {
		c := q.nextConsumer()
		if c == nil {
			break
		}
		c.channel.deliver(c, q.pop())
	}
	for q.overflow == dropHead && q.depth() > 0 && q.exceeds(0, 0) {
		q.remove(q.pop(), PushedOut, nil)
	}
	q.watchHead()
}

// nextConsumer takes turns among those of the highest priority that have room.
func (q *queue) nextConsumer() *consumer {
	best := -1
	for i, c := range q.consumers {
		if c.active && q.hasSingleActive() {
			if !c.hasRoom() {
				return nil
			}
			return c
		}
		if c.hasRoom() && (best < 0 || c.priority > q.consumers[best].priority) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	c := q.consumers[best]
	q.consumers = append(slices.Delete(q.consumers, best, best+1), c)
	return c
}

// expire looks only at the head, so an expired message behind a live one still counts.
func (q *queue) expire() {
	for q.depth() > 0 {
		if expires := (*q.front())[0].expires; expires.IsZero() || !time.Now().After(expires) {
			return
		}
		q.remove(q.pop(), Expired, nil)
	}
}

func (q *queue) watchHead() {
	var at time.Time
	if q.depth() > 0 {
		at = (*q.front())[0].expires
	}
	if at.Equal(q.expiryAt) {
		return
	}
	if q.expiry != nil {
		q.expiry.Stop()
	}
	if q.expiryAt = at; !at.IsZero() {
		q.expiry = q.vhost.broker.after(time.Until(at)+time.Microsecond, q.dispatch)
	}
}

// isRedelivered is also true, from 4.0, of a dead letter that comes with a count from another quorum queue.
func (q *queue) isRedelivered(e *entry) bool {
	return e.returns > 0 || q.quorum && e.formerReturns > 0
}

// content is the message as it is delivered.
func (q *queue) content(e *entry) *amqp.Publishing {
	count := cmp.Or(e.returns, e.formerReturns)
	if !q.quorum || count == 0 {
		return &e.Publishing
	}
	counted := e.Publishing
	counted.Headers = amqp.Table{}
	maps.Copy(counted.Headers, e.Headers)
	counted.Headers["x-delivery-count"] = int64(count)
	return &counted
}

func (q *queue) settle(s settlement) {
	c, e := s.delivery.consumer, s.delivery.entry
	if q.deleted {
		return
	}
	i := slices.Index(c.held, s.delivery)
	c.held = slices.Delete(c.held, i, i+1)
	switch {
	case !s.requeue:
		q.remove(e, s.reason, c.channel.connection.link.client)
	case q.quorum && q.deliveryLimit == unset:
		e.returns++
		e.arrival = q.arrivals
		q.arrivals++
		q.insert(e)
	default:
		q.takeBack(e)
	}
	q.forgetIfIdle(c)
}

func (q *queue) takeBack(e *entry) {
	e.returns++
	switch {
	case !q.quorum:
		q.insert(e)
	case q.deliveryLimit != unset && int64(e.returns) > q.deliveryLimit:
		q.remove(e, OverLimit, nil)
	default:
		q.returned = append(q.returned, e)
		q.readyBytes += e.size()
	}
}

func (q *queue) cancel(c *consumer) {
	wasActive := c.active
	c.active = false
	q.forgetIfIdle(c)
	if wasActive && q.autoDelete && q.consumerCount() == 0 {
		q.delete()
	}
	q.dispatch()
}

func (q *queue) forgetIfIdle(c *consumer) {
	if !c.active && len(c.held) == 0 {
		q.consumers = slices.DeleteFunc(q.consumers, func(other *consumer) bool { return other == c })
	}
}

// removeConsumer takes back what a closed channel's consumer held.
func (q *queue) removeConsumer(c *consumer) {
	held := c.held
	c.held = nil
	b, conn := q.vhost.broker, c.channel.connection
	first := len(b.events)
	for _, d := range held {
		q.takeBack(d.entry)
	}
	if len(held) > 0 {
		b.returns = append(b.returns, Return{time.Now(), q.name, conn.link.client, conn.crashing, slices.Clone(b.events[first:])})
	}
	q.cancel(c)
}

func (q *queue) remove(e *entry, reason Reason, by *Client) {
	b := q.vhost.broker
	place := len(b.events)
	b.events = append(b.events, Event{At: time.Now(), Queue: q.name, Message: &e.Publishing, Reason: reason, By: by})
	switch reason {
	case Acknowledged:
		q.counters.acknowledged++
	case Rejected, Expired, PushedOut, OverLimit:
		taken := q.deadLetter(e, reason)
		b.events[place].DeadLettered = taken
	}
}

func (q *queue) purge(reason Reason) (count int) {
	for ; q.depth() > 0; count++ {
		q.remove(q.pop(), reason, nil)
	}
	return count
}

func (q *queue) forgetTransient() {
	for _, e := range slices.Clone(q.ready) {
		if !q.quorum && e.DeliveryMode != amqp.Persistent {
			q.ready = slices.DeleteFunc(q.ready, func(other *entry) bool { return other == e })
			q.readyBytes -= e.size()
			q.remove(e, Forgotten, nil)
		}
	}
}

// delete tells the queue's consumers. Their channels stay open, and take acknowledgements that do nothing.
func (q *queue) delete() (count int) {
	if q.deleted {
		return 0
	}
	q.deleted = true
	count = q.purge(QueueDeleted)
	for _, e := range q.held() {
		q.remove(e, QueueDeleted, nil)
	}
	for _, c := range q.consumers {
		if l := c.channel.native; l != nil && !c.channel.closed {
			c.held = nil
			defer l.detach(refuse(amqp.NotFound, "the queue was deleted").info())
		} else if c.active && !c.channel.closed {
			c.channel.send(basicCancel, encoder{}.name(c.tag).bit(true))
		}
		c.active, c.held = false, nil
	}
	q.consumers = nil
	delete(q.vhost.queues, q.name)
	for _, x := range q.vhost.exchanges {
		x.bindings = slices.DeleteFunc(x.bindings, func(b binding) bool { return b.queue == q })
	}
	return count
}
