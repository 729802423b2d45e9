package simbroker

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	protocolHeader = "AMQP\x00\x00\x09\x01"
	// The only login.
	user, password = "guest", "guest"
)

// connection is the broker's end of an AMQP connection.
type connection struct {
	link   *link
	broker *Broker
	// name is the one that the client gave.
	name     string
	greeted  bool
	vhost    *vhost
	channels map[uint16]*channel
	blocked  bool
	// closing means that the broker has sent a close, and waits for the answer.
	closing   bool
	heartbeat *time.Timer
	scratch   encoder
	// native is set if the client speaks AMQP 1.0.
	native *nativeConnection
	// crashing means that the broker has failed to convert a message. It sends no more, and is about to close.
	crashing bool
}

func newConnection(l *link) *connection {
	return &connection{link: l, broker: l.broker, channels: map[uint16]*channel{}}
}

// refusal is a reply code with the broker's words for it.
type refusal struct {
	code uint16
	text string
}

var replyNames = map[uint16]string{
	amqp.AccessRefused: "ACCESS_REFUSED", amqp.NotFound: "NOT_FOUND", amqp.ResourceLocked: "RESOURCE_LOCKED",
	amqp.PreconditionFailed: "PRECONDITION_FAILED", amqp.NotAllowed: "NOT_ALLOWED", amqp.ConnectionForced: "CONNECTION_FORCED",
	amqp.NotImplemented: "NOT_IMPLEMENTED",
}

func refuse(code uint16, format string, args ...any) *refusal {
	return &refusal{code, replyNames[code] + " - " + fmt.Sprintf(format, args...)}
}

func (r *refusal) arguments() encoder { return encoder{}.short(r.code).name(r.text).long(0) }

func (c *connection) next(input []byte) (int, Step) {
	if len(input) <= frameHead {
		return 0, Step{}
	}
	if !c.greeted {
		return len(protocolHeader), Step{}
	}
	size := frameHead + int(binary.BigEndian.Uint32(input[3:])) + 1
	switch {
	case len(input) < size:
		return 0, Step{}
	case input[0] != methodFrame:
		return size, Step{}
	}
	return size, Step{Request: steps[method(binary.BigEndian.Uint32(input[frameHead:]))], Connection: c.name}
}

func (c *connection) serve(frame []byte, fault FaultKind) {
	if !c.greeted && string(frame) == saslHeader {
		c.speakNative()
		return
	}
	if !c.greeted {
		c.greeted = true
		server := amqp.Table{"product": "RabbitMQ", "version": c.broker.version, "cluster_name": nodeName}
		c.send(0, connectionStart, encoder{}.octet(0).octet(9).table(server).text("PLAIN").text("en_US"))
		return
	}
	if fault == TakeBack {
		c.timeOut()
	}
	kind, number := frame[0], binary.BigEndian.Uint16(frame[1:])
	d := &decoder{frame[frameHead : len(frame)-1]}
	var m method
	if kind == methodFrame {
		m = method(d.long())
	}
	switch ch := c.channels[number]; {
	case kind == heartbeatFrame:
	case number == 0:
		c.serveOwn(m, d)
	case c.closing:
	case m == channelOpen:
		c.channels[number] = &channel{connection: c, number: number}
		c.send(number, m.ok(), encoder{}.text(""))
	case ch != nil:
		ch.serve(kind, m, d, fault)
	}
}

func (c *connection) serveOwn(m method, d *decoder) {
	switch m {
	case connectionStartOK:
		c.name, _ = d.table()["connection_name"].(string)
		if _, login := d.name(), string(d.bytes()); login != "\x00"+user+"\x00"+password {
			c.link.hangUp()
			return
		}
		c.send(0, connectionTune, encoder{}.short(2047).long(frameMax).short(60))
	case connectionTuneOK:
		_, _ = d.short(), d.long()
		if interval := time.Duration(d.short()) * time.Second; interval > 0 {
			c.beat(interval)
		}
	case connectionOpen:
		name := d.name()
		if c.vhost = c.broker.vhosts[name]; c.vhost == nil {
			c.fail(refuse(amqp.NotAllowed, "vhost %s not found", name))
			return
		}
		c.broker.connections = append(c.broker.connections, c)
		c.send(0, m.ok(), encoder{}.name(""))
	case connectionClose:
		c.send(0, m.ok(), nil)
		c.link.hangUp()
	case connectionCloseOK:
		c.link.hangUp()
	}
}

