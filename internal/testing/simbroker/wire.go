package simbroker

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// This file is the encoding of AMQP 0-9-1. Its input comes from the AMQP library, so a malformed frame is a panic.

const (
	methodFrame, headerFrame, bodyFrame, heartbeatFrame = 1, 2, 3, 8

	frameHead = 7
	frameEnd  = 0xCE
	frameMax  = 128 << 10
)

// method is a class and a method within it.
type method uint32

const (
	connectionStart     method = 10<<16 | 10
	connectionStartOK   method = 10<<16 | 11
	connectionTune      method = 10<<16 | 30
	connectionTuneOK    method = 10<<16 | 31
	connectionOpen      method = 10<<16 | 40
	connectionClose     method = 10<<16 | 50
	connectionCloseOK   method = 10<<16 | 51
	connectionBlocked   method = 10<<16 | 60
	connectionUnblocked method = 10<<16 | 61
	channelOpen         method = 20<<16 | 10
	channelClose        method = 20<<16 | 40
	channelCloseOK      method = 20<<16 | 41
	exchangeDeclare     method = 40<<16 | 10
	exchangeDelete      method = 40<<16 | 20
	queueDeclare        method = 50<<16 | 10
	queueBind           method = 50<<16 | 20
	queuePurge          method = 50<<16 | 30
	queueDelete         method = 50<<16 | 40
	basicQos            method = 60<<16 | 10
	basicConsume        method = 60<<16 | 20
	basicCancel         method = 60<<16 | 30
	basicPublish        method = 60<<16 | 40
	basicReturn         method = 60<<16 | 50
	basicDeliver        method = 60<<16 | 60
	basicGet            method = 60<<16 | 70
	basicGetEmpty       method = 60<<16 | 72
	basicAck            method = 60<<16 | 80
	basicReject         method = 60<<16 | 90
	basicNack           method = 60<<16 | 120
	confirmSelect       method = 85<<16 | 10
	txSelect            method = 90<<16 | 10
	txCommit            method = 90<<16 | 20
)

// ok is the answer to a method, which always has the next number.
func (m method) ok() method { return m + 1 }

// steps are the methods at which a fault can strike.
var steps = map[method]string{
	connectionOpen: "connection.open", connectionClose: "connection.close", channelOpen: "channel.open", channelClose: "channel.close",
	exchangeDeclare: "exchange.declare", exchangeDelete: "exchange.delete",
	queueDeclare: "queue.declare", queueBind: "queue.bind", queuePurge: "queue.purge", queueDelete: "queue.delete",
	basicQos: "basic.qos", basicConsume: "basic.consume", basicCancel: "basic.cancel", basicPublish: "basic.publish",
	basicGet: "basic.get", basicAck: "basic.ack", basicReject: "basic.reject", basicNack: "basic.nack",
	confirmSelect: "confirm.select", txSelect: "tx.select", txCommit: "tx.commit",
}

type decoder struct{ rest []byte }

func (d *decoder) take(n int) []byte {
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) octet() uint8     { return d.take(1)[0] }
func (d *decoder) short() uint16    { return binary.BigEndian.Uint16(d.take(2)) }
func (d *decoder) long() uint32     { return binary.BigEndian.Uint32(d.take(4)) }
func (d *decoder) longlong() uint64 { return binary.BigEndian.Uint64(d.take(8)) }
func (d *decoder) name() string     { return string(d.take(int(d.octet()))) }
func (d *decoder) bytes() []byte    { return d.take(int(d.long())) }

func (d *decoder) bits() (set [8]bool) {
	octet := d.octet()
	for i := range set {
		set[i] = octet&(1<<i) != 0
	}
	return set
}

func (d *decoder) table() amqp.Table {
	t := amqp.Table{}
	for fields := (decoder{d.bytes()}); len(fields.rest) > 0; {
		name := fields.name()
		t[name] = fields.field()
	}
	return t
}

func (d *decoder) field() any {
	switch kind := d.octet(); kind {
	case 't':
		return d.octet() != 0
	case 'b':
		return int8(d.octet())
	case 'B':
		return d.octet()
	case 's':
		return int16(d.short())
	case 'u':
		return d.short()
	case 'I':
		return int32(d.long())
	case 'i':
		return d.long()
	case 'l':
		return int64(d.longlong())
	case 'f':
		return math.Float32frombits(d.long())
	case 'd':
		return math.Float64frombits(d.longlong())
	case 'D':
		return amqp.Decimal{Scale: d.octet(), Value: int32(d.long())}
	case 'S':
		return string(d.bytes())
	case 'x':
		return slices.Clone(d.bytes())
	case 'T':
		return time.Unix(int64(d.longlong()), 0)
	case 'F':
		return d.table()
	case 'A':
		array := []any{}
		for items := (decoder{d.bytes()}); len(items.rest) > 0; {
			array = append(array, items.field())
		}
		return array
	case 'V':
		return nil
	default:
		panic(fmt.Sprintf("simbroker: a field of type %q", kind))
	}
}

