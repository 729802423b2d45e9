package mask

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
	"unsafe"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload/php"
	"github.com/acemq/acemq-tui/internal/triage/secret"
	"github.com/acemq/acemq-tui/message"
)

// builtIn is what the built-in masks know of one message. They run on every message of every scan, and
// in most they find nothing, or a token that stands in one place only. So they put off all that they can.
type builtIn struct {
	// pending are the secrets that have not been added to the dictionaries, since no text so far has had
	// a trace of one. learnt counts the secrets, pending or not.
	pending []pendingSecret
	learnt  map[string]struct{}
	// ids are the numbers that the message names as ids, though they would pass for a card's.
	ids map[string]struct{}
	// searched keeps the finds in long texts, as a stack trace is met as a header and again as a failure.
	searched []search
	room     [mostSearches]search
	// marked says that the headers or the properties have something to hide, whatever the body has.
	marked bool
	// nested says that a header may have secrets that only masking it finds, as a document or base64 may.
	nested bool
}

type pendingSecret struct {
	value string
	// trace is a few of its letters and digits in a row, which no way of escaping it would change.
	trace string
}

type search struct {
	text  string
	finds []secret.Span
}

const (
	// mostPending is how many secrets are looked for one by one, before a dictionary is quicker.
	mostPending = 8
	// longText is the length from which a text's finds are kept, for up to mostSearches of them.
	longText, mostSearches = 24, 6
)

// learnFrom finds a message's secrets, so that they can be hidden where they recur without their names.
// It reports whether the envelope or the failure may have anything to hide.
func (v *values) learnFrom(m Subject) (found bool) {
	if v.kinds == 0 {
		return false
	}
	v.learnEnvelope(m.Content)
	v.learnText(view(m.Decoder.Searchable(m.Content)))
	if m.Envelope != m.Content {
		v.learnEnvelope(m.Envelope)
	}
	inStack, inError := v.learnText(m.Stack), v.learnText(m.Error)
	return v.marked || inStack || inError
}

// view saves a copy of each body. Nothing writes to a body once it is read.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (v *values) learnEnvelope(m *message.Message) {
	v.learnID(m.Properties.MessageID)
	v.learnID(m.Properties.CorrelationID)
	for _, s := range shortTexts(m) {
		v.marked = v.learnText(*s) || v.marked
	}
	for name, value := range m.Headers {
		if name == message.HeaderDeath {
			for _, death := range asArray(value) {
				entry, _ := death.(message.Table)
				v.learnHeader(entry[deathKeys], secret.Plain, "")
			}
		} else if !message.IsDeathHeader(name) {
			v.learnHeader(value, secret.Within("", name), name)
		}
	}
}

func asArray(v message.Value) message.Array {
	array, _ := v.(message.Array)
	return array
}

func (v *values) learnHeader(value message.Value, label secret.Label, name string) {
	switch value := value.(type) {
	case message.Table:
		for key, item := range value {
			v.marked = v.learnText(key) || v.marked
			v.learnHeader(item, labelIn(label, name, key), key)
		}
	case message.Array:
		for _, item := range value {
			v.learnHeader(item, label, name)
		}
	case message.String:
		v.learnValue(string(value), label)
	case message.Bytes:
		v.learnValue(string(value), label)
	case nil, message.Bool, message.Void, message.Timestamp:
	default:
		if n, _ := message.Integer(value); label >= secret.Card || n > 1e12 {
			v.learnValue(value.String(), label)
		}
	}
}

func (v *values) learnValue(s string, label secret.Label) {
	if label.MayNameAnID() {
		v.learnID(s)
	}
	if v.hidesByName(label, s) {
		v.learn(s)
		v.marked = true
		return
	}
	found := v.learnText(s)
	isNested := isDocumentStart(s) || startsAsEncodedText(s) || hasEscapedSyntax(s)
	v.marked = v.marked || found || isNested
	v.nested = v.nested || isNested || php.Starts(s) || found && isDocument(s)
}

func isDocumentStart(s string) bool { return strings.HasPrefix(s, "{") || strings.HasPrefix(s, "[") }

// hasEscapedSyntax reports whether the quotes or the signs by which a secret is found may be escaped.
func hasEscapedSyntax(s string) bool {
	return len(s) > distinctive && (strings.Contains(s, "%3") || strings.Contains(s, "&quot;") || strings.Contains(s, "&lt;") || strings.Contains(s, "&#") || strings.Contains(s, `\u002`))
}

func (v *values) hidesByName(label secret.Label, value string) bool {
	return v.kinds&secret.Credential != 0 && label.Hides(value)
}

// labelIn is the label of a field of an object that has a label and a name itself. All that is under
// "credentials" is secret, but an object under "token" or "card" has ordinary fields too.
func labelIn(outer secret.Label, parent, name string) secret.Label {
	label := secret.Within(parent, name)
	switch {
	case outer < secret.Password:
	case label == secret.Plain && !strings.HasPrefix(name, "@"), label == secret.Key:
		return secret.Password
	case strings.EqualFold(name, "key"):
		return secret.Key
	}
	return label
}

// learnText reports whether it has found anything.
func (v *values) learnText(s string) (found bool) {
	hasStructure := false
	for _, span := range v.search(s) {
		found = true
		switch text := s[span.Start:span.End]; span.Kind {
		case secret.Credential:
			v.learn(text)
		case secret.ID:
			v.learnID(text)
		case secret.Encoded:
			v.rewriteEncoded(text, func(decoded string) string {
				v.learnText(decoded)
				return decoded
			})
		case secret.Structure:
			hasStructure = true
		}
	}
	if (hasStructure || hasEscapedLetter(s)) && isDocument(s) {
		v.document([]byte(s))
	}
	return found
}

