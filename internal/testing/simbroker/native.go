package simbroker

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
)

// This file speaks as much of AMQP 1.0 as a look and a publisher use. A link that receives is a channel with one consumer.

const saslHeader, nativeHeader = "AMQP\x03\x01\x00\x00", "AMQP\x00\x01\x00\x00"

// The descriptors of the frames.
const (
	frameOpen = 0x10 + iota
	frameBegin
	frameAttach
	frameFlow
	frameTransfer
	frameDisposition
	frameDetach
	frameEndSession
	frameClose

	errorInfo, accepted, rejected, released, source, target = 0x1d, 0x24, 0x25, 0x26, 0x28, 0x29
	saslMechanisms, saslInit, saslOutcome                   = 0x40, 0x41, 0x44
)

// nativeSteps gives each frame the name of the AMQP 0-9-1 method that does the same, so that a fault meets either.
var nativeSteps = map[byte]method{
	frameOpen: connectionOpen, frameBegin: channelOpen, frameAttach: basicConsume, frameFlow: basicQos,
	frameTransfer: basicPublish, frameDisposition: basicAck, frameDetach: channelClose, frameClose: connectionClose,
}

// nativeConnection is the broker's end of an AMQP 1.0 connection.
type nativeConnection struct {
	*connection
	sessions    map[uint16]*session
	lastChannel uint16
}

type session struct {
	conn            *nativeConnection
	number          uint16
	nextIn, nextOut uint32
	nextDelivery    uint32
	links           map[uint32]*nativeLink
	unsettled       map[uint32]*delivery
}

// nativeLink has a consumer if the client receives by it, and otherwise the route of what the client sends.
type nativeLink struct {
	session       *session
	handle        uint32
	consumer      *consumer
	count, credit uint32

	exchange, key string
	// payload and id are those of the message whose frames are still arriving.
	payload []byte
	id      uint32
	nack    bool
}

// fields are those of a frame. One that is left out is a null.
type fields struct {
	reader amqp10.Reader
	values [14]amqp10.Value
}

func readFields(r amqp10.Reader, list amqp10.Value) *fields {
	f := &fields{reader: r}
	in := f.reader.Items(list)
	for i := range f.values {
		f.values[i] = in.Next()
	}
	return f
}

// field returns the zero value for a null.
func field[T bool | uint32 | int32 | string | []byte](f *fields, i int) T {
	scalar, _ := f.values[i].Scalar()
	value, _ := scalar.(T)
	return value
}

// entry finds a key in a field that is a map.
func (f *fields) entry(i int, key string) *fields {
	for in := f.reader.Items(f.values[i]); in.More(); {
		if name, _ := in.Next().Scalar(); name == key {
			return &fields{values: [14]amqp10.Value{in.Next()}}
		}
		in.Next()
	}
	return &fields{}
}

var null = encoder{0x40}

func unsigned(n uint32) encoder { return encoder{0x70}.long(n) }
func symbol(s string) encoder   { return encoder{0xb3}.text(s) }
func utf8(s string) encoder     { return encoder{0xb1}.text(s) }
func truth(b bool) encoder      { return encoder{0x56}.bit(b) }

func described(descriptor byte, items ...encoder) encoder {
	content := slices.Concat(items...)
	return append(encoder{0, 0x53, descriptor, 0xd0}.long(uint32(4+len(content))).long(uint32(len(items))), content...)
}

func (c *nativeConnection) sendNative(channel uint16, body encoder) {
	kind := uint8(0)
	if len(body) > 2 && body[2] >= saslMechanisms {
		kind = 1
	}
	c.link.send(append(encoder{}.long(uint32(8+len(body))).octet(2).octet(kind).short(channel), body...))
}

// speakNative answers the protocol header of AMQP 1.0.
func (c *connection) speakNative() {
	if c.broker.isOld() {
		c.link.send([]byte(protocolHeader))
		c.link.hangUp()
		return
	}
	c.native = &nativeConnection{connection: c, sessions: map[uint16]*session{}}
	c.link.server = c.native
	c.link.send([]byte(saslHeader))
	c.native.sendNative(0, described(saslMechanisms, symbol("PLAIN")))
}

