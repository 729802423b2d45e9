package convention

import (
	"slices"
	"strings"
)

// HintStrength is how much a word in a queue's name says that failures end there.
type HintStrength int

// The strengths.
const (
	NoHint HintStrength = iota
	// MaybeFailures is as often a service's subject, as in error-reporting.
	MaybeFailures
	// MostlyFailures may also be an event, as in loan.rejected.
	MostlyFailures
	OnlyFailures
)

// FailureHint is the strongest such word of a name.
type FailureHint struct {
	Strength HintStrength
	Word     string
	// Work is the rest of the name, which may be that of the work queue.
	Work string
}

var hintWords = map[HintStrength][]string{
	OnlyFailures: strings.Fields(`quarantine quarantined graveyard cemetery morgue poison poisoned unprocessable undeliverable unroutable unrouted
		unparseable unparsable unhandled malformed backout sidelined deadletter dlt dmq`),
	MostlyFailures: strings.Fields(`failed failures faulted errored rejected rejects invalid bad broken corrupt dead undelivered unprocessed
		discarded dropped nacked exhausted`),
	MaybeFailures: strings.Fields(`error errors err errs failure fail fails fault faults exception exceptions reject rejections problem problems
		hospital trash junk bin dl lost stuck skipped abandoned park parking hold holding manual`),
}

// anyMessages are words that leave a name as general as it was: error_messages is no service's.
var anyMessages = strings.Fields("message messages msg msgs job jobs task tasks event events item items letter letters box store")

// FailureHintIn finds a word for failure anywhere in a name that Classify takes for a work queue's.
func FailureHintIn(queue string) (hint FailureHint) {
	w, _ := withoutQueueWords(appendWords(nil, queue))
	if len(w) == 1 {
		w = w.splitEnds(runOnHints)
	}
	for i, each := range w {
		strength := strengthOf(each.text)
		if strength <= hint.Strength {
			continue
		}
		before := w[:i]
		after := slices.DeleteFunc(slices.Clone(w[i+1:]), func(rest word) bool { return slices.Contains(anyMessages, rest.text) })
		hint = FailureHint{strength, each.text, before.in(queue)}
		if len(before) == 0 {
			hint.Work = after.in(queue)
		}
		isGeneral := len(before)+len(after) == 0
		if isGeneral && strength == MaybeFailures && oneOf(each.text[:min(len(each.text), 3)], "err", "fai", "fau", "exc", "rej") {
			hint.Strength = MostlyFailures
		}
	}
	return hint
}

// runOnHints are long enough to be found in a name without separators, such as failedorders.
var runOnHints = strings.Fields("quarantine failures failed rejected errors poison invalid")

func strengthOf(word string) HintStrength {
	for strength, words := range hintWords {
		if slices.Contains(words, word) {
			return strength
		}
	}
	return NoHint
}

// splitEnds cuts a known word off the start or the end of a name that is one word.
func (w words) splitEnds(known []string) words {
	for _, each := range known {
		switch whole := w[0]; {
		case len(whole.text) < len(each)+shortestPart:
		case strings.HasSuffix(whole.text, each):
			return whole.cut(len(whole.text) - len(each))
		case strings.HasPrefix(whole.text, each):
			return whole.cut(len(each))
		}
	}
	return w
}

// NamesFailureExchange reports whether an exchange's name says that failed messages are published to it.
func NamesFailureExchange(exchange string) bool {
	w := slices.DeleteFunc(appendWords(nil, exchange), func(each word) bool { return oneOf(each.text, "exchange", "ex", "x", "direct", "topic", "fanout") })
	last := w.fromEnd(0)
	return oneOf(last, "dlx", "error", "errors", "failures", "faults") || len(w) == 1 && last == "failed" || strengthOf(last) == OnlyFailures ||
		oneOf(last, "letter", "letters") && w.fromEnd(1) == "dead"
}
