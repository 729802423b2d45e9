package mask

import (
	"bytes"
	"maps"
	"math"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/triage/secret"
	"github.com/acemq/acemq-tui/message"
)

const (
	// A number is hidden as a recurrence only from this many digits on, since amounts and counts meet by chance.
	distinctiveDigits = 6
	// deathKeys is the one field of a death that its publisher chose. The rest are the broker's own words and names.
	deathKeys = "routing-keys"
	// secretBody stands for a body that has a secret, and can be shown only as hex.
	secretBody = "(hidden: this body cannot be decoded, and has a secret in it)"
)

func shortTexts(m *message.Message) [10]*string {
	p := &m.Properties
	return [...]*string{&m.RoutingKey, &p.MessageID, &p.CorrelationID, &p.ReplyTo, &p.Type, &p.UserID, &p.AppID, &p.Subject, &p.To, &p.ReplyToGroupID}
}

// envelope returns m, or a copy with the values hidden in its headers, its properties and its routing key.
func (v *values) envelope(m *message.Message) *message.Message {
	if v.isEmpty() && len(v.pending) == 0 && !v.marked {
		return m
	}
	hidden := *m
	hidden.Headers = make(message.Table, len(m.Headers))
	for name, value := range m.Headers {
		switch {
		case name == message.HeaderDeath:
			hidden.Headers[name] = v.deaths(value)
		case message.IsDeathHeader(name):
			hidden.Headers[name] = value
		default:
			hidden.Headers[v.headerName(name)] = v.header(value, secret.Within("", name), name)
		}
	}
	for _, s := range shortTexts(&hidden) {
		*s = v.shortText(*s)
	}
	return &hidden
}

func (v *values) deaths(history message.Value) message.Value {
	return rewriteHeader(history, func(_ jsonpath.Step, _ int, entry message.Value) message.Value {
		death, _ := entry.(message.Table)
		if !death.Has(deathKeys) {
			return entry
		}
		if keys := v.header(death[deathKeys], secret.Plain, ""); !message.Equal(keys, death[deathKeys]) {
			death = maps.Clone(death)
			death[deathKeys] = keys
		}
		return death
	}, v.text)
}

func (v *values) header(value message.Value, label secret.Label, name string) message.Value {
	if _, isInteger := message.Integer(value); isInteger {
		switch digits := value.String(); {
		case v.isSecretNumber(digits, label) && !v.keepShape:
			return message.String(Placeholder)
		case v.isSecretNumber(digits, label) || v.hasNumber(digits):
			return zeroOf(value)
		}
	}
	if table, isTable := value.(message.Table); isTable {
		hidden := make(message.Table, len(table))
		for key, item := range table {
			hidden[v.headerName(key)] = v.header(item, labelIn(label, name, key), key)
		}
		return hidden
	}
	return rewriteHeader(value,
		func(_ jsonpath.Step, _ int, item message.Value) message.Value { return v.header(item, label, name) },
		func(s string) string { return v.labelled(s, label) })
}

// labelled is text for a value that stands under a name.
func (v *values) labelled(s string, label secret.Label) string {
	if v.hidesByName(label, s) {
		v.learn(s)
		return s[:len(s)-len(secret.WithoutScheme(s))] + Placeholder
	}
	if label.MayNameAnID() {
		v.learnID(s)
	}
	return v.text(s)
}

func (v *values) headerName(name string) string {
	if isFieldName(name) {
		return name
	}
	return v.shortText(name)
}

// shortText is hide for a text that AMQP allows 255 bytes.
func (v *values) shortText(s string) string {
	s = v.hide(s)
	if len(s) > math.MaxUint8 {
		return Placeholder
	}
	return s
}

func (v *values) hasNumber(digits string) bool {
	_, isSecret := v.learnt[digits]
	return len(digits) >= distinctiveDigits && (isSecret || v.exact.has(digits) || v.loose.has(digits))
}

// isSecretNumber reports whether a number is a PIN or a card's, by its name or its form.
func (v *values) isSecretNumber(digits string, label secret.Label) (is bool) {
	if label.MayNameAnID() {
		v.learnID(digits)
	}
	if v.hidesByName(label, digits) {
		v.learn(digits)
		return true
	}
	v.findForms(digits, func(_, _ int) { is = true })
	return is
}

// text is hide for a text that may be JSON or serialised PHP, which stays valid.
func (v *values) text(s string) string {
	if isDocument(s) {
		return string(v.document([]byte(s)))
	}
	if changed, isNested := v.rewriteNested(s, v.document); isNested {
		return changed
	}
	return v.prose(s)
}

// prose is hide that also looks into the base64 in a text.
func (v *values) prose(s string) string {
	if s == "" {
		return s
	}
	return v.hide(v.rewriteEncoded(s, v.text))
}

// body hides the values, and the secrets that only a walk of the fields finds. XML, YAML or TOML with
// a secret field is shown as JSON.
func (v *values) body(b payload.Body, sent func() []byte) payload.Body {
	if v.isEmpty() && v.kinds == 0 || HidesWhole(&b) {
		return b
	}
	if v.kinds&secret.Credential != 0 {
		b = *b.Readable()
	}
	if b.TextIs == payload.Hex || b.JSON == nil && v.kinds&secret.Credential != 0 && namesSecretColumn(b.Text) {
		return v.unreadable(b, sent())
	}
	isJSON, known := b.IsJSON(), len(v.learnt)
	if isJSON && v.hasNothingFor(b.JSON) {
		return b
	}
	fields := v.document(b.JSON)
	if len(v.learnt) > known {
		fields = v.document(fields) // A secret may have stood before the field that showed it to be one.
	}
	switch {
	case isJSON:
		b.Text = fields
	case !bytes.Equal(fields, b.JSON) && !v.keepShape:
		b.Text = fields
	default:
		v.learnText(view(b.Text))
		if text := v.prose(view(b.Text)); text != view(b.Text) {
			b.Text = []byte(text)
		}
	}
	b.JSON, b.Problem = fields, v.hide(b.Problem)
	return b
}

// unreadable judges a body in which a secret cannot be hidden by itself, as hex breaks it over lines.
// It is shown whole or not at all.
func (v *values) unreadable(b payload.Body, content []byte) payload.Body {
	if text := view(content); v.hide(text) == text && (v.kinds&secret.Credential == 0 || !secret.IsNamedIn(text)) {
		b.Problem = v.hide(b.Problem)
		return b
	}
	// What follows the colon is a parser's complaint, which may quote the body.
	b.Problem, _, _ = strings.Cut(b.Problem, ":")
	b.Text, b.TextIs, b.JSON = []byte(secretBody), payload.Whole, nil
	return b
}

// namesSecretColumn is true of CSV in which the first line names a password or the like.
func namesSecretColumn(text []byte) bool {
	const longest = 1024
	first, rest, _ := bytes.Cut(text[:min(len(text), longest)], []byte("\n"))
	titles := strings.FieldsFunc(string(first), func(r rune) bool { return strings.ContainsRune(",;\t\r", r) })
	for _, title := range titles {
		if title = strings.Trim(title, `" `); len(titles) > 1 && len(rest) > 0 && isFieldName(title) && secret.LabelOf(title) >= secret.Token {
			return true
		}
	}
	return false
}
