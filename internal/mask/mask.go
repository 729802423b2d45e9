// Package mask hides named headers and body fields, and their values wherever else the same message
// has them. It works on copies: what is replayed never passes through it, and what is archived only
// for a masked export.
package mask

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/edit"
	"github.com/acemq/acemq-tui/internal/payload"
	"github.com/acemq/acemq-tui/internal/payload/jsonpath"
	"github.com/acemq/acemq-tui/message"
)

const (
	// Placeholder stands where a masked value was.
	Placeholder = "***"
	hiddenBody  = "(hidden: the masked fields cannot be found reliably in this body)"
)

// Mask is safe for concurrent use. A nil Mask hides nothing.
type Mask struct {
	// names are the masks as the profile has them, with their keys.
	names []string
	// inHeaders has the header masks, and the body masks that begin with **. Those are left out of
	// inDeaths, so that **.reason or **.time does not blind the tool to why a message died.
	inHeaders, inDeaths, inBody place
	// fieldNames are the last names of all masks, and anywhereNames of the body masks that begin with **.
	fieldNames, anywhereNames []string
}

// New returns nil if there is nothing to mask. Names match in any case, and a header at any depth.
func New(headers, bodyPaths []string) (*Mask, error) {
	if len(headers)+len(bodyPaths) == 0 {
		return nil, nil
	}
	k := &Mask{}
	for _, name := range headers {
		// Many headers have dots in their names, so one with dots is taken both as a name and as a path.
		k.inDeaths = append(k.inDeaths, pattern{len(k.names), jsonpath.Path{anyDepth, jsonpath.Key(name)}})
		if path, err := jsonpath.Parse(name); err == nil && len(path) > 1 {
			k.inDeaths = append(k.inDeaths, pattern{len(k.names), slices.Insert(path, 0, jsonpath.Step(anyDepth))})
		}
		k.names = append(k.names, fmt.Sprintf("mask_headers %q", name))
	}
	k.inHeaders = slices.Clone(k.inDeaths)
	for _, source := range bodyPaths {
		path, err := jsonpath.Parse(source)
		if err != nil {
			return nil, fmt.Errorf("mask: %w", err)
		}
		p := pattern{len(k.names), path}
		k.inBody = append(k.inBody, p)
		if len(path) > 1 && path[0] == anyDepth {
			k.inHeaders = append(k.inHeaders, p)
			k.anywhereNames = appendName(k.anywhereNames, p)
		}
		k.names = append(k.names, fmt.Sprintf("mask_body %q", source))
	}
	for _, p := range slices.Concat(k.inDeaths, k.inBody) {
		k.fieldNames = appendName(k.fieldNames, p)
	}
	return k, nil
}

func appendName(names []string, p pattern) []string {
	if name := p.lastName(); name != "" && !slices.Contains(names, name) {
		return append(names, name)
	}
	return names
}

// HidesWhole reports whether a notice has been put in place of the whole body.
func HidesWhole(b *payload.Body) bool { return b.JSON == nil && string(b.Text) == hiddenBody }

// namedIn reports whether text has the last name of a masked path. A path without names could be anywhere.
func (k *Mask) namedIn(text []byte) bool {
	text = bytes.ToLower(text)
	return len(text) > 0 && slices.ContainsFunc(k.inBody, func(p pattern) bool {
		parts := strings.Split(p.lastName(), "*")
		return !slices.ContainsFunc(parts, func(part string) bool { return !bytes.Contains(text, []byte(part)) })
	})
}

// Shown is a message as it may be displayed. The Body fields of its messages are not masked.
type Shown struct {
	// Envelope is the message as it was delivered, and Content what its consumer saw.
	Envelope, Content *message.Message
	Body              payload.Body
	// Evidence is Envelope before the masked values were looked for elsewhere, which could spoil a
	// queue's name in it. Read the failure off this one, and pass its texts through Text.
	Evidence *message.Message

	pass *pass
}

// Show masks a message. content is envelope itself, unless a framework has wrapped it.
func (k *Mask) Show(envelope, content *message.Message, body payload.Body) *Shown {
	return k.begin().show(envelope, content, body)
}

func (p *pass) show(envelope, content *message.Message, body payload.Body) *Shown {
	outer, inner := *envelope, *content
	inner.Headers = p.headers(content.Headers)
	outer.Headers = inner.Headers
	if envelope != content {
		outer.Headers = p.headers(envelope.Headers)
	}
	body = p.body(body, content.Body)

	s := &Shown{Content: p.values.envelope(&inner), Body: p.values.body(body), Evidence: &outer, pass: p}
	s.Envelope = s.Content
	if envelope != content {
		s.Envelope = p.values.envelope(&outer)
	}
	return s
}

// Text hides the message's masked values in a text about it, such as its error.
func (s *Shown) Text(text string) string {
	s.pass.values.addNamed(text, s.pass.fieldNames)
	return s.pass.values.prose(text)
}

// Diff is edit.Compare with the masks applied. It says so when they hide part of the change.
func (k *Mask) Diff(d *payload.Decoder, before, after *message.Message) string {
	a, b := edit.View(d, before), edit.View(d, after)
	open := edit.Compare(a, b)
	if k == nil {
		return open
	}
	side := func(m *message.Message, body payload.Body) edit.Side {
		s := k.Show(m, m, body)
		return edit.Side{Properties: s.Content.Properties, Headers: s.Content.Headers, Body: s.Body}
	}
	masked := edit.Compare(side(before, a.Body), side(after, b.Body))
	if masked != open {
		masked += "  part of the change is masked\n"
	}
	return masked
}
