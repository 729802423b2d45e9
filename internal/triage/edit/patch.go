package edit

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/message"
)

// Patch is the change to one message. Plans and journals store it, so that what was previewed is
// what runs, even where a transform would answer differently a second time.
type Patch struct {
	// Body is the new body as it is published. It is nil if unchanged, which empty is not.
	Body          []byte        `json:"body,omitzero"`
	SetHeaders    message.Table `json:"set_headers,omitempty"`
	RemoveHeaders []string      `json:"remove_headers,omitempty"`
	SetProperties Properties    `json:"set_properties,omitempty"`
}

// IsZero reports whether the patch changes nothing.
func (p Patch) IsZero() bool {
	return p.Body == nil && len(p.SetHeaders)+len(p.RemoveHeaders)+len(p.SetProperties) == 0
}

// Apply returns a changed clone of m.
func (p Patch) Apply(m *message.Message) *message.Message {
	c := m.Clone()
	if p.Body != nil {
		c.Body = p.Body
	}
	for _, name := range p.RemoveHeaders {
		delete(c.Headers, name)
	}
	maps.Copy(c.Headers, p.SetHeaders)
	// The values were checked when the patch was made or read.
	_ = p.SetProperties.writeTo(&c.Properties)
	return c
}

// Reapply returns a clone of rewritten with the changes to the headers and properties made again.
// The patch was made for original, applied, and the result then rewritten. In a nested table only
// the fields that the patch changed are set, so what the rewrite did to the others stands.
func (p Patch) Reapply(original, rewritten *message.Message) *message.Message {
	p.Body, p.SetHeaders = nil, p.SetHeaders.Clone()
	for name, edited := range p.SetHeaders {
		p.SetHeaders[name] = overlay(original.Headers[name], edited, rewritten.Headers[name])
	}
	return p.Apply(rewritten)
}

func overlay(original, edited, rewritten message.Value) message.Value {
	before, wasTable := original.(message.Table)
	after, isTable := edited.(message.Table)
	result, staysTable := rewritten.(message.Table)
	if !wasTable || !isTable || !staysTable {
		return edited
	}
	result = result.Clone()
	for name, v := range after {
		if !message.Equal(before[name], v) {
			result[name] = overlay(before[name], v, result[name])
		}
	}
	return result
}

// Then returns the patch that does p and then next.
func (p Patch) Then(next Patch) Patch {
	if next.Body != nil {
		p.Body = next.Body
	}
	p.SetProperties = merge(p.SetProperties, next.SetProperties, nil)
	p.SetHeaders = merge(p.SetHeaders, next.SetHeaders, next.RemoveHeaders)
	removed := slices.DeleteFunc(slices.Concat(p.RemoveHeaders, next.RemoveHeaders), p.SetHeaders.Has)
	p.RemoveHeaders = slices.Compact(slices.Sorted(slices.Values(removed)))
	return p
}

func merge[M ~map[string]V, V comparable](first, next M, removed []string) M {
	merged := M{}
	maps.Copy(merged, first)
	for _, name := range removed {
		delete(merged, name)
	}
	maps.Copy(merged, next)
	return merged
}

// aceMQID repeats the message id, and is the one by which AceMQ's consumers spot duplicates.
const aceMQID = "x-acemq-id"

// envelopePatch is the difference in headers and properties between a message and its edited clone.
func envelopePatch(before, after *message.Message) (Patch, error) {
	oldID, newID := before.Properties.MessageID, after.Properties.MessageID
	if oldID != "" && newID != "" && before.Headers.Text(aceMQID) == oldID && after.Headers.Text(aceMQID) == oldID {
		after.Headers[aceMQID] = textLike(after.Headers[aceMQID], newID)
	}
	p := Patch{SetHeaders: message.Table{}, SetProperties: propertiesOf(after.Properties)}
	old := propertiesOf(before.Properties)
	maps.DeleteFunc(p.SetProperties, func(name, value string) bool { return old[name] == value })
	for name, value := range after.Headers {
		if !message.Equal(before.Headers[name], value) {
			p.SetHeaders[name] = value
		}
	}
	p.RemoveHeaders = slices.DeleteFunc(before.Headers.Names(), after.Headers.Has)

	if payload.IsJMS(before) {
		for _, name := range append(p.SetHeaders.Names(), p.RemoveHeaders...) {
			if before.Headers.Has(name) && !strings.Contains(name, "-") {
				// A JMS property's name is a Java identifier, so one with a hyphen is only a header.
				return Patch{}, errors.New("a JMS consumer reads the property " + name + " from the serialised body, so changing the header would do nothing")
			}
		}
	}
	return p, nil
}
