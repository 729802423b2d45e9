package broker

import (
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/message"
)

// Shape is a hash of what one publisher's messages have in common: their route, their kind, which properties they
// have, and the names of their headers. Comparing every message over both protocols would more than halve the rate of
// a replay. So behind the queue's head, one that has the shape of a compared message is taken to share its protocol.
type Shape uint64

func shapeOf(m *message.Message) Shape {
	p := &m.Properties
	var has byte
	for i, isSet := range [...]bool{
		p.MessageID != "", p.CorrelationID != "", p.ReplyTo != "", p.Expiration != "", !p.Timestamp.IsZero(), p.Priority != 0, p.DeliveryMode != 0,
		amqp10.HintsAtNative(m),
	} {
		if isSet {
			has |= 1 << i
		}
	}
	var d xxhash.Digest
	d.ResetWithSeed(uint64(has))
	for _, s := range [...]string{m.Exchange, m.Headers.Text("x-first-death-exchange"), diedIn(m), p.ContentType, p.ContentEncoding, p.Type, p.AppID, p.UserID} {
		_, _ = d.WriteString(s) // It never fails.
		_, _ = d.WriteString("\x00")
	}
	sum := d.Sum64()
	for name := range m.Headers {
		if !message.PerDelivery(name) {
			sum += xxhash.Sum64String(name)
		}
	}
	return Shape(sum)
}

// diedIn is the queue in which a message first died, or "".
func diedIn(m *message.Message) string {
	if origin := m.Headers.Text("x-first-death-queue"); origin != "" || !m.Headers.Has(message.HeaderDeath) {
		return origin
	}
	if deaths := m.Deaths(); len(deaths) > 0 {
		return deaths[len(deaths)-1].Queue
	}
	return ""
}

// Doubts are a sample's messages that may have been published over AMQP 1.0.
type Doubts struct {
	// Head has those that lie at the queue's head, where each message counts. Shapes has the shapes that are not familiar.
	Head   []message.ID
	Shapes map[Shape]bool
	// Traces means that one of them has a trace of AMQP 1.0, and Hints that one has a mere hint.
	Traces, Hints bool
	// mayBeMQTT means that one of them may be of MQTT 5, and need AMQP 1.0 too.
	mayBeMQTT bool
}

// doubt notes a message of a sample that has nothing to rule AMQP 1.0 out. It returns the id only of one that is in doubt.
func (c *choice) doubt(m *message.Message, position int) (id message.ID, _ Shape) {
	d, shape := &c.doubts, shapeOf(m)
	isAtHead := position >= c.head && !c.hasSeenHead()
	if c.familiar[shape] && !isAtHead {
		return id, shape
	}
	if id = m.ID(); isAtHead {
		d.Head = append(d.Head, id)
		c.noteOrigin(m)
	}
	if !c.familiar[shape] {
		d.Shapes[shape] = true
	}
	isTraced := amqp10.LooksNative(m)
	d.Traces, d.Hints = d.Traces || isTraced, d.Hints || amqp10.HintsAtNative(m)
	d.mayBeMQTT = d.mayBeMQTT || amqp10.MayBeMQTT5(m)
	m.Converted = isTraced || c.Expected.Native
	return id, shape
}

// cutSample is for a comparison that has run out of pages before the sample's end. It leaves the doubts that
// were settled, and has the rest of the messages raise theirs again, as a sample of their own.
func (c *choice) cutSample(sample []sight) {
	// A head that reaches past this sample was compared in an earlier one, and stays so.
	for c.head > c.comparedTo && c.head <= c.base+len(sample) {
		c.head--
		c.headBytes -= sample[c.head-c.base].size
	}
	c.forgetDoubts()
	for _, s := range sample[:c.comparedTo-c.base] {
		if s.id != (message.ID{}) {
			c.doubts.Head, c.doubts.Shapes[s.shape] = append(c.doubts.Head, s.id), true
		}
	}
}

// settleDoubts is for a sample that has turned out to need no more than AMQP 0-9-1.
func (c *choice) settleDoubts() {
	maps.Copy(c.familiar, c.doubts.Shapes)
	c.Arbiter.Compared(c.doubts, nil)
	c.forgetDoubts()
}

// forgetDoubts comes before each sample.
func (c *choice) forgetDoubts() { c.doubts = Doubts{Shapes: map[Shape]bool{}} }

// seeOnTail is seePlain for a message that comes through a tail. A doubted one is marked, in case it cannot be compared.
// The sight is nil before the first of those.
func (c *choice) seeOnTail(m *message.Message, position int) *sight {
	s := c.seePlain(m, position)
	if c == nil || c.stage != watching || len(c.doubts.Shapes) == 0 {
		return nil
	}
	m.Converted = s.id != message.ID{}
	return &s
}

// beforeDoubt splits a tail's messages at the first that is doubted.
func beforeDoubt(all []Delivery) (trusted, rest []Delivery) {
	if i := slices.IndexFunc(all, func(d Delivery) bool { return d.sight != nil }); i >= 0 {
		return all[:i:i], all[i:]
	}
	return all, nil
}

// resample retires a tail whose next message is doubted, and gives back what Next has not seen, to be taken as a sample.
// A channel's messages keep their order only if all go back together. So if one before them is still held, the doubted
// ones are left marked, and the next hold compares the whole queue.
func (h *Hold) resample() error {
	t, c := h.tail, h.choice
	h.retireTail()
	if err := h.count(); err != nil {
		return h.fail(err)
	}
	rest := &intake{hold: h, page: t.page, deliveries: h.ready}
	position := h.ready[0].Tag.Position()
	spares, byNack := c.Arbiter.Spares(position, 3)
	h.mu.Lock()
	returns := spares && t.held == len(h.ready) && h.failure == nil && !h.restless && h.covers(rest)
	if returns {
		h.pages = slices.DeleteFunc(h.pages, func(p *page) bool { return p == t.page })
		c.base, c.sights = position, nil
		for _, d := range h.ready {
			c.sights = append(c.sights, *d.sight)
			h.heldBytes -= int64(d.sight.size)
			h.takenBytes -= int64(d.sight.size)
		}
		h.taken, h.held, h.ready = position, h.held-t.held, nil
		h.depthTracker.counted = position
	}
	h.mu.Unlock()
	if !returns {
		c.notePlainAndNative()
		return nil
	}
	c.stage, h.wantsDrain = sampling, t.drains
	if err := h.giveBackEarly(byNack, rest); err != nil {
		return h.fail(err)
	}
	return nil
}
