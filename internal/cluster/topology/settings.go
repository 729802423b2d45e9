package topology

import (
	"encoding/json"
	"strconv"
)

// Settings are arguments or a policy's definition, each value still in JSON.
type Settings map[string]json.RawMessage

// UnmarshalJSON also takes [], which is how the API writes some empty tables.
func (s *Settings) UnmarshalJSON(text []byte) error {
	if string(text) == "[]" {
		return nil
	}
	return json.Unmarshal(text, (*map[string]json.RawMessage)(s))
}

func integer(value json.RawMessage) (int64, bool) {
	n, err := strconv.ParseInt(string(value), 10, 64)
	return n, err == nil
}

// firstText returns the first of the values that is a string.
func firstText(values ...json.RawMessage) (text string, ok bool) {
	for _, value := range values {
		if len(value) > 0 && value[0] == '"' && json.Unmarshal(value, &text) == nil {
			return text, true
		}
	}
	return "", false
}

// lower returns the lower of two numbers. Failing that it returns b, or a if there is no b.
func lower(a, b json.RawMessage) json.RawMessage {
	x, aIsNumber := integer(a)
	y, bIsNumber := integer(b)
	if b == nil || aIsNumber && bIsNumber && x < y {
		return a
	}
	return b
}

// Text returns a string value, and "" for any other or none.
func (s Settings) Text(key string) string {
	text, _ := firstText(s[key])
	return text
}
