// Package jsonpath reads paths such as body.items[0].sku, and finds the bytes that they name.
package jsonpath

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Step is a Key, an Index or Every.
type Step fmt.Stringer

type (
	// Key names a field of an object.
	Key string
	// Index names an item of an array. A negative one counts from the end.
	Index int
	// Every names all the items of an array, or all the fields of an object.
	Every struct{}
)

var stepSyntax = regexp.MustCompile(`^(?:\.([^.\[\]"=]+)|\[(-?\d{1,9}|\*|"(?:[^"\\]|\\.)*"|'[^']*')\])`)

// isIdentifier reports whether the key can follow a dot: it has only letters, underscores and, after the first, digits.
func (k Key) isIdentifier() bool {
	for i, r := range k {
		isDigit := r >= '0' && r <= '9'
		if !unicode.IsLetter(r) && r != '_' && (!isDigit || i == 0) {
			return false
		}
	}
	return k != ""
}

func (k Key) String() string {
	if k.isIdentifier() {
		return "." + string(k)
	}
	return "[" + strconv.Quote(string(k)) + "]"
}

func (i Index) String() string { return "[" + strconv.Itoa(int(i)) + "]" }
func (Every) String() string   { return "[*]" }

// Path leads from the whole body to a value in it.
type Path []Step

// Parse reads a path, with or without "body" in front.
func Parse(s string) (Path, error) {
	rest := strings.TrimSpace(s)
	switch {
	case strings.HasPrefix(rest, "body."), strings.HasPrefix(rest, "body["):
		rest = rest[len("body"):]
	case !strings.HasPrefix(rest, "[") && !strings.HasPrefix(rest, "."):
		rest = "." + rest
	}
	var path Path
	for rest != "" {
		found := stepSyntax.FindStringSubmatch(rest)
		step, ok := parseStep(found)
		if !ok {
			return nil, fmt.Errorf(`%q is not a path: write it like customer.name, items[0].sku, items[*].sku or ["odd.key"]`, s)
		}
		path = append(path, step)
		rest = rest[len(found[0]):]
	}
	return path, nil
}

func parseStep(found []string) (Step, bool) {
	if found == nil {
		return nil, false
	}
	switch name, inside := found[1], found[2]; {
	case name == "*" || inside == "*":
		return Every{}, true
	case name != "":
		return Key(name), true
	case inside[0] == '\'':
		return Key(inside[1 : len(inside)-1]), true
	case inside[0] == '"':
		key, err := strconv.Unquote(inside)
		return Key(key), err == nil
	default:
		i, err := strconv.Atoi(inside)
		return Index(i), err == nil
	}
}

// String writes the path as a filter names it.
func (p Path) String() string {
	var b strings.Builder
	b.WriteString("body")
	for _, step := range p {
		b.WriteString(step.String())
	}
	return b.String()
}

// Child returns a new path, one step longer.
func (p Path) Child(step Step) Path { return append(slices.Clip(p), step) }
