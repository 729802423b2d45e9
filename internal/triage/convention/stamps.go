package convention

import (
	"cmp"
	"crypto/rand"
	"fmt"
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

	// replayRun has the id of the run.
	replayRun = "acemq-replay-run"

	// A rule's replay also says which queue it is for, and has an id of its own.
	replayedTo = "acemq-replayed-to"
	replayID   = "acemq-replay-id"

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

// ReplayedBy is the run of the latest replay of Unwrap's result, or "" if that did not say.
func ReplayedBy(content *message.Message) string { return content.Headers.Text(replayRun) }

// ReplayedByFilter is the filter for the messages that a run has replayed.
func ReplayedByFilter(run string) string { return fmt.Sprintf("headers[%q] == %q", replayRun, run) }

func replayCount(h message.Table) int {
	current, _ := h.Int(replays)
	old, _ := h.Int(legacy + replays)
	return int(min(max(cmp.Or(current, old), 0), math.MaxInt32-1))
}

// hasAnothersStamps reports whether the stamps on a message that has failed are those of an earlier step.
//
// Say that the step pay succeeds at its third replay, and copies its headers to a new message for the step
// ship. If that fails, it shows three replays and has had none. In doubt the answer is yes: that costs one
// more series of retries, while a wrong no can have a message discarded without any.
func hasAnothersStamps(m *message.Message, f *Failure) bool {
	from, _, _ := Replayed(m)
	if to := m.Headers.Text(replayedTo); to != "" && f.Origin.Queue != "" {
		return to != f.Origin.Queue
	}
	if from == "" || from == m.Queue || m.Queue == "" || m.InStream {
		return false
	}
	role, family := Classify(m.Queue)
	if !role.HoldsFailures() && f.Origin.Queue == "" || role == Parking {
		return false
	}
	_, fromFamily := Classify(from)
	stem := Stem(fromFamily)
	return stem != Stem(family) && stem != Stem(f.Origin.Queue) && from != ParkingQueue(m.Queue)
}

// ReplaysTo counts the replays that Unwrap's result has had, for one that is to go to the queue to, which may be "".
// A message that returns by another queue than it is sent to would otherwise be on its first try for ever.
func ReplaysTo(to string, content *message.Message, f *Failure) int {
	if f.inherited && (to == "" || content.Headers.Text(replayedTo) != to) {
		return 0
	}
	return replayCount(content.Headers)
}

// ReplayIdentity is what all copies of one replayed message have in common besides their message_id, and what no other
// message has. The mark is "" if Unwrap's result has no such thing. The body is nil if it may differ between copies.
func ReplayIdentity(content *message.Message, f *Failure) (mark string, body []byte) {
	hasID := content.Properties.MessageID != ""
	switch id := content.Headers.Text(replayID); {
	case id != "" && (hasID || frameworkNamed(f.Convention).retriesRewriteBody):
		return id, nil
	case id != "" || !hasID:
		return id, content.Body
	}
	return content.Headers.Text(replayedAt), content.Body
}

// stampForRules writes what a watcher needs to count this replay.
func (p *Prepared) stampForRules(r Replay) {
	h := p.Message.Headers
	h[replayID] = message.String(rand.Text())
	if r.To == "" {
		delete(h, replayedTo)
		p.rewrote("stamp " + replayID)
		return
	}
	h[replayedTo] = message.String(r.To)
	p.rewrote("stamp " + replayedTo + " and " + replayID)
}

func (p *Prepared) stamp(fw *framework, f *Failure, r Replay) {
	h := p.Message.Headers
	count := message.Int32(ReplaysTo(r.To, p.Message, f) + 1)
	if count == 1 && f.inherited {
		p.remove("remove "+failingSince+", which is that of an earlier step", failingSince)
	}
	p.remove("remove the legacy x-acemq-replay stamps", legacy+replayedFrom, legacy+replayedAt, legacy+replays)
	h[replayedFrom] = message.String(r.From)
	h[replayedAt] = message.String(r.At.UTC().Format(stampLayout))
	if r.Run != "" {
		h[replayRun] = message.String(r.Run)
	}
	h[replays] = count
	if fw.stringsOnly {
		h[replays] = message.String(count.String())
	}
	p.rewrote("stamp " + replayedFrom + ", " + replayedAt + ", " + replayRun + " and " + replays)
}

// recordRoute keeps the route for a later death, which will know only the replay's.
func (p *Prepared) recordRoute(o Origin) {
	h := p.Message.Headers
	if !o.HasRoute || hasRecordedRoute(h) && h.Text(originalExchange) == o.Exchange && h.Text(originalRoutingKey) == o.RoutingKey {
		return
	}
	h[originalExchange], h[originalRoutingKey] = message.String(o.Exchange), message.String(o.RoutingKey)
	p.rewrote("record the route in " + originalExchange + " and " + originalRoutingKey)
}

// hasRecordedRoute asks for either header, since a copy in a stream has none that is empty.
func hasRecordedRoute(h message.Table) bool {
	return h.Has(originalExchange) || h.Has(originalRoutingKey)
}

// restoreRoute undoes a replay's use of the default exchange. A route through any other stands:
// a consumer may have copied our headers onto a new message.
func restoreRoute(h message.Table, o *Origin) {
	if o.Exchange == "" && hasRecordedRoute(h) {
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
