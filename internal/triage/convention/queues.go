package convention

import (
	"slices"
	"strings"
)

// Role is what a queue is for.
type Role int

// The roles that a queue's name can show.
const (
	Work Role = iota
	DeadLetter
	Parking
	Retry
)

// HoldsFailures reports whether failed messages wait for an operator in a queue of this role.
func (r Role) HoldsFailures() bool { return r == DeadLetter || r == Parking }

const separators = ".-_:"

// markers are the words that give a queue a role as the whole of its name, as its end, or, if
// leads, as its start. A dot in one stands for any separator. Longer ones come first.
var markers = []struct {
	word  string
	role  Role
	leads bool
}{
	{"dead.letter.queue", DeadLetter, true},
	{"dead.letters", DeadLetter, true},
	{"dead.letter", DeadLetter, true},
	{"deadletters", DeadLetter, true},
	{"deadletter", DeadLetter, true},
	{"error.queue", DeadLetter, false},
	{"dlq", DeadLetter, true},
	{"dlx", DeadLetter, true},
	{"dead", DeadLetter, false},
	{"errors", DeadLetter, false},
	{"error", DeadLetter, false},
	{"poison", DeadLetter, false},
	{"parking.lot", Parking, true},
	{"parkinglot", Parking, true},
	{"parked", Parking, false},
	{"retry.queue", Retry, false},
	{"retry", Retry, false},
	{"wait", Retry, false},
	{"delay", Retry, false},
}

// exactEndings count only as their framework spells them: order.skipped is an event.
var exactEndings = map[string]Role{"_skipped": DeadLetter, ".XQ": DeadLetter, ".DQ": Retry}

var (
	sharedDeadLetters = []string{"EasyNetQ_Default_Error_Queue", "wolverine-dead-letter-queue", "mq.sys.dmq", "failed"}
	sharedDelays      = []string{schedulerPrefix, "nsb.delay-level-", "nsb.v2.delay-level-", "celery_delayed_"}
)

// Classify judges a queue by its name alone. Work is the queue whose family it belongs to: itself
// for a work queue, and "" for one that many share.
func Classify(queue string) (role Role, work string) {
	role, work = classifyByMarker(queue)
	if role != Work {
		return role, work
	}
	return classifyByWords(queue)
}

// queueRoles spares classifying the same origin for every message of a scan.
var queueRoles = nameMemo[Role]{judge: func(queue string) Role {
	role, _ := Classify(queue)
	return role
}}

func roleOf(queue string) Role { return queueRoles.of(queue) }

// classifyByMarker knows the names that end in a marker. The names of parking queues rest on these, and
// must not change while messages lie there, so new kinds of name belong in classifyByWords.
func classifyByMarker(queue string) (role Role, work string) {
	if slices.Contains(sharedDeadLetters, queue) {
		return DeadLetter, ""
	}
	if hasPrefix(queue, sharedDelays) || isSymfonyDelay(queue) {
		return Retry, ""
	}
	role, work = marked(queue)
	if role == Work {
		// A ladder's steps end in their delay or number: orders.retry.40s, orders-wait-2.
		if i := strings.LastIndexAny(queue, separators); i > 0 && isDelay(queue[i+1:], "") {
			if role, work := marked(queue[:i]); role == Retry {
				return role, work
			}
		}
	} else if inner, family := marked(work); inner != Work && role == Parking {
		work = family // orders.dlq.parked
	}
	return role, work
}

func marked(queue string) (Role, string) {
	if i := strings.LastIndexAny(queue, separators); i > 0 {
		if role, ok := exactEndings[queue[i:]]; ok {
			return role, queue[:i]
		}
	}
	for _, m := range markers {
		switch rest := len(queue) - len(m.word); {
		case rest == 0 && spells(queue, m.word):
			return m.role, ""
		case rest > 1 && isSeparator(queue[rest-1]) && spells(queue[rest:], m.word):
			return m.role, queue[:rest-1]
		}
	}
	for _, m := range markers {
		if n := len(m.word); m.leads && len(queue) > n+1 && queue[n] == '.' && spells(queue[:n], m.word) {
			return m.role, queue[n+1:]
		}
	}
	return Work, queue
}

func isSeparator(b byte) bool { return strings.IndexByte(separators, b) >= 0 }

// spells compares s with a marker of the same length, ignoring case.
func spells(s, word string) bool {
	for i := range len(word) {
		if word[i] == '.' && !isSeparator(s[i]) || word[i] != '.' && s[i]|0x20 != word[i] {
			return false
		}
	}
	return true
}

// isDelay reports whether s is a number with a unit of time, or with one of the other endings.
func isDelay(s string, other ...string) bool {
	unit := strings.TrimLeft(s, "0123456789")
	return unit != s && (slices.Contains([]string{"ms", "s", "m", "h", "d"}, unit) || slices.Contains(other, unit))
}

func hasPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// ParkingQueue names the queue in which to park messages from source, in the style of its name.
// For a parking queue that is source itself.
func ParkingQueue(source string) string {
	role, work := classifyByMarker(source)
	switch {
	case role == Parking:
		return source
	case role == Work || work == "":
		return source + ".parked"
	case strings.HasPrefix(source, work) && isSeparator(source[len(work)]):
		return source[:len(work)+1] + "parked"
	}
	return work + ".parked"
}

var generatedPrefixes = []string{"amq.gen-", "jms-cons-", "jms-temp-queue-", "spring.gen-", "stomp-subscription-", "celeryev.", "easynetq.response."}

// Ephemeral reports whether the name was generated for one consumer, and so goes when it does.
func Ephemeral(queue string) bool {
	return hasPrefix(queue, generatedPrefixes) || strings.Contains(queue, ".anonymous.") || strings.HasSuffix(queue, ".pidbox")
}