func (c *nativeConnection) next(input []byte) (int, Step) {
	if len(input) < 8 {
		return 0, Step{}
	}
	switch size := int(binary.BigEndian.Uint32(input)); {
	case string(input[:8]) == nativeHeader || size == 8:
		return 8, Step{}
	case len(input) < size:
		return 0, Step{}
	default:
		return size, Step{Request: steps[nativeSteps[input[10]]], Connection: c.name}
	}
}

func (c *nativeConnection) serve(frame []byte, fault FaultKind) {
	if string(frame) == nativeHeader {
		c.link.send(frame)
	}
	if fault == TakeBack {
		c.timeOut()
	}
	if len(frame) == 8 || c.closing && frame[10] != frameClose {
		return
	}
	r := amqp10.NewReader(frame[8:])
	list := r.Next()
	f, number := readFields(r, list), binary.BigEndian.Uint16(frame[6:])
	switch s := c.sessions[number]; frame[10] {
	case saslInit:
		const refused = 1
		outcome := encoder{0x50, 0}
		if string(field[[]byte](f, 1)) != "\x00"+user+"\x00"+password {
			outcome[1] = refused
		}
		c.sendNative(0, described(saslOutcome, outcome))
	case frameOpen:
		c.open(f)
	case frameBegin:
		s = &session{conn: c, number: number, nextIn: field[uint32](f, 1), links: map[uint32]*nativeLink{}, unsettled: map[uint32]*delivery{}}
		c.sessions[number] = s
		s.send(described(frameBegin, encoder{0x60}.short(number), unsigned(0), s.window(), unsigned(math.MaxInt32)))
	case frameAttach:
		s.attach(f)
	case frameFlow:
		s.flow(f)
	case frameTransfer:
		s.transfer(f, r.Rest(), fault)
	case frameDisposition:
		if d := s.unsettled[field[uint32](f, 1)]; d != nil && !d.consumer.channel.closed {
			_ = d.consumer.channel.settle(d.tag, false, settlement{reason: Acknowledged}) // The tag is known.
		}
	case frameDetach:
		if l := s.links[field[uint32](f, 0)]; l != nil {
			l.detach(null)
		}
	case frameClose:
		if !c.closing {
			c.sendNative(0, described(frameClose))
		}
		c.link.hangUp()
	}
}

func (c *nativeConnection) open(f *fields) {
	const idle = 10 * time.Second
	c.name = field[string](f.entry(9, "connection_name"), 0)
	c.sendNative(0, described(frameOpen, utf8(nodeName), null, unsigned(frameMax), null, unsigned(uint32(idle.Milliseconds()))))
	name, isNamed := strings.CutPrefix(field[string](f, 1), "vhost:")
	if c.vhost = c.broker.vhosts[name]; c.vhost == nil || !isNamed {
		c.fail(refuse(amqp.NotAllowed, "vhost %s not found", name))
		return
	}
	c.broker.connections = append(c.broker.connections, c.connection)
	c.beat(idle)
}

var conditions = map[uint16]string{
	amqp.NotFound: "amqp:not-found", amqp.NotAllowed: "amqp:not-allowed", amqp.PreconditionFailed: "amqp:precondition-failed",
	amqp.AccessRefused: "amqp:unauthorized-access", amqp.InternalError: "amqp:internal-error", amqp.ConnectionForced: "amqp:connection:forced",
}

func (r *refusal) info() encoder {
	return described(errorInfo, symbol(conditions[r.code]), utf8(r.text))
}

func (s *session) send(body encoder) { s.conn.sendNative(s.number, body) }

// window is shut during an alarm, which is all that a publisher learns of it.
func (s *session) window() encoder {
	if s.conn.broker.alarm != "" {
		return unsigned(0)
	}
	return unsigned(math.MaxInt32)
}

func (s *session) sendFlow(ofLink ...encoder) {
	s.send(described(frameFlow, append([]encoder{unsigned(s.nextIn), s.window(), unsigned(s.nextOut), unsigned(math.MaxInt32)}, ofLink...)...))
}

