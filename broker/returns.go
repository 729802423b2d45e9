package broker

import (
	"bytes"
	"slices"

	"github.com/acemq/acemq-tui/message"
)

// An unroutable message is returned and then acked like any other. The return has no sequence
// number, and a message_id may be missing or repeated, so it is matched by content. Where content
// cannot decide, every candidate is Unknown: none of them is then removed from its source.

// returned is a message that the broker sent back and that no ack has claimed yet.
type returned struct {
	exchange, key, messageID string
	headers                  message.Table
	body                     []byte
}

// resembles compares what no broker or plugin changes on the way.
func (r *returned) resembles(m *pending) bool {
	return r.key == m.RoutingKey && r.exchange == m.Exchange && r.messageID == m.Properties.MessageID && bytes.Equal(r.body, m.Body)
}

// equals also compares the headers, apart from BCC, which the broker strips.
func (r *returned) equals(m *pending) bool {
	if !r.resembles(m) {
		return false
	}
	for name, v := range m.Headers {
		if name != message.HeaderBCC && !message.Equal(v, r.headers[name]) {
			return false
		}
	}
	for name := range r.headers {
		if !m.Headers.Has(name) {
			return false
		}
	}
	return true
}

// fateOfAcked tells a delivered message from a returned one. m has just left p.pending. A return
// always comes before its ack.
func (p *Publisher) fateOfAcked(m *pending) Fate {
	for len(p.returns) > 0 {
		r := <-p.returns
		p.returned = append(p.returned, &returned{r.Exchange, r.RoutingKey, r.MessageId, fromTable(r.Headers), r.Body})
	}
	if i := slices.IndexFunc(p.returned, func(r *returned) bool { return r.equals(m) }); i >= 0 {
		r := p.returned[i]
		p.returned = slices.Delete(p.returned, i, i+1)
		for _, other := range p.pending {
			if r.resembles(other) && !message.Equal(m.Headers[message.HeaderBCC], other.Headers[message.HeaderBCC]) && r.equals(other) {
				m.confusable, other.confusable = true, true
			}
		}
		if !m.confusable {
			return Returned
		}
	}
	p.returned = slices.DeleteFunc(p.returned, func(r *returned) bool {
		if !r.resembles(m) || slices.ContainsFunc(p.pending, r.equals) {
			return false
		}
		// It came back with its headers changed. If nothing else resembles it, it is m's.
		m.confusable = true
		return !slices.ContainsFunc(p.pending, r.resembles)
	})
	if m.confusable {
		return Unknown
	}
	return Confirmed
}
