package convention

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

// A message usually fails for good because its retry counter reached a limit. Replayed with that
// count, it gets one attempt or none, and many consumers then drop it instead of dead-lettering it.
// So a counter starts again wherever that can be done, and the message stays where it cannot.

const springRetryCount = "retry-count"

// resetKnownCounters removes the counters that tell their own framework, even on a message that the
// broker dead-lettered and the framework never marked. To each of them, no header means 0.
func (p *Prepared) resetKnownCounters(fw *framework) {
	h := p.Message.Headers
	p.strip(knownCounters)
	if h.Has(springRetryCount) && (fw == &spring || h.Has("__TypeId__") || h.Has("spring_listener_return_correlation")) {
		p.remove("remove Spring's "+springRetryCount+", so that retries start again", springRetryCount)
	}
}

var knownCounters = []string{"rbs2-delivery-count", "rbs2-defer-count", "NServiceBus.Retries", "NServiceBus.Retries.Timestamp", "NServiceBus.FLRetries"}

// countIn reads a whole number, which some clients write as text, and JavaScript's as a float.
func countIn(v message.Value) (int64, bool) {
	switch v := v.(type) {
	case message.String, message.Bytes:
		digits := textOf(v)
		if digits == "" || digits[0] > '9' {
			return 0, false // Most headers are words, and an error from ParseInt costs an allocation.
		}
		n, err := strconv.ParseInt(digits, 10, 64)
		return n, err == nil
	case message.Float64:
		return int64(v), message.Float64(int64(v)) == v
	}
	return message.Integer(v)
}

// zero sets a counter to 0, as text if it was text, and reports whether that changed it.
func zero(t message.Table, name string) bool {
	if n, _ := countIn(t[name]); n == 0 {
		return false
	}
	if t.Text(name) != "" {
		t[name] = message.String("0")
	} else {
		t[name] = message.Int32(0)
	}
	return true
}

// counting is how a counter runs.
type counting int

const (
	notACounter counting = iota
	countsUp
	countsDown
)

// countingOf judges by its name whether a number counts attempts. In a body, where loginAttempts may
// be the message's own subject, the name may have no other words.
func countingOf(name string, inBody bool) counting {
	var buffer [8]word
	w := appendWords(buffer[:0], name)
	namesAttempts := w.has(attemptWords...) || oneOf(w.fromEnd(0), "count", "counter") && oneOf(w.fromEnd(1), countedWords...)
	isCounting := func(each word) bool {
		return oneOf(each.text, attemptWords...) || oneOf(each.text, countedWords...) || oneOf(each.text, countWords...)
	}
	switch {
	case !namesAttempts || !isCounting(w[len(w)-1]) || w.has("max", "maximum", "limit", "allowed"):
		return notACounter
	case inBody && (!w.has(attemptWords...) || slices.ContainsFunc(w, func(each word) bool { return !isCounting(each) })):
		return notACounter
	case w.has("left", "remaining"):
		return countsDown
	}
	return countsUp
}

var (
	headerCountings = nameMemo[counting]{judge: func(name string) counting { return countingOf(name, false) }}
	fieldCountings  = nameMemo[counting]{judge: func(name string) counting { return countingOf(name, true) }}
)

var (
	attemptWords = []string{
		"retry", "retries", "retried", "retrycount", "attempt", "attempts", "tries", "redelivery", "redeliveries", "redelivered",
		"requeue", "requeues", "requeued", "republish", "republished",
	}
	// countedWords make a counter only before "count".
	countedWords = []string{"delivery", "failure", "fail", "failed", "error", "death", "reject", "handled", "defer", "try", "receive"}
	countWords   = []string{"count", "counter", "number", "num", "no", "times", "made", "current", "total", "left", "remaining", "x", "mt"}
)

// resetOtherCounters deals with each number that is named like a retry counter. A header that counts up starts
// again, if mayReset. Any other is a hazard: a body is the application's own, and a count that runs down has no
// known start.
func (p *Prepared) resetOtherCounters(mayReset bool) {
	rewrites, hazards := len(p.Rewrites), len(p.Hazards)
	p.resetHeaders(p.Message.Headers, "", mayReset)
	if body := p.Message.Body; bytes.HasPrefix(body, []byte("{")) {
		p.checkFields(jsontext.NewScanner(body), "")
	}
	slices.Sort(p.Rewrites[rewrites:])
	slices.SortFunc(p.Hazards[hazards:], func(a, b *hazard.Refusal) int { return strings.Compare(a.Why.Text, b.Why.Text) })
}

// resetHeaders changes t, which must be the message's own copy.
func (p *Prepared) resetHeaders(t message.Table, prefix string, mayReset bool) {
	for name, v := range t {
		if nested, ok := v.(message.Table); ok && prefix == "" {
			nested = nested.Clone()
			p.resetHeaders(nested, name+".", mayReset)
			t[name] = nested
			continue
		}
		n, isCount := countIn(v)
		if !isCount || name == acemqAttempt {
			continue
		}
		if how := headerCountings.of(name); how != countsUp || !mayReset {
			p.checkCounter("header", remedy.SetHeader, prefix+name, how, n, t.Text(name) != "")
		} else if n > 0 && zero(t, name) {
			p.rewrote(fmt.Sprintf("reset the retry counter %q to 0", prefix+name))
		}
	}
}

func (p *Prepared) checkFields(object *jsontext.Scanner, prefix string) {
	for object.Enter(); object.More(); {
		name := object.Text()
		switch first := object.Peek(); {
		case first == '{' && prefix == "" && oneOf(string(name), "meta", "_meta", "metadata", "headers", "options"):
			p.checkFields(object, string(name)+".")
		case first == '-' || first >= '0' && first <= '9':
			digits := object.Word()
			if how := fieldCountings.of(string(name)); how == countsUp || how == countsDown {
				p.checkCounter("body's field", remedy.Set, prefix+string(name), how, gjson.ParseBytes(digits).Int(), false)
			}
		default:
			object.Skip()
		}
	}
}

// checkCounter lets a count of 1 pass, since many counters start there.
func (p *Prepared) checkCounter(what string, reset remedy.Option, name string, how counting, n int64, isText bool) {
	fresh := "0"
	switch {
	case how == countsDown && n <= 0:
		fresh = "N"
	case how != countsUp || n <= 1:
		return
	}
	assignment := name + ":=" + fresh
	if isText {
		assignment = name + "=" + fresh
	}
	p.risks(hazard.Swallowed, "the %s %q looks like a retry counter that is used up, so the consumer may drop the message if it fails again: reset it with %s",
		what, name, reset.Of(assignment))
}
