// Package mask hides named headers and body fields from the screen and from printed output. It
// works on copies: what is replayed or archived never passes through it.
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
	headers []string
	paths   []jsonpath.Path
}

// New returns nil if there is nothing to mask. Header names match in any case and at any depth.
func New(headers, bodyPaths []string) (*Mask, error) {
	if len(headers)+len(bodyPaths) == 0 {
		return nil, nil
	}
	k := &Mask{headers: headers}
	for _, source := range bodyPaths {
		path, err := jsonpath.Parse(source)
		if err != nil {
			return nil, fmt.Errorf("mask: %w", err)
		}
		k.paths = append(k.paths, path)
	}
	return k, nil
}

// Headers returns a copy with the masked values replaced.
func (k *Mask) Headers(t message.Table) message.Table {
	masked := t.Clone()
	if k == nil {
		return masked
	}
	for name, v := range t {
		if masked[name] = k.within(v); k.hidesHeader(name) {
			masked[name] = message.String(Placeholder)
		}
	}
	return masked
}

func (k *Mask) within(v message.Value) message.Value {
	switch v := v.(type) {
	case message.Table:
		return k.Headers(v)
	case message.Array:
		masked := make(message.Array, len(v))
		for i, item := range v {
			masked[i] = k.within(item)
		}
		return masked
	}
	return v
}

func (k *Mask) hidesHeader(name string) bool {
	return slices.ContainsFunc(k.headers, func(masked string) bool { return strings.EqualFold(masked, name) })
}

// Body masks Text and JSON. XML, YAML or TOML with a masked field is shown as JSON. A body is
// hidden whole if it is opaque, or if its text has a masked name where no path leads.
func (k *Mask) Body(b payload.Body) payload.Body {
	if k == nil || len(k.paths) == 0 {
		return b
	}
	for _, path := range k.paths {
		if found := jsonpath.Root(b.JSON).Find(path); len(found) > 0 {
			b.JSON = jsonpath.Replace(b.JSON, found, `"`+Placeholder+`"`)
			b.Text = b.JSON
		}
	}
	// A body that is one JSON string can have a document inside it that no path reaches.
	isText := !b.IsJSON() || bytes.HasPrefix(bytes.TrimSpace(b.JSON), []byte(`"`))
	if b.Opaque || isText && k.namedIn(b.Text) {
		// What follows the colon is a parser's complaint, which may quote the body.
		b.Problem, _, _ = strings.Cut(b.Problem, ":")
		b.Text, b.JSON = []byte(hiddenBody), nil
	}
	return b
}

// HidesWhole reports whether Body has put a notice in place of the whole body.
func HidesWhole(b *payload.Body) bool { return b.JSON == nil && string(b.Text) == hiddenBody }

// namedIn reports whether text has the last name of a masked path. A path without names could be anywhere.
func (k *Mask) namedIn(text []byte) bool {
	text = bytes.ToLower(text)
	return len(text) > 0 && slices.ContainsFunc(k.paths, func(path jsonpath.Path) bool {
		var last jsonpath.Key
		for _, step := range path {
			if key, ok := step.(jsonpath.Key); ok {
				last = key
			}
		}
		return bytes.Contains(text, bytes.ToLower([]byte(last)))
	})
}

// Diff is edit.Compare with the masks applied. It says so when they hide part of the change.
func (k *Mask) Diff(d *payload.Decoder, before, after *message.Message) string {
	a, b := edit.View(d, before), edit.View(d, after)
	open := edit.Compare(a, b)
	if k == nil {
		return open
	}
	a.Headers, a.Body = k.Headers(a.Headers), k.Body(a.Body)
	b.Headers, b.Body = k.Headers(b.Headers), k.Body(b.Body)
	masked := edit.Compare(a, b)
	if masked != open {
		masked += "  part of the change is masked\n"
	}
	return masked
}
