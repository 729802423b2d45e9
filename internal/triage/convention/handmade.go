package convention

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/message"
)

// Most error handlers are written by hand, and each team names their headers afresh. The names are
// made of the same few words, though, so they are read by those words and not from a list.

// handMade is the convention of a message whose origin or route only such headers give.
const handMade = "hand-made"

// meaning is what a header holds, judged by its name. Of the four that can hold the error, the first
// that a message has is taken.
type meaning int

const (
	meansNothing meaning = iota
	meansErrorMessage
	meansError
	meansErrorReason
	meansErrorDetails
	meansErrorType
	meansErrorCode
	// meansAnswer is the body of a service's answer, and meansService its address.
	meansAnswer
	meansService
	meansStack
	meansTime
	meansQueue
	meansExchange
	meansRoutingKey
	meanings
)

var headerMeanings = nameMemo[meaning]{judge: meaningOf}

func meaningOf(header string) meaning {
	var buffer [8]word
	w := withRunOnEnd(appendWords(buffer[:0], header))
	if w.fromEnd(0) == "name" && oneOf(w.fromEnd(1), "queue", "exchange") {
		w = w[:len(w)-1]
	}
	last, before := w.fromEnd(0), w.fromEnd(1)
	if last == "key" && before == "routing" {
		last, before = "routingkey", w.fromEnd(2)
	}
	switch {
	case oneOf(last, "stacktrace", "traceback", "backtrace"), last == "trace" && before == "stack":
		return meansStack
	case oneOf(last, "error", "err", "exception", "failure"):
		if oneOf(before, "on", "is", "has", "no", "if", "ignore", "skip", "retryon", "failon", "simulate", "force") {
			return meansNothing // An instruction, such as x-retry-on-error.
		}
		return meansError
	case last == "queue" && oneOf(before, "failed", "failing"), last == "queue" && saysOriginal(before):
		return meansQueue
	case last == "exchange" && saysOriginal(before):
		return meansExchange
	case last == "routingkey" && saysOriginal(before):
		return meansRoutingKey
	case last == "reason" && before == "opt":
		return meansErrorReason // The annotation that AMQP 1.0 consumers add when they give a message up.
	case !saysFailure(before, w.fromEnd(2)):
		return meansNothing
	}
	return aspectsOfFailure[last]
}

// runOnWords are those that count in a name without separators. CloudEvents allows none, as in knativeerrorcode.
var runOnWords = strings.Fields(`stacktrace message reason description details data dest code type class time queue exchange routingkey
	error exception failure deadletter rejection dlq original source`)

// withRunOnEnd splits the last word of a name where it ends in one or two of those.
func withRunOnEnd(w words) words {
	for at := len(w) - 1; at >= 0 && at >= len(w)-2; {
		whole := w[at]
		i := slices.IndexFunc(runOnWords, func(end string) bool {
			return len(whole.text) >= len(end)+shortestPart && strings.HasSuffix(whole.text, end)
		})
		if i < 0 {
			break
		}
		w = slices.Replace(w, at, at+1, whole.cut(len(whole.text)-len(runOnWords[i]))...)
	}
	return w
}

var aspectsOfFailure = map[string]meaning{
	"message": meansErrorMessage, "msg": meansErrorMessage, "text": meansErrorMessage,
	"reason": meansErrorReason, "cause": meansErrorReason,
	"description": meansErrorDetails, "detail": meansErrorDetails, "details": meansErrorDetails, "info": meansErrorDetails,
	"type": meansErrorType, "class": meansErrorType, "name": meansErrorType, "kind": meansErrorType, "code": meansErrorCode,
	"data": meansAnswer, "dest": meansService,
	"stack": meansStack, "trace": meansStack,
	"at": meansTime, "time": meansTime, "timestamp": meansTime, "date": meansTime,
}

func saysOriginal(word string) bool {
	return oneOf(word, "original", "orig", "origin", "source", "src")
}

func saysFailure(word, before string) bool {
	return oneOf(word, "error", "err", "exception", "failure", "failed", "fail", "fault", "reject", "rejection", "rejected", "dlq", "deadletter", "poison") ||
		before == "dead" && oneOf(word, "letter", "lettered")
}

// handMadeHeaders has, for each meaning, the name of a header that holds it.
type handMadeHeaders [meanings]string

func findHandMade(h message.Table) (found handMadeHeaders) {
	for name, v := range h {
		if message.IsDeathHeader(name) {
			continue
		}
		// Of two headers with one meaning the choice must not depend on the map's order.
		if m := headerMeanings.of(name); m.fits(v) && name > found[m] {
			found[m] = name
		}
	}
	return found
}

