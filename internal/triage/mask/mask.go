// Package mask hides secrets, and the headers and body fields that a profile names, and their values
// wherever else the same message has them. It works on copies: what is replayed never passes through
// it, and what is archived only for a masked export.
//
// Text is masked twice. A message is masked as a whole by Show, which knows its fields. All that the
// program prints then passes through Text, which hides what can be told from the text alone.
package mask

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/diff"
	"github.com/acemq/acemq-tui/internal/triage/secret"
	"github.com/acemq/acemq-tui/message"
)

const (
	// Placeholder stands where a masked value was.
	Placeholder = secret.Placeholder
	hiddenBody  = "(hidden: the masked fields cannot be found reliably in this body)"
)

// Level says which of the built-in masks are on. The profile's own are on at every level.
type Level uint8

// The levels.
const (
	// Secrets, the default, hides credentials and card numbers.
	Secrets Level = iota
	// Revealed hides none.
	Revealed
	// ForOthers also hides e-mail addresses, in what is made to be passed on.
	ForOthers
)

// Mask is safe for concurrent use. The zero value has the built-in masks alone, and a nil Mask hides nothing.
type Mask struct {
	level Level
	// names are the masks as the profile has them, with their keys.
	names []string
	// inHeaders has the header masks, and the body masks that begin with **. Those are left out of
	// inDeaths, so that **.reason or **.time does not blind the tool to why a message died.
	inHeaders, inDeaths, inBody place
	// fieldNames are the last names of all masks, and anywhereNames of the body masks that begin with **.
	fieldNames, anywhereNames []string
	// hidesAddresses is set by a mask of a field such as email. A task's positional arguments have no
	// names, so an address is then hidden by its form too.
	hidesAddresses bool
}

// At returns the same masks at another level.
func (k *Mask) At(level Level) *Mask {
	if k == nil || k.level == level {
		return k
	}
	other := *k
	other.level = level
	return &other
}

// Level is that of the built-in masks.
func (k *Mask) Level() Level {
	if k == nil {
		return Revealed
	}
	return k.level
}

// HasOwn reports whether the profile names anything to hide.
func (k *Mask) HasOwn() bool { return k != nil && len(k.names) > 0 }

// HidesNothing reports whether every message is shown as it is.
func (k *Mask) HidesNothing() bool { return k.Level() == Revealed && !k.HasOwn() }

// kinds are those that are hidden by their form or their name.
func (k *Mask) kinds() (kinds secret.Kind) {
	if k.level != Revealed {
		kinds = secret.Credential | secret.CardNumber
	}
	if k.level == ForOthers || k.hidesAddresses {
		kinds |= secret.Address
	}
	return kinds
}

// HidesWhole reports whether a notice has been put in place of the whole body.
func HidesWhole(b *payload.Body) bool {
	return b.JSON == nil && (string(b.Text) == hiddenBody || string(b.Text) == secretBody)
}

// namedIn reports whether text has the last name of a masked path. A path without names could be anywhere.
func (k *Mask) namedIn(text []byte) bool {
	text = bytes.ToLower(text)
	return len(text) > 0 && slices.ContainsFunc(k.inBody, func(p pattern) bool {
		parts := strings.Split(p.lastName(), "*")
		return !slices.ContainsFunc(parts, func(part string) bool { return !bytes.Contains(text, []byte(part)) })
	})
}

// Subject is a message to be masked.
type Subject struct {
	// Envelope is the message as it was delivered, and Content what its consumer saw. They are one,
	// unless a framework has wrapped it.
	Envelope, Content *message.Message
	// Stack and Error are those that were read off it.
	Stack, Error string
	// Decoder is for a quick search of the body, and Decoded for all of it. Most messages of a scan are
	// only counted, so with the built-in masks alone Decoded is called only for Shown.Body.
	Decoder *payload.Decoder
	Decoded func() *payload.Body
}

func subjectOf(d *payload.Decoder, m *message.Message, body payload.Body) Subject {
	return Subject{Envelope: m, Content: m, Decoder: d, Decoded: func() *payload.Body { return &body }}
}

// Shown is a message as it may be displayed. The Body fields of its messages are not masked. It is not
// safe for concurrent use.
type Shown struct {
	// Envelope and Content are the subject's own if nothing in them is hidden.
	Envelope, Content *message.Message
	// Evidence is Envelope before the masked values were looked for elsewhere, which could spoil a
	// queue's name in it. Read the failure off this one, and pass its texts through Text.
	Evidence *message.Message

	pass *pass
	// original is the subject's Content.
	original *message.Message
	decoder  *payload.Decoder
	// decoded returns the body with what the profile's paths lead to hidden.
	decoded func() *payload.Body
}