// hasEscapedLetter is true of JSON in which a name may be spelt so that only a reader of JSON sees it.
func hasEscapedLetter(s string) bool {
	return strings.Contains(s, `\u006`) || strings.Contains(s, `\u007`)
}

// hasNothingFor reports whether a walk of a document is sure to hide nothing, which is much quicker to tell.
func (v *values) hasNothingFor(doc []byte) bool {
	if text := view(doc); !v.isEmpty() || len(v.learnt) > 0 || len(v.search(text)) > 0 || hasEscapedSyntax(text) || hasEscapedLetter(text) {
		return false
	}
	const shortestEncoded = 12
	for scanner := jsontext.NewScanner(doc); scanner.Peek() != 0; {
		if scanner.Peek() != '"' {
			scanner.Enter()
		} else if s := view(scanner.Text()); len(s) >= shortestEncoded && startsAsEncodedText(s) {
			return false
		}
	}
	return true
}

func (v *values) search(s string) []secret.Span {
	const shortest = len("pw=x")
	if v.kinds == 0 || len(s) < shortest {
		return nil
	}
	if i := slices.IndexFunc(v.searched, func(done search) bool { return done.text == s }); i >= 0 {
		return v.searched[i].finds
	}
	finds := secret.Find(s, v.kinds|secret.ID|secret.Encoded|secret.Structure|secret.Name)
	if len(s) >= longText && len(v.searched) < mostSearches {
		v.searched = append(v.room[:len(v.searched)], search{s, finds})
	}
	return finds
}

func (v *values) learnID(s string) {
	if len(s) < 13 || len(s) > 19 || s[0] < '2' || s[0] > '6' || strings.Contains(s, " ") {
		return // It would pass for no card's number.
	}
	if v.ids == nil {
		v.ids = map[string]struct{}{}
	}
	v.ids[s] = struct{}{}
}

// learn keeps a secret, unless it is so short or so common that an amount or a word would be taken for it.
func (v *values) learn(value string) {
	value = secret.WithoutScheme(value)
	if _, known := v.learnt[value]; known {
		return
	}
	isNumber := !strings.ContainsFunc(value, func(r rune) bool { return r < '0' || r > '9' })
	isWord := len(value) <= len("authorization") && secret.LabelOf(value) != secret.Plain && !strings.ContainsFunc(value, unicode.IsDigit)
	if len(value) < 4 || isNumber && len(value) < distinctiveDigits || isWord {
		return
	}
	if v.learnt == nil {
		v.learnt = map[string]struct{}{}
	}
	v.learnt[value] = struct{}{}
	v.pending = append(v.pending, pendingSecret{value, traceOf(value)})
	// An error is as likely to quote one cookie, or the password of a Basic login.
	for cookie := range strings.SplitSeq(value, "; ") {
		if _, content, _ := strings.Cut(cookie, "="); len(content) >= longWord && !strings.Contains(content, "=") {
			v.learn(content)
		}
	}
	if len(value) <= piece && len(value)%4 == 0 && startsAsEncodedText(value) {
		login, _ := base64.StdEncoding.DecodeString(value) // What is no base64 has no colon.
		if _, password, found := strings.Cut(string(login), ":"); found {
			v.learn(password)
		}
	}
}

// traceOf takes the longest run of letters and digits near the start, which is still there in a text that
// was cut short. It takes no more of it than stands between the spaces of a card number.
func traceOf(value string) (trace string) {
	const near, longest = 16, 4
	for start, i := 0, 0; i < min(len(value), near) && len(trace) < longest; i++ {
		if c := rune(value[i]); c > unicode.MaxASCII || !isWordPart(c) {
			start = i + 1
		} else if i+1-start > len(trace) {
			trace = value[start : i+1]
		}
	}
	return trace
}

// recallFor adds the pending secrets to the dictionaries, if s may have one.
func (v *values) recallFor(s string) {
	if len(v.pending) == 0 || len(v.pending) <= mostPending && !v.hasTraceOutsideFinds(s) {
		return
	}
	for _, p := range v.pending {
		v.add(p.value)
	}
	v.pending = nil
}

// hasTraceOutsideFinds passes over the places where a secret stands under its name, which are hidden anyway.
func (v *values) hasTraceOutsideFinds(s string) bool {
	hasTrace := func(part string) bool {
		return slices.ContainsFunc(v.pending, func(p pendingSecret) bool { return strings.Contains(part, p.trace) })
	}
	if !hasTrace(s) {
		return false
	}
	done := 0
	for _, span := range v.search(s) {
		if span.Kind == secret.Credential {
			if hasTrace(s[done:span.Start]) {
				return true
			}
			done = span.End
		}
	}
	return hasTrace(s[done:])
}

// findForms calls found with the place of each secret that s itself shows to be one.
func (v *values) findForms(s string, found func(start, end int)) {
	for _, span := range v.search(s) {
		text := s[span.Start:span.End]
		if _, isID := v.ids[text]; span.Kind&v.kinds == 0 || isID && span.Kind == secret.CardNumber {
			continue
		}
		if span.Kind == secret.Credential {
			v.learn(text)
		}
		found(span.Start, span.End)
	}
}
