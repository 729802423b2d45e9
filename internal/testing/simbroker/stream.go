package simbroker

import (
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// This file has the two kinds of queue from which no message is ever taken: streams, and exclusive queues that serve as
// locks. Only AMQP 0-9-1 shows them, and they have no part in the events.

// stream has no retention. Each message is a chunk of its own, and comes through a fanout exchange.
type stream struct {
	entries   []streamEntry
	exchanges []string
	readers   []*streamReader
}

type streamEntry struct {
	*message
	at time.Time
}

// streamReader is a channel's only consumer.
type streamReader struct {
	channel *channel
	tag     string
	next    int
	// acknowledged is the last delivery tag that has been.
	acknowledged uint64
}

// serveStreamOrLock carries out a method if that is about one of those. It is given a copy of the decoder.
func (ch *channel) serveStreamOrLock(m method, d decoder) (served bool, _ *refusal) {
	v := ch.connection.vhost
	switch m {
	case queueDeclare, queueBind, queueDelete, basicConsume:
		_ = d.short()
		name := d.name()
		if owner := v.locks[name]; owner != nil && owner != ch.connection {
			return true, refuse(amqp.ResourceLocked, "cannot obtain exclusive access to locked queue '%s' in vhost '%s'", name, v.name)
		}
		return ch.defineStreamOrLock(m, name, &d), nil
	case basicAck, basicCancel:
		for _, s := range v.streams {
			if i := slices.IndexFunc(s.readers, func(r *streamReader) bool { return r.channel == ch }); i < 0 {
				continue
			} else if m == basicAck {
				s.readers[i].acknowledged = d.longlong()
			} else {
				ch.send(m.ok(), encoder{}.name(s.readers[i].tag))
				s.readers = slices.Delete(s.readers, i, i+1)
			}
			s.dispatch()
			return true, nil
		}
	}
	return false, nil
}

func (ch *channel) defineStreamOrLock(m method, name string, d *decoder) (served bool) {
	v := ch.connection.vhost
	if m == queueDeclare {
		const passive, exclusive = 0, 2
		switch bits, arguments := d.bits(), d.table(); {
		case bits[passive] || v.queues[name] != nil || v.streams[name] != nil:
		case bits[exclusive]:
			v.locks[name] = ch.connection
		case arguments["x-queue-type"] == "stream":
			v.streams[name] = &stream{}
		}
	}
	s := v.streams[name]
	switch {
	case s == nil && v.locks[name] == nil:
		return false
	case m == queueDeclare:
		ch.send(m.ok(), encoder{}.name(name).long(0).long(0))
	case m == queueDelete:
		delete(v.locks, name)
		delete(v.streams, name)
		ch.send(m.ok(), encoder{}.long(0))
	case s == nil:
		return false
	case m == queueBind:
		s.exchanges = append(s.exchanges, d.name())
		ch.send(m.ok(), nil)
	default:
		tag, _, arguments := d.name(), d.bits(), d.table()
		s.readers = append(s.readers, &streamReader{channel: ch, tag: tag, next: s.seek(arguments), acknowledged: ch.lastTag})
		ch.send(m.ok(), encoder{}.name(tag))
		s.dispatch()
	}
	return true
}

func (s *stream) seek(arguments amqp.Table) int {
	switch from := arguments["x-stream-offset"].(type) {
	case int64:
		return int(from)
	case time.Time:
		offset, _ := slices.BinarySearchFunc(s.entries, from, func(e streamEntry, t time.Time) int { return e.at.Compare(t) })
		return offset
	}
	return max(len(s.entries)-1, 0) // "last"
}

func (s *stream) dispatch() {
	s.readers = slices.DeleteFunc(s.readers, func(r *streamReader) bool { return r.channel.closed })
	for _, r := range s.readers {
		for ch := r.channel; r.next < len(s.entries) && ch.lastTag-r.acknowledged < uint64(ch.prefetch); r.next++ {
			e := s.entries[r.next]
			content := e.Publishing
			content.Headers = amqp.Table{"x-stream-offset": int64(r.next)}
			maps.Copy(content.Headers, e.Headers)
			ch.lastTag++
			ch.send(basicDeliver, encoder{}.name(r.tag).longlong(ch.lastTag).bit(false).name(e.exchange).name(e.keys[0]))
			ch.connection.sendContent(ch.number, &content)
		}
	}
}

// appendToStreams reports whether any is bound to the message's exchange.
func (v *vhost) appendToStreams(m *message) (routed bool) {
	for _, s := range v.streams {
		if slices.Contains(s.exchanges, m.exchange) {
			s.entries, routed = append(s.entries, streamEntry{m, time.Now()}), true
			s.dispatch()
		}
	}
	return routed
}

// dropLocks ends those of a connection that has ended.
func (c *connection) dropLocks() {
	if c.vhost != nil {
		maps.DeleteFunc(c.vhost.locks, func(_ string, owner *connection) bool { return owner == c })
	}
}