// ShowUnlessSpared is Show, but returns nil for a message that is quickly seen to have nothing to hide, and
// so can stand for its own masked copy. Most are, and they leave nothing for the collector.
func (k *Mask) ShowUnlessSpared(m Subject) *Shown {
	if k.HasOwn() || m.Envelope != m.Content || !bytes.HasPrefix(m.Content.Body, []byte(`{"`)) {
		return k.Show(m)
	}
	p := sparePasses.Get().(*pass)
	*p = pass{Mask: k, values: values{kinds: k.kinds()}}
	if p.values.learnFrom(m) || !p.values.hasNothingFor(m.Content.Body) {
		return p.follow(m).spread()
	}
	sparePasses.Put(p)
	return nil
}

// Spares reports whether Show is sure to leave these texts about a message as they are. It copies nothing,
// and so is much quicker than Show for a message with a token in a header and none in its error.
func (k *Mask) Spares(m Subject, texts ...string) bool {
	if k.HasOwn() || m.Envelope != m.Content {
		return false
	}
	p := sparePasses.Get().(*pass)
	defer sparePasses.Put(p)
	clear(p.values.learnt)
	*p = pass{Mask: k, values: values{kinds: k.kinds(), builtIn: builtIn{learnt: p.values.learnt, pending: p.values.pending[:0]}}}
	p.values.learnFrom(m)
	return !p.values.nested && !slices.ContainsFunc(texts, func(text string) bool { return p.values.prose(text) != text })
}

var sparePasses = sync.Pool{New: func() any { return new(pass) }}

// Show masks a message.
func (k *Mask) Show(m Subject) *Shown { return k.begin().gather(m).spread() }

// gather is the first half of Show: it finds the values to hide.
func (p *pass) gather(m Subject) *Shown {
	p.values.learnFrom(m)
	return p.follow(m)
}

// follow hides what the profile's paths lead to.
func (p *pass) follow(m Subject) *Shown {
	s := &Shown{Envelope: m.Envelope, Content: m.Content, pass: p, original: m.Content, decoder: m.Decoder, decoded: m.Decoded}
	if p.HasOwn() {
		content := *m.Content
		content.Headers = p.headers(content.Headers)
		if of := &content.Properties; content.Native != nil {
			// A mask of that name hides a property that only AMQP 1.0 has, as it would a header.
			for name, value := range map[string]*string{"subject": &of.Subject, "to": &of.To, "reply_to_group_id": &of.ReplyToGroupID} {
				if *value != "" {
					*value = p.headers(message.Table{name: message.String(*value)}).Text(name)
				}
			}
		}
		s.Envelope, s.Content = &content, &content
		if m.Envelope != m.Content {
			envelope := *m.Envelope
			envelope.Headers = p.headers(envelope.Headers)
			s.Envelope = &envelope
		}
		body := p.body(*m.Decoded(), m.Content.Body)
		s.decoded = func() *payload.Body { return &body }
	}
	s.Evidence = s.Envelope
	return s
}

// spread is the second half: it hides them all over the envelope.
func (s *Shown) spread() *Shown {
	isWrapped := s.Envelope != s.Content
	s.Content = s.pass.values.envelope(s.Content)
	if isWrapped {
		s.Envelope = s.pass.values.envelope(s.Envelope)
	} else {
		s.Envelope = s.Content
	}
	return s
}

// Body masks the body, each time that it is called.
func (s *Shown) Body() payload.Body {
	return s.pass.values.body(*s.decoded(), func() []byte { return s.decoder.Searchable(s.original) })
}

// Text hides the message's masked values in a text about it, such as its error.
func (s *Shown) Text(text string) string {
	s.pass.values.addNamed(text, s.pass.fieldNames)
	return s.pass.values.prose(text)
}

// Diff is diff.Compare with the masks applied. It says so when they hide part of the change.
func (k *Mask) Diff(d *payload.Decoder, before, after *message.Message) string {
	a, b := diff.View(d, before), diff.View(d, after)
	open := diff.Compare(a, b)
	if k.HidesNothing() {
		return open
	}
	// One pass serves both, as a value that an edit takes out of its masked field may still stand elsewhere.
	p := k.begin()
	was, now := p.gather(subjectOf(d, before, a.Body)), p.gather(subjectOf(d, after, b.Body))
	side := func(s *Shown) diff.Side {
		body := s.Body()
		return diff.Side{Properties: s.spread().Content.Properties, Headers: s.Content.Headers, Body: body}
	}
	masked := diff.Compare(side(was), side(now))
	if masked != open {
		masked += "  part of the change is masked\n"
	}
	return masked
}