// beat sends two heartbeats an interval, and gives up on a client that has been silent for more than two intervals.
// It cannot hear a client that it has blocked, but finds one gone when a heartbeat cannot be sent.
func (c *connection) beat(interval time.Duration) {
	c.heartbeat = c.broker.after(interval/2, func() {
		l := c.link
		silent := time.Since(l.heard) > 2*interval
		if l.serverClosed || silent && (!c.blocked || l.clientClosed) {
			l.hangUp()
			return
		}
		if c.native != nil {
			c.native.sendNative(0, nil)
		} else {
			c.sendFrame(heartbeatFrame, 0, nil)
		}
		c.beat(interval)
	})
}

// fail closes the connection from the broker's side.
func (c *connection) fail(r *refusal) {
	if c.native != nil {
		c.native.sendNative(0, described(frameClose, r.info()))
	} else {
		c.send(0, connectionClose, r.arguments())
	}
	c.closing = true
	c.releaseAll()
}

// crash is what a message does that cannot be converted. The queue first gives out all that the consumer has room for.
func (c *connection) crash() {
	if !c.crashing {
		c.crashing = true
		c.broker.after(0, func() { c.fail(&refusal{amqp.InternalError, "Session error: function_clause"}) })
	}
}

func (c *connection) ended() {
	if c.heartbeat != nil {
		c.heartbeat.Stop()
	}
	c.broker.connections = slices.DeleteFunc(c.broker.connections, func(other *connection) bool { return other == c })
	c.dropLocks()
	c.releaseAll()
}

// releaseAll ends the channels in no fixed order, so a quorum queue gets their messages back shuffled.
func (c *connection) releaseAll() {
	channels := inOrder(c.channels)
	clear(c.channels)
	c.broker.random.Shuffle(len(channels), func(i, j int) { channels[i], channels[j] = channels[j], channels[i] })
	for _, ch := range channels {
		ch.closed = true // None is sent what another returns.
	}
	for _, ch := range channels {
		ch.release()
	}
}

func (c *connection) timeOut() {
	for _, ch := range inOrder(c.channels) {
		if len(ch.unacked) > 0 {
			ch.fail(refuse(amqp.PreconditionFailed, "delivery acknowledgement on channel %d timed out", ch.number))
			return
		}
	}
}

// blockIfAlarmed follows each publish. So the first message of a connection gets through an alarm.
func (c *connection) blockIfAlarmed() {
	if c.broker.alarm != "" && !c.blocked {
		c.blocked = true
		c.link.inputHolds++
		c.send(0, connectionBlocked, encoder{}.name("low on "+c.broker.alarm))
	}
}

func (c *connection) unblock() {
	if c.blocked {
		c.blocked = false
		c.link.heard = time.Now()
		c.send(0, connectionUnblocked, nil)
		c.broker.after(0, func() {
			c.link.inputHolds--
			c.link.pump()
		})
	}
}

func (c *connection) send(channel uint16, m method, arguments encoder) {
	c.sendFrame(methodFrame, channel, append(encoder{}.long(uint32(m)), arguments...))
}

func (c *connection) sendContent(channel uint16, p *amqp.Publishing) {
	const basicClass = 60
	c.scratch = c.scratch[:0].short(basicClass).short(0).longlong(uint64(len(p.Body))).properties(p)
	c.sendFrame(headerFrame, channel, c.scratch)
	for part := range slices.Chunk(p.Body, frameMax-frameHead-1) {
		c.sendFrame(bodyFrame, channel, part)
	}
}

func (c *connection) sendFrame(kind uint8, channel uint16, payload []byte) {
	c.link.send(make(encoder, 0, frameHead).octet(kind).short(channel).long(uint32(len(payload))))
	c.link.send(payload)
	c.link.send([]byte{frameEnd})
}