// encoder's methods each append one value.
type encoder []byte

func (e encoder) octet(n uint8) encoder     { return append(e, n) }
func (e encoder) short(n uint16) encoder    { return binary.BigEndian.AppendUint16(e, n) }
func (e encoder) long(n uint32) encoder     { return binary.BigEndian.AppendUint32(e, n) }
func (e encoder) longlong(n uint64) encoder { return binary.BigEndian.AppendUint64(e, n) }
func (e encoder) text(s string) encoder     { return append(e.long(uint32(len(s))), s...) }

func (e encoder) name(s string) encoder {
	s = s[:min(len(s), math.MaxUint8)]
	return append(e.octet(uint8(len(s))), s...)
}

func (e encoder) bit(set bool) encoder {
	if set {
		return e.octet(1)
	}
	return e.octet(0)
}

// sized fills in the four bytes at start with the size of what follows them.
func (e encoder) sized(start int) encoder {
	binary.BigEndian.PutUint32(e[start:], uint32(len(e)-start-4))
	return e
}

func (e encoder) table(t amqp.Table) encoder {
	start := len(e)
	e = e.long(0)
	for _, name := range slices.Sorted(maps.Keys(t)) {
		e = e.name(name).field(t[name])
	}
	return e.sized(start)
}

func (e encoder) field(value any) encoder {
	switch v := value.(type) {
	case bool:
		return e.octet('t').bit(v)
	case int8:
		return e.octet('b').octet(uint8(v))
	case uint8:
		return e.octet('B').octet(v)
	case int16:
		return e.octet('s').short(uint16(v))
	case uint16:
		return e.octet('u').short(v)
	case int:
		return e.octet('I').long(uint32(v))
	case int32:
		return e.octet('I').long(uint32(v))
	case uint32:
		return e.octet('i').long(v)
	case int64:
		return e.octet('l').longlong(uint64(v))
	case float32:
		return e.octet('f').long(math.Float32bits(v))
	case float64:
		return e.octet('d').longlong(math.Float64bits(v))
	case amqp.Decimal:
		return e.octet('D').octet(v.Scale).long(uint32(v.Value))
	case string:
		return e.octet('S').text(v)
	case []byte:
		return e.octet('x').text(string(v))
	case time.Time:
		return e.octet('T').longlong(uint64(v.Unix()))
	case amqp.Table:
		return e.octet('F').table(v)
	case []any:
		start := len(e) + 1
		e = e.octet('A').long(0)
		for _, item := range v {
			e = e.field(item)
		}
		return e.sized(start)
	case nil:
		return e.octet('V')
	}
	panic(fmt.Sprintf("simbroker: a field of type %T", value))
}

// properties lists a message's in the order of their flags, from the highest bit down.
func properties(p *amqp.Publishing) [13]any {
	return [...]any{
		&p.ContentType, &p.ContentEncoding, &p.Headers, &p.DeliveryMode, &p.Priority, &p.CorrelationId, &p.ReplyTo,
		&p.Expiration, &p.MessageId, &p.Timestamp, &p.Type, &p.UserId, &p.AppId,
	}
}

func (d *decoder) properties(p *amqp.Publishing) {
	flags := d.short()
	for i, property := range properties(p) {
		if flags&(1<<(15-i)) == 0 {
			continue
		}
		switch property := property.(type) {
		case *string:
			*property = d.name()
		case *uint8:
			*property = d.octet()
		case *amqp.Table:
			*property = d.table()
		case *time.Time:
			*property = time.Unix(int64(d.longlong()), 0)
		}
	}
}

func (e encoder) properties(p *amqp.Publishing) encoder {
	start := len(e)
	e = e.short(0)
	var flags uint16
	for i, property := range properties(p) {
		before := len(e)
		switch property := property.(type) {
		case *string:
			if *property != "" {
				e = e.name(*property)
			}
		case *uint8:
			if *property != 0 {
				e = e.octet(*property)
			}
		case *amqp.Table:
			if len(*property) > 0 {
				e = e.table(*property)
			}
		case *time.Time:
			if !property.IsZero() {
				e = e.longlong(uint64(property.Unix()))
			}
		}
		if len(e) > before {
			flags |= 1 << (15 - i)
		}
	}
	binary.BigEndian.PutUint16(e[start:], flags)
	return e
}