func (s *session) attach(f *fields) {
	c, receives, terminus := s.conn, field[bool](f, 2), 6
	if receives {
		terminus = 5
	}
	l := &nativeLink{session: s, handle: field[uint32](f, 1)}
	s.links[l.handle] = l
	address := field[string](readFields(f.reader, f.values[terminus]), 0)
	parts := strings.Split(address, "/")
	l.key, _ = url.PathUnescape(parts[len(parts)-1])
	q, r := c.vhost.queue(l.key)
	if parts[1] == "exchanges" {
		l.exchange, _ = url.PathUnescape(parts[2])
		r = c.vhost.declareExchange(l.exchange, "", true, nil)
	}
	answer := []encoder{utf8(field[string](f, 0)), unsigned(l.handle), truth(!receives), {0x50, 0}, {0x50, 0}, null, null, null, null, unsigned(0)}
	if r == nil {
		answer[5], answer[6] = described(source, utf8(address)), described(target, utf8(address))
	}
	s.send(described(frameAttach, answer...))
	switch {
	case r != nil:
		l.detach(r.info())
	case receives:
		c.lastChannel++
		ch := &channel{connection: c.connection, number: c.lastChannel, native: l}
		c.channels[ch.number] = ch
		l.consumer = ch.newConsumer(q, fmt.Sprint(l.handle))
		l.consumer.active, l.consumer.priority = true, int64(field[int32](f.entry(13, "rabbitmq:priority"), 0))
	default:
		s.sendFlow(unsigned(l.handle), unsigned(0), unsigned(math.MaxInt32))
	}
}

// detach ends a link from either side, and gives back what it holds.
func (l *nativeLink) detach(why encoder) {
	s := l.session
	delete(s.links, l.handle)
	if c := l.consumer; c != nil {
		c.channel.release()
		delete(s.conn.channels, c.channel.number)
	}
	s.send(described(frameDetach, unsigned(l.handle), truth(true), why))
}

func (s *session) flow(f *fields) {
	l := s.links[field[uint32](f, 4)]
	if handle, _ := f.values[4].Scalar(); handle == nil || l == nil || l.consumer == nil {
		return
	}
	l.credit = uint32(max(int32(field[uint32](f, 5)+field[uint32](f, 6)-l.count), 0))
	l.consumer.queue.dispatch()
	if drains := field[bool](f, 8); drains && !s.conn.crashing {
		l.count, l.credit = l.count+l.credit, 0
		answer := func() {
			if s.links[l.handle] == l && !s.conn.closing {
				s.sendFlow(unsigned(l.handle), unsigned(l.count), unsigned(0), null, truth(true))
			}
		}
		if l.consumer.channel.unforwarded == 0 {
			answer()
		} else {
			s.conn.broker.after(forwardTime*3/5, answer) // It passes the acknowledgements that are kept back.
		}
	}
}

func (l *nativeLink) deliver(d *delivery) {
	s := l.session
	l.count++
	l.credit--
	payload, converts := d.consumer.queue.nativeContent(d.entry)
	if !converts {
		s.conn.crash()
	}
	if s.conn.crashing {
		return
	}
	id := s.nextDelivery
	s.nextDelivery++
	s.unsettled[id] = d
	for more := true; more; s.nextOut++ {
		part := payload[:min(len(payload), frameMax/2)]
		payload = payload[len(part):]
		more = len(payload) > 0
		head := described(frameTransfer, unsigned(l.handle), unsigned(id), encoder{0xa0, 4}.long(id), unsigned(0), truth(false), truth(more))
		s.send(append(head, part...))
	}
}

func (s *session) transfer(f *fields, part []byte, fault FaultKind) {
	s.nextIn++
	l := s.links[field[uint32](f, 0)]
	if l == nil {
		return
	}
	if l.payload == nil {
		l.id, l.nack = field[uint32](f, 1), fault == Nack
	}
	if l.payload = append(l.payload, part...); field[bool](f, 5) {
		return
	}
	m := newNativeMessage(l.exchange, l.key, l.payload)
	l.payload = nil
	if m.UserId != "" && m.UserId != user {
		s.conn.fail(refuse(amqp.AccessRefused, "user_id property set to '%s' but authenticated user was '%s'", m.UserId, user))
		return
	}
	outcome := byte(rejected)
	if !l.nack {
		switch routed, refused := s.conn.vhost.publish(m, s.conn.link.client); {
		case !routed:
			outcome = released
		case !refused:
			outcome = accepted
		}
	}
	s.send(described(frameDisposition, truth(true), unsigned(l.id), null, truth(true), described(outcome)))
}
