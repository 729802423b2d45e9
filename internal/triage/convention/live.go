package convention

import (
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/message"
)

// Basis is what the role of a queue rests on.
type Basis string

const (
	// Named is a queue whose name says that it holds failures, as orders.dlq does.
	Named Basis = "named"
	// Inferred is a queue that may hold failures, going by its bindings or by a name such as logs.error.
	Inferred Basis = "inferred"
	// Live is a queue that is seen to be part of the work: it has a dead-letter queue of its own, or delays messages.
	Live Basis = "live"
)

// LiveGuard tells failed messages from live work, in a queue that the operator has not named but that a glob
// or a role has brought into a set. Plans and journals store it. A nil guard lets every message go.
type LiveGuard struct {
	Basis Basis `json:"basis"`
	// Work has the queues that dead-letter into this one, and in which to expire is to fail. Delays has those
	// that may exist to make messages expire. The broker records both kinds of expiry in the same way.
	Work   []string `json:"work,omitempty"`
	Delays []string `json:"delays,omitempty"`
}

// Why says why a message may be live work, or returns "" if it has failed. The text holds nothing that
// differs between messages that came the same way, so a plan can count by it.
func (g *LiveGuard) Why(m *message.Message, f *Failure) string {
	switch {
	case g == nil:
		return ""
	case g.Basis == Live:
		return fmt.Sprintf("%q is a work or delay queue, so they are live work", m.Queue)
	case g.Basis == Named:
		// Some teams consume their delayed work from a queue that is named after the mechanism, such as dlx.queue.
		if deaths := m.Deaths(); len(deaths) > 0 && !f.isRecorded() && !slices.ContainsFunc(deaths, g.isNoDelay) {
			return fmt.Sprintf("they have only waited in the delay queue %q, so they may be live work", deaths[0].Queue)
		}
		return ""
	}
	return g.whyInferred(m, f)
}

func (g *LiveGuard) isNoDelay(d message.Death) bool {
	return d.Reason != message.Expired || !slices.Contains(g.Delays, d.Queue)
}

// whyInferred asks what brought the message here, and not whether it has ever failed: a message that is back
// in its work queue for a retry still has the deaths, and often the error, of the attempt before.
func (g *LiveGuard) whyInferred(m *message.Message, f *Failure) string {
	var last message.Death
	if deaths := m.Deaths(); len(deaths) > 0 {
		last = deaths[0]
	}
	switch {
	case f.Origin.Queue == m.Queue && f.Origin.Elsewhere == (Place{}):
		return fmt.Sprintf("they failed in %q itself and are back for a retry, so they are live work", m.Queue)
	case f.isSetAside():
		return ""
	case !g.isNoDelay(last):
		return fmt.Sprintf("they expired in %q, which may be a delay queue, so they may be live work in %q", last.Queue, m.Queue)
	case m.Properties.Expiration != "" && !m.ExpirationSuspended && !f.isRecorded():
		// The broker removes the expiration of what it dead-letters, so a client has put this here to wait.
	case f.isRecorded(), byConsumer(last), slices.Contains(g.Work, last.Queue):
		return ""
	case last.Reason == message.MaxLen && slices.Contains(g.Delays, last.Queue):
		return "" // It was pushed out before its time, which is no way to delay a message.
	}
	return fmt.Sprintf("they show no failure, and nothing says that %q holds only failures, so they may be live work", m.Queue)
}

// isSetAside reports whether a framework has marked the message as one that it has given up on.
func (f *Failure) isSetAside() bool {
	return !oneOf(f.Reason, "", message.Rejected, message.DeliveryLimit, message.Expired, message.MaxLen)
}

// isRecorded reports whether a consumer has written on the message that it failed, other than to retry it.
func (f *Failure) isRecorded() bool {
	return f.isSetAside() || f.Error != f.Reason && !frameworkNamed(f.Convention).retriesKeepError
}
