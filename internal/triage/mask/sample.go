package mask

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

// Header marks a message that a Sampler has masked. It travels with the message, through any archive and queue.
const Header = "acemq-masked"

// Sampler makes copies of messages that may be handed to others, and published on their brokers. It
// is for one goroutine.
type Sampler struct {
	mask    *Mask
	decoder *payload.Decoder

	count, unwrapped int
	// untouched counts the samples in which none of the profile's masks hid anything, and unreached those
	// in which a text was hidden whole.
	untouched, unreached int
	// matched says which masks have hidden something, and leftOut counts the bodies left out by the reason.
	matched []bool
	leftOut map[string]int
}

// NewSampler needs a Mask that is not nil. A sample has all the built-in masks, whatever its level.
func NewSampler(k *Mask, d *payload.Decoder) *Sampler {
	return &Sampler{mask: k.At(ForOthers), decoder: d, matched: make([]bool, len(k.names)), leftOut: map[string]int{}}
}

// Sample returns content, masked and marked. A framework's envelope is not kept, since it holds the
// message in forms that no mask reaches. failure has the headers that then stand in for it.
func (s *Sampler) Sample(envelope, content *message.Message, failure message.Table) *message.Message {
	p := s.mask.begin()
	p.values.keepShape = true
	if envelope != content {
		s.unwrapped++
		content = content.Clone()
		maps.Copy(content.Headers, failure)
	}
	body := s.decoder.Decode(content)
	if len(p.inBody) > 0 && !HasFields(body) {
		body.Opaque = len(body.Text) > 0
	}
	subject := subjectOf(s.decoder, content, body)
	subject.Envelope = envelope
	shown := p.gather(subject)
	masked := shown.Body()

	sample := shown.spread().Content.Clone()
	sample.Headers[Header] = message.String("masked")
	if sample.Native != nil {
		sample.Native = amqp10.Blank() // The real one has the real values.
	}
	var err error
	if sample.Body, err = s.encode(p, content, *body.Readable(), masked); err != nil {
		s.leftOut[err.Error()]++
		sample.Body, sample.Headers[Header] = nil, message.String("masked; the body was left out")
	}
	s.note(p, sample.Body != nil)
	return sample
}

// note judges each message by itself: that a mask has matched in one says nothing of the next.
func (s *Sampler) note(p *pass, hasBody bool) {
	s.count++
	for i, matched := range p.matched {
		s.matched[i] = s.matched[i] || matched
	}
	if p.unreached {
		s.unreached++
	} else if hasBody && len(p.inBody) > 0 && !p.matchedInBody {
		s.untouched++
	}
}

// HasFields is false of plain text, in which nothing says which words are personal.
func HasFields(b payload.Body) bool {
	return len(b.JSON) > 0 && !bytes.HasPrefix(bytes.TrimSpace(b.JSON), []byte(`"`))
}

// encode returns the bytes of the masked body, in the wrappings and the format that it came in.
func (s *Sampler) encode(p *pass, m *message.Message, original, masked payload.Body) ([]byte, error) {
	unwritable := fmt.Errorf("a masked field in %s, which cannot be written back", original.Format)
	switch {
	case string(masked.Text) == secretBody:
		return nil, errors.New("there is a secret in " + describe(original))
	case HidesWhole(&masked):
		return nil, errors.New("the masked fields cannot be found reliably in " + describe(original))
	case original.TextIs != payload.Whole && p.values.hide(string(m.Body)) != string(m.Body):
		return nil, unwritable
	case bytes.Equal(masked.Text, original.Text) && bytes.Equal(masked.JSON, original.JSON):
		return m.Body, nil
	}
	editable, err := s.decoder.OpenFields(m)
	if err != nil {
		return nil, unwritable
	}
	changed := masked.JSON
	if !editable.JSON {
		changed = []byte(p.values.prose(string(editable.Text)))
	}
	sample := m.Clone()
	if sample.Body, err = editable.Encode(changed); err != nil {
		return nil, unwritable
	}
	// XML, YAML and TOML are masked by value, which may have missed a field or broken the syntax.
	if reread := s.decoder.Decode(sample); !editable.JSON && !bytes.Equal(reread.JSON, masked.JSON) {
		return nil, unwritable
	}
	return sample.Body, nil
}

func describe(b payload.Body) string {
	if b.Problem != "" {
		return "a body that cannot be decoded"
	}
	return b.Format
}

// BodiesLeftOut counts the samples that have no body, because theirs could not be masked.
func (s *Sampler) BodiesLeftOut() (n int) {
	for _, count := range s.leftOut {
		n += count
	}
	return n
}

// UnmatchedNote warns of a mask that has hidden nothing.
func UnmatchedNote(name string) string {
	return name + " matched nothing: if the messages have that field, it is not hidden, so check the name and the path"
}

// Unmatched names the masks that have hidden nothing in any sample, as a misspelt one would not.
func (s *Sampler) Unmatched() []string {
	unmatched := []string{}
	for i, name := range s.mask.names {
		if !s.matched[i] && s.count > 0 {
			unmatched = append(unmatched, name)
		}
	}
	return unmatched
}

// Unreached tells of the messages in which the body masks found no field, though they did in others.
func (s *Sampler) Unreached() (notes []string) {
	if s.unreached > 0 {
		notes = append(notes, fmt.Sprintf("in %s, a text that the masks cannot look into has a masked name in it, and was hidden whole", text.Count(s.unreached, "message")))
	}
	if s.untouched > 0 && s.untouched < s.count {
		notes = append(notes, fmt.Sprintf("mask_body matched nothing in %s of %s: if those have personal data under other names, it is not hidden",
			text.Number(s.untouched), text.Count(s.count, "message")))
	}
	return notes
}

// Notes says what whoever hands the samples on should know.
func (s *Sampler) Notes() (notes []string) {
	for _, reason := range slices.Sorted(maps.Keys(s.leftOut)) {
		notes = append(notes, fmt.Sprintf("the body of %s was left out: %s", text.Count(s.leftOut[reason], "message"), reason))
	}
	for _, name := range s.Unmatched() {
		notes = append(notes, UnmatchedNote(name))
	}
	notes = append(notes, s.Unreached()...)
	if s.unwrapped > 0 {
		notes = append(notes, fmt.Sprintf("a framework's error report was taken off %s, and its error kept in headers", text.Count(s.unwrapped, "message")))
	}
	return notes
}