// textOf returns text that says something: a flag that was written as text does not.
func textOf(v message.Value) (text string) {
	switch v := v.(type) {
	case message.String:
		text = string(v)
	case message.Bytes:
		text = string(v)
	}
	if len(text) <= len("undefined") && oneOf(strings.ToLower(text), "true", "false", "null", "none", "undefined") {
		return ""
	}
	return text
}

// fits reports whether v can have this meaning.
func (m meaning) fits(v message.Value) bool {
	switch m {
	case meansNothing:
		return false
	case meansTime:
		return !timeIn(v).IsZero()
	case meansExchange, meansRoutingKey: // Either can be empty.
		return v.Kind() == "string" || v.Kind() == "bytes"
	case meansErrorCode:
		code, _ := message.Integer(v)
		return code != 0 || textOf(v) != ""
	}
	return textOf(v) != ""
}

// explainHandMade fills in whatever is still unknown from headers that are named for it.
func explainHandMade(m *message.Message, f *Failure) {
	originIsKnown := f.Origin.Queue != "" && !f.Origin.IsByName()
	if f.Error != "" && f.Stack != "" && originIsKnown {
		return
	}
	found := findHandMade(m.Headers)
	if found == (handMadeHeaders{}) {
		return
	}
	if f.Error == "" && f.ErrorType == "" {
		found.explainError(m.Headers, f)
	}
	f.Stack = cmp.Or(f.Stack, found.text(m.Headers, meansStack))
	if header := found[meansTime]; header != "" && f.At.IsZero() {
		f.At = timeIn(m.Headers[header])
	}
	if !originIsKnown {
		found.explainOrigin(m, f)
	}
}

func (found *handMadeHeaders) text(h message.Table, m meaning) string {
	if found[m] == "" {
		return ""
	}
	return textOf(h[found[m]])
}

func (found *handMadeHeaders) explainError(h message.Table, f *Failure) {
	f.ErrorType = found.text(h, meansErrorType)
	for m := meansErrorMessage; m <= meansErrorDetails; m++ {
		f.Error = cmp.Or(f.Error, found.text(h, m))
	}
	if f.Error == "" && f.ErrorType == "" {
		f.Error = found.answer(h)
	}
	if f.Error == "" {
		f.Error = strings.TrimSpace(found.text(h, meansStack))
	}
}

// answer words an error that is recorded as a code, with what a service answered and which it was if those are known.
func (found *handMadeHeaders) answer(h message.Table) string {
	body := found.text(h, meansAnswer)
	// Knative writes the answer in base64.
	if decoded, err := base64.StdEncoding.DecodeString(body); err == nil && isPrintable(string(decoded)) {
		body = strings.TrimSpace(string(decoded))
	}
	code := found[meansErrorCode]
	if code == "" {
		return body
	}
	text := "error code " + cmp.Or(h.Text(code), h[code].String())
	if service := found.text(h, meansService); service != "" {
		text += " from " + service
	}
	if body != "" {
		text += ": " + body
	}
	return text
}

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
}

func (found *handMadeHeaders) explainOrigin(m *message.Message, f *Failure) {
	if m.Headers.Has(federated) {
		// Queue federation records the route by which a message came to the failure queue.
		found[meansExchange] = ""
	}
	hasRoute := found[meansExchange] != "" && found[meansRoutingKey] != ""
	if hasRoute && !f.Origin.HasRoute {
		f.Origin.setRoute(found.text(m.Headers, meansExchange), found.text(m.Headers, meansRoutingKey))
		f.Convention = cmp.Or(f.Convention, handMade)
	}
	// A handler that copies every header can name the failure queue itself, or a delay queue.
	if queue := found.text(m.Headers, meansQueue); queue != "" && queue != m.Queue && roleOf(queue) == Work {
		f.Origin.Queue, f.Origin.Evidence = queue, "header "+found[meansQueue]
		f.Convention = cmp.Or(f.Convention, handMade)
	}
}

// timeIn reads a time however a client wrote it: as a timestamp, as RFC 3339 text, or as a number of
// seconds or milliseconds since 1970. It returns zero for anything else, such as a duration.
func timeIn(v message.Value) time.Time {
	n, isNumber := message.Integer(v)
	if stamp, ok := v.(message.Timestamp); ok {
		n, isNumber = int64(stamp), true
	}
	if text := textOf(v); text != "" {
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			return at.UTC()
		}
		seconds, err := strconv.ParseFloat(text, 64)
		n, isNumber = int64(seconds), err == nil
	}
	const year2001, year2286 = 1e9, 1e10
	switch {
	case isNumber && n >= year2001 && n < year2286:
		return time.Unix(n, 0).UTC()
	case isNumber && n >= year2001*1000 && n < year2286*1000:
		return time.UnixMilli(n).UTC()
	}
	return time.Time{}
}
