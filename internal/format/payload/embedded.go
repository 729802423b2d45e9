package payload

import (
	"bytes"
	"slices"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// peelEmbedded finds JSON that a publisher encoded once too often, as a JSON string or as base64,
// without saying so. It changes nothing unless there is a valid object or array at the bottom.
func (s *source) peelEmbedded() bool {
	if first := firstByte(s.data); first == '{' || first == '[' {
		return false
	}
	trial := *s
	trial.layers = slices.Clip(s.layers)
	for len(trial.layers) < budget.Layers {
		peeled := trial.peelJSONString() || trial.startsAsBase64() && trial.peelBase64()
		if !peeled || trial.unwrap() != nil {
			return false
		}
		if looksLikeJSON(trial.data) {
			*s = trial
			return true
		}
	}
	return false
}

// peelJSONString takes the quotes and escapes off a body that is one JSON string.
func (s *source) peelJSONString() bool {
	if firstByte(s.data) != '"' {
		return false
	}
	cursor := jsontext.NewCursor(s.data)
	inside := cursor.Exact()
	if cursor.End() != nil {
		return false
	}
	before := s.data[:bytes.IndexByte(s.data, '"')]
	after := s.data[bytes.LastIndexByte(s.data, '"')+1:]
	s.peel("json string", inside, func(edited []byte) ([]byte, error) {
		return slices.Concat(before, jsontext.AppendString(nil, string(edited)), after), nil
	})
	return true
}
