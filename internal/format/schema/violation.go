package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/text"
)

// Violation is one way in which a body departs from a schema. It has none of the body's values, so
// it is the same for all bodies with that fault, and shows nothing that a mask hides.
type Violation struct {
	// Rule is the place and the keyword, such as "body.items[*].qty minimum". Filters refer to it.
	Rule string
	Text string
}

// Check returns each violation once. The body must be valid JSON.
func (s *Schema) Check(body []byte) []Violation {
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil || hasEndlessNumber(instance) {
		return []Violation{{Rule: "body unreadable", Text: "the body has a number that is too large to check"}}
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(instance))
	if !ok {
		return nil
	}
	found := s.collect(nil, invalid, instance)
	slices.SortFunc(found, func(a, b Violation) int { return strings.Compare(a.Rule+" "+a.Text, b.Rule+" "+b.Text) })
	return slices.CompactFunc(found, func(a, b Violation) bool { return a.Rule == b.Rule })
}

// hasEndlessNumber spots such as 1e999999, which the validator would write out in full to compare it.
func hasEndlessNumber(node any) bool {
	switch node := node.(type) {
	case fmt.Stringer:
		const longestNumber, longestExponent = 1000, len("e-308")
		digits := node.String()
		exponent := strings.IndexAny(digits, "eE")
		return len(digits) > longestNumber || exponent >= 0 && len(digits)-exponent > longestExponent
	case []any:
		return slices.ContainsFunc(node, hasEndlessNumber)
	case map[string]any:
		for _, child := range node {
			if hasEndlessNumber(child) {
				return true
			}
		}
	}
	return false
}

func (s *Schema) collect(found []Violation, e *jsonschema.ValidationError, instance any) []Violation {
	if causes := explaining(e); len(causes) > 0 {
		for _, cause := range causes {
			found = s.collect(found, cause, instance)
		}
		return found
	}
	path := s.pathOf(e.InstanceLocation, instance)
	add := func(path, keyword, text string) {
		found = append(found, Violation{Rule: path + " " + keyword, Text: path + " " + text})
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range k.Missing {
			add(path+jsonpath.Key(name).String(), "required", "is missing, and the schema requires it")
		}
	case *kind.AdditionalProperties:
		for _, name := range k.Properties {
			add(path+jsonpath.Key(text.Cut(name, 80)).String(), "additionalProperties", "is there, and the schema does not allow it")
		}
	case *kind.Type:
		wanted := make([]string, len(k.Want))
		for i, name := range k.Want {
			wanted[i] = typeNames[name]
		}
		add(path, "type "+k.Got, fmt.Sprintf("is %s, and the schema wants %s", typeNames[k.Got], strings.Join(wanted, " or ")))
	default:
		keyword := strings.Join(k.KeywordPath(), "/")
		if keyword == "" {
			keyword = "not"
		}
		add(path, keyword, complaint(k, keyword))
	}
	return found
}

var typeNames = map[string]string{
	"string": "text", "number": "a number", "integer": "a whole number", "boolean": "true or false", "null": "null",
	"array": "an array", "object": "an object",
}

// explaining returns the errors within e that say what is wrong, or none if e says it best.
func explaining(e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		return e.Causes
	case *kind.AnyOf, *kind.OneOf:
		// Every alternative failed. If all but one were meant for another kind of value, that one has the story.
		meant := slices.DeleteFunc(slices.Clone(e.Causes), func(alternative *jsonschema.ValidationError) bool {
			return isOtherKind(alternative, len(e.InstanceLocation))
		})
		if len(meant) == 1 {
			return meant
		}
	}
	return nil
}

// isOtherKind reports whether an alternative failed on the value's type, or on a field that tells the alternatives apart.
func isOtherKind(e *jsonschema.ValidationError, depth int) bool {
	switch k := e.ErrorKind.(type) {
	case *kind.Type:
		return len(e.InstanceLocation) == depth
	case *kind.Const:
		return len(e.InstanceLocation) <= depth+1
	case *kind.Enum:
		return len(k.Want) == 1 && len(e.InstanceLocation) <= depth+1
	}
	return slices.ContainsFunc(e.Causes, func(cause *jsonschema.ValidationError) bool { return isOtherKind(cause, depth) })
}

func complaint(k jsonschema.ErrorKind, keyword string) string {
	number := func(r *big.Rat) string {
		f, _ := r.Float64()
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	switch k := k.(type) {
	case *kind.Enum:
		return "is none of the schema's " + quoted(k.Want)
	case *kind.Const:
		return "is not the schema's " + quoted(k.Want)
	case *kind.Format:
		return "is not in the schema's format, " + k.Want
	case *kind.Pattern:
		return "does not match the schema's pattern " + k.Want
	case *kind.Minimum:
		return "is below the schema's minimum of " + number(k.Want)
	case *kind.Maximum:
		return "is above the schema's maximum of " + number(k.Want)
	case *kind.ExclusiveMinimum:
		return "is not above " + number(k.Want) + ", as the schema requires"
	case *kind.ExclusiveMaximum:
		return "is not below " + number(k.Want) + ", as the schema requires"
	case *kind.MinLength:
		return "is shorter than the schema's " + text.Count(k.Want, "character")
	case *kind.MaxLength:
		return "is longer than the schema's " + text.Count(k.Want, "character")
	case *kind.MinItems:
		return "has fewer than the schema's " + text.Count(k.Want, "item")
	case *kind.MaxItems:
		return "has more than the schema's " + text.Count(k.Want, "item")
	case *kind.AnyOf, *kind.OneOf:
		return "does not fit the schema's alternatives (" + keyword + ")"
	}
	return "breaks the schema's rule " + keyword
}

// pathOf writes a place in a body with [*] for each index, and for each key that the schema does
// not declare. The same fault in any item of a list or a map is then one rule.
func (s *Schema) pathOf(location []string, instance any) string {
	var path jsonpath.Path
	for _, step := range location {
		var next jsonpath.Step = jsonpath.Every{}
		switch node := instance.(type) {
		case []any:
			index, _ := strconv.Atoi(step) // The validator wrote it.
			instance = node[index]
		case map[string]any:
			instance = node[step]
			if s.names[step] {
				next = jsonpath.Key(step)
			}
		}
		path = append(path, next)
	}
	return path.String()
}
