package message

import (
	"maps"
	"strings"
	"time"
)

// The headers in which Stow keeps what a publish would change or act on.
const (
	keptBy         = "acemq-kept-by"
	keptExchange   = "acemq-kept-exchange"
	keptRoutingKey = "acemq-kept-routing-key"
	keptCC         = "acemq-kept-cc"
	keptBCC        = "acemq-kept-bcc"
	keptUserID     = "acemq-kept-user-id"
	keptExpiration = "acemq-kept-expiration"
	keptMode       = "acemq-kept-delivery-mode"
	keptDelivery   = "acemq-kept-delivery-time"
	keptUndone     = "acemq-kept-undone"

	// HeaderKept is the annotation in which a message that is published over AMQP 1.0 has the headers for which IsKept holds.
	// That leaves its own properties as they were, byte for byte.
	HeaderKept = "x-opt-acemq-kept"
)

// IsKept reports whether a header is one of Stow's, or the death history. AMQP 1.0 has an annotation for that, but only
// the broker may write it: one that it cannot read back closes the connection of every AMQP 0-9-1 reader.
func IsKept(header string) bool {
	return header == HeaderDeath || strings.HasPrefix(header, "acemq-kept-")
}

// Stow returns the message as run must publish it to put it into queue as it was. The route that
// it came by, its CC (which would send copies to bystanders) and a user_id other than user (which
// the broker would refuse) move into headers, and so do a delivery time that would hide it, a suspended expiration and the delivery mode of
// a message that is made persistent. Unstow reverses this.
func (m *Message) Stow(queue, run, user string) *Message {
	c := m.Clone()
	maps.DeleteFunc(c.Headers, func(name string, _ Value) bool { return PerDelivery(name) })
	c.Headers[keptBy] = String(run)
	if c.Exchange != "" || c.RoutingKey != queue {
		c.Headers[keptExchange], c.Headers[keptRoutingKey] = String(c.Exchange), String(c.RoutingKey)
		c.Exchange, c.RoutingKey = "", queue
	}
	c.Headers.rename(HeaderCC, keptCC)
	c.Headers.rename(HeaderBCC, keptBCC)
	if c.IsScheduledAfter(time.Now()) {
		c.Headers.rename(HeaderDeliveryTime, keptDelivery)
	}
	if id := c.Properties.UserID; id != "" && id != user {
		c.Headers[keptUserID], c.Properties.UserID = String(id), ""
	}
	if c.ExpirationSuspended && c.Properties.Expiration != "" {
		c.Headers[keptExpiration], c.Properties.Expiration = String(c.Properties.Expiration), ""
	}
	if c.MadePersistent {
		c.Headers[keptMode], c.Properties.DeliveryMode = Int32(c.Properties.DeliveryMode), Persistent
	}
	if c.Undone {
		c.Headers[keptUndone] = String("true")
	}
	return c
}

// Unstow restores, in place, a message that was just read to what it was before Stow. Every source
// calls it, so that nothing above has to know whether a message was ever put back.
func (m *Message) Unstow() {
	h := m.Headers
	for name, v := range h.Table(HeaderKept) {
		delete(h, HeaderKept)
		if IsKept(name) && !h.Has(name) { // A message that has died since has a newer history.
			h[name] = v
		}
	}
	if !h.Has(keptBy) {
		return
	}
	m.KeptBy = h.Text(keptBy)
	if h.Has(keptExchange) || h.Has(keptRoutingKey) { // In a stream, one that is empty is left out.
		m.Exchange, m.RoutingKey = h.Text(keptExchange), h.Text(keptRoutingKey)
	}
	if h.Has(keptUserID) {
		m.Properties.UserID = h.Text(keptUserID)
	}
	if h.Has(keptExpiration) {
		m.Properties.Expiration, m.ExpirationSuspended = h.Text(keptExpiration), true
	}
	if mode, kept := h.Int(keptMode); kept {
		m.Properties.DeliveryMode, m.MadePersistent = uint8(mode), true
	}
	m.Undone = h.Has(keptUndone)
	h.rename(keptCC, HeaderCC)
	h.rename(keptBCC, HeaderBCC)
	h.rename(keptDelivery, HeaderDeliveryTime)
	for _, name := range []string{keptBy, keptExchange, keptRoutingKey, keptUserID, keptExpiration, keptMode, keptUndone} {
		delete(h, name)
	}
}

func (t Table) rename(from, to string) {
	if v, ok := t[from]; ok {
		t[to] = v
		delete(t, from)
	}
}
