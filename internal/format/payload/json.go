package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload/budget"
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
		return Body{Text: s.data, JSON: s.data}, s.checkValues(s.data)
	},
}

// checkValues refuses JSON with more values than the budget has. Reading JSON in place costs
// nothing, but filters, masks and edits do work for each item of an array.
func (s *source) checkValues(json []byte) error {
	limit := budget.Values(s.sent())
	if len(json) <= limit {
		return nil
	}
	return budget.NewCounter(limit).Add(measure(json).values)
}

func looksLikeJSON(data []byte) bool {
	first := firstByte(data)
	return (first == '{' || first == '[') && validJSON(data)
}

func validJSON(data []byte) bool {
	return !tooDeep(data) && gjson.ValidBytes(data) && utf8.Valid(data)
}

func tooDeep(data []byte) bool {
	if len(data) <= budget.Depth || bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= budget.Depth {
		return false
	}
	return measure(data).deepest > budget.Depth
}

// jsonOpening is a start that hardly any text but JSON has. A log line may well start with "[".
var jsonOpening = regexp.MustCompile(`^[\s\[]*(\{\s*"|\[\s*\[\s*\[)`)

// undeclaredJSONProblem says what is wrong with a text that is not declared as JSON but is plainly
// meant as such. It is nil for any other text, and for JSON that goes on after its first value, as
// JSON Lines does.
func undeclaredJSONProblem(text []byte) error {
	const opening = 256
	if !jsonOpening.Match(text[:min(len(text), opening)]) {
		return nil
	}
	err := CheckJSON(text)
	if err == nil || strings.HasSuffix(err.Error(), "after top-level value") {
		return nil
	}
	return err
}

// CheckJSON says where text stops being valid JSON.
func CheckJSON(text []byte) error {
	return checkJSON(text, func(offset int) string {
		// encoding/json would name the character's first byte, as 'â'.
		if r, size := utf8.DecodeRune(text[offset:]); size > 1 && !json.Valid(text[:offset]) {
			return fmt.Sprintf("invalid character %q outside a string", r)
		}
		return ""
	})
}

// CheckWrittenJSON is CheckJSON for what a person has written, and names the usual slips.
func CheckWrittenJSON(text []byte) error {
	return checkJSON(text, func(offset int) string { return jsontext.Slip(text, offset) })
}

// checkJSON asks explain for better words than encoding/json has.
func checkJSON(text []byte, explain func(offset int) string) error {
	if validJSON(text) {
		return nil
	}
	if tooDeep(text) {
		return budget.TooDeep(budget.Depth)
	}
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok {
		return notUTF8(text)
	}
	offset := int(max(syntax.Offset-1, 0))
	if better := explain(offset); better != "" && strings.HasPrefix(syntax.Error(), "invalid character") {
		return problemAt(text, offset, errors.New(better))
	}
	return problemAt(text, offset, syntax)
}

// problemAt puts the line and column of an offset in front of err.
func problemAt(text []byte, offset int, err error) error {
	before := text[:offset]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("line %d, column %d: %w", line, column, err)
}
