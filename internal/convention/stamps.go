package convention

import (
	"cmp"
	"math"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// The three stamps are AceMQ's. Its older releases wrote them with legacy in front.
const (
	replayedFrom = "acemq-replayed-from"
	replayedAt   = "acemq-replayed-at"
	replays      = "acemq-replay-count"
	legacy       = "x-"

	stampLayout = "2006-01-02T15:04:05.000Z"

	originalExchange   = "acemq-original-exchange"
	originalRoutingKey = "acemq-original-routing-key"
	originalUserID     = "acemq-original-user-id"
)

// Replayed reads the stamps of the latest replay off Unwrap's result, in either spelling. At is zero
// if unreadable.
func Replayed(content *message.Message) (from string, at time.Time, ok bool) {
	h := content.Headers
	for _, prefix := range [...]string{"", legacy} {
		if h.Has(prefix+replayedFrom) || h.Has(prefix+replayedAt) {
			var f Failure
			f.setMillis(h.Int(prefix + replayedAt))
			f.setTime(h.Text(prefix + replayedAt))
			return h.Text(prefix + replayedFrom), f.At, true
		}
	}
	return "", time.Time{}, false
}

func replayCount(h message.Table) int {
	current, _ := h.Int(replays)
	old, _ := h.Int(legacy + replays)
	return int(min(max(cmp.Or(current, old), 0), math.MaxInt32-1))
}

func (p *Prepared) stamp(fw *framework, r Replay) {
	h := p.Message.Headers
	count := message.Int32(replayCount(h) + 1)
	p.remove("remove the legacy x-acemq-replay stamps", legacy+replayedFrom, legacy+replayedAt, legacy+replays)
	h[replayedFrom] = message.String(r.From)
	h[replayedAt] = message.String(r.At.UTC().Format(stampLayout))
	h[replays] = count
	if fw.stringsOnly {
		h[replays] = message.String(count.String())
	}
	p.rewrote("stamp " + replayedFrom + ", " + replayedAt + " and " + replays)
}

// recordRoute keeps the route for a later death, which will know only the replay's.
func (p *Prepared) recordRoute(o Origin) {
	h := p.Message.Headers
	if !o.HasRoute || h.Has(originalExchange) && h.Text(originalExchange) == o.Exchange && h.Text(originalRoutingKey) == o.RoutingKey {
		return
	}
	h[originalExchange], h[originalRoutingKey] = message.String(o.Exchange), message.String(o.RoutingKey)
	p.rewrote("record the route in " + originalExchange + " and " + originalRoutingKey)
}

// restoreRoute undoes a replay's use of the default exchange. A route through any other stands:
// a consumer may have copied our headers onto a new message.
func restoreRoute(h message.Table, o *Origin) {
	if o.Exchange == "" && h.Has(originalExchange) {
		o.setRoute(h.Text(originalExchange), h.Text(originalRoutingKey))
	}
}

// JobID is what recognises Unwrap's result after its framework's own retries have dropped the stamps, and
// perhaps rewritten the body. It is "" if the framework keeps the stamps, or the message has no such id.
func JobID(f *Failure, content *message.Message) string {
	if read := frameworkNamed(f.Convention).jobID; read != nil {
		return read(content)
	}
	return ""
}
