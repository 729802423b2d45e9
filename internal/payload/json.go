package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

var jsonFormat = format{
	name:      "json",
	extension: ".json",
	claims: func(_ *Decoder, s *source) bool {
		return s.declares("json") || isUTF8(s.charset) && looksLikeJSON(s.data)
	},
	read: func(_ *Decoder, s *source) (Body, error) {
		if s.declares("json") {
			if err := CheckJSON(s.data); err != nil {
				return Body{}, err
			}
		}
		return Body{Text: s.data, JSON: s.data}, nil
	},
}

func looksLikeJSON(data []byte) bool {
	first := firstByte(data)
	return (first == '{' || first == '[') && validJSON(data)
}

func validJSON(data []byte) bool {
	return !tooDeep(data) && gjson.ValidBytes(data) && utf8.Valid(data)
}

// CheckJSON says where text stops being valid JSON.
func CheckJSON(text []byte) error {
	if validJSON(text) {
		return nil
	}
	if tooDeep(text) {
		return errTooDeep
	}
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok {
		return errNotUTF8
	}
	before := text[:max(syntax.Offset-1, 0)]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("line %d, column %d: %w", line, column, syntax)
}

func tooDeep(data []byte) bool {
	if len(data) <= maxDepth || bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= maxDepth {
		return false
	}
	depth, inString := 0, false
	for i := 0; i < len(data) && depth <= maxDepth; i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxDepth
}
