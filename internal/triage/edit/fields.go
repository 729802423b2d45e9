package edit

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/text/suggest"
)

// assignment splits at the first = that is not inside a quoted key.
var assignment = regexp.MustCompile(`(?s)^((?:\["(?:[^"\\]|\\.)*"\]|[^=])+?)(\+?)(:?)=(.*)$`)

func parseSet(arg string) (fieldEdit, error) {
	parts := assignment.FindStringSubmatch(arg)
	if parts == nil {
		return nil, errors.New("write path=text or path:=json, or path+=text or path+:=json to add a field")
	}
	adds := parts[2] != ""
	isJSON := parts[3] != ""
	raw := parts[4]
	path, err := jsonpath.Parse(parts[1])
	if err != nil {
		return nil, err
	}
	switch {
	case isJSON:
		if err := checkValue(raw); err != nil {
			return nil, err
		}
		raw = strings.TrimSpace(raw)
	case utf8.ValidString(raw):
		raw = quote(raw)
	default:
		return nil, errors.New("the text is not UTF-8")
	}
	return func(doc []byte) ([]byte, error) {
		splices, err := set(jsonpath.Root(doc), path, 0, raw, adds)
		return jsonpath.Apply(doc, splices), err
	}, nil
}

func checkValue(raw string) error {
	if err := payload.CheckWrittenJSON([]byte(raw)); err != nil {
		return fmt.Errorf("what follows := is not JSON (%w); for text, use =", err)
	}
	return nil
}

func quote(s string) string { return string(jsontext.AppendString(nil, s)) }

// set returns the splices that put raw at path, of which the first depth steps have led to n.
// A name that an object has twice is changed both times, as parsers differ in which they read.
func set(n jsonpath.Node, path jsonpath.Path, depth int, raw string, adds bool) ([]jsonpath.Splice, error) {
	if depth == len(path) {
		return []jsonpath.Splice{{Start: n.Start, End: n.End(), Text: raw}}, nil
	}
	if nested := payload.NestedIn(n); nested != nil {
		splices, err := set(jsonpath.Root(nested.Text), path, depth, raw, adds)
		if err != nil {
			return nil, err
		}
		return nested.SpliceInto(n, splices)
	}
	children := n.Find(path[depth : depth+1])
	if len(children) == 0 {
		if splice, ok := insertion(n, path[depth:], raw); ok && adds {
			return []jsonpath.Splice{splice}, nil
		} else if ok {
			return nil, fmt.Errorf("%w; to add it, write += for = (or +:= for :=)", notFound(n, path, depth))
		}
		return nil, notFound(n, path, depth)
	}
	var all []jsonpath.Splice
	for _, child := range children {
		splices, err := set(child, path, depth+1, raw, adds)
		if err != nil {
			return nil, err
		}
		all = append(all, splices...)
	}
	return all, nil
}

// insertion adds a last field or item to n, inside new objects if path has more steps.
func insertion(n jsonpath.Node, path jsonpath.Path, raw string) (jsonpath.Splice, bool) {
	for _, step := range slices.Backward(path[1:]) {
		key, ok := step.(jsonpath.Key)
		if !ok {
			return jsonpath.Splice{}, false
		}
		raw = "{" + quote(string(key)) + ":" + raw + "}"
	}
	siblings := n.Children()
	if key, ok := path[0].(jsonpath.Key); ok && n.IsObject() {
		raw = quote(string(key)) + ":" + raw
	} else if !n.IsArray() || path[0] != jsonpath.Index(len(siblings)) {
		return jsonpath.Splice{}, false
	}
	at := n.Start + 1
	if len(siblings) > 0 {
		at, raw = siblings[len(siblings)-1].End(), ","+raw
	}
	return jsonpath.Splice{Start: at, End: at, Text: raw}, true
}

func parseUnset(arg string) (fieldEdit, error) {
	path, err := jsonpath.Parse(arg)
	if err != nil {
		return nil, err
	}
	return func(doc []byte) ([]byte, error) {
		splices, err := unset(jsonpath.Root(doc), path)
		if err == nil && len(splices) == 0 {
			err = firstMissing(jsonpath.Root(doc), path)
		}
		return jsonpath.Apply(doc, splices), err
	}, nil
}

// unset returns the splices that remove what path names below n. There are none if it names nothing.
func unset(n jsonpath.Node, path jsonpath.Path) ([]jsonpath.Splice, error) {
	if nested := payload.NestedIn(n); nested != nil {
		splices, err := unset(jsonpath.Root(nested.Text), path)
		if err != nil {
			return nil, err
		}
		return nested.SpliceInto(n, splices)
	}
	found := n.Find(path[:1])
	if len(path) == 1 {
		return removals(n.Children(), found), nil
	}
	var all []jsonpath.Splice
	for _, child := range found {
		splices, err := unset(child, path[1:])
		if err != nil {
			return nil, err
		}
		all = append(all, splices...)
	}
	return all, nil
}

// removals takes each doomed child out with one comma: the one before it, or where no child is
// kept before it, the one after.
func removals(children, doomed []jsonpath.Node) []jsonpath.Splice {
	var splices []jsonpath.Splice
	keptOne := false
	for i, child := range children {
		if len(doomed) == 0 || doomed[0].Start != child.Start {
			keptOne = true
			continue
		}
		doomed = doomed[1:]
		cut := jsonpath.Splice{Start: child.Lead, End: child.End()}
		if keptOne {
			cut.Start = children[i-1].End()
		} else if i+1 < len(children) {
			cut.End = children[i+1].Lead
		}
		splices = append(splices, cut)
	}
	return splices
}

func firstMissing(n jsonpath.Node, path jsonpath.Path) error {
	for depth := 0; ; depth++ {
		n = payload.FieldsOf(n)
		found := n.Find(path[depth : depth+1])
		if len(found) == 0 {
			return notFound(n, path, depth)
		}
		n = found[0]
	}
}

// notFound explains why n has no child for the step at depth. It never quotes a value, which may be masked.
func notFound(n jsonpath.Node, path jsonpath.Path, depth int) error {
	parent, children := path[:depth], n.Children()
	if n.IsArray() {
		return fmt.Errorf("there is no %s: %s is an array of %d, indexed from [0]", path, parent, len(children))
	}
	if !n.IsObject() {
		return fmt.Errorf("there is no %s: %s is neither an object nor an array", path, parent)
	}
	keys := make([]string, len(children))
	for i, child := range children {
		keys[i] = string(child.Step.(jsonpath.Key))
	}
	typed, _ := path[depth].(jsonpath.Key)
	if meant, ok := suggest.Closest(string(typed), keys); ok {
		return fmt.Errorf("there is no %s (did you mean %s?)", path, append(parent.Child(jsonpath.Key(meant)), path[depth+1:]...))
	}
	const listed = 12
	if len(keys) > listed {
		keys = append(keys[:listed], "…")
	}
	return fmt.Errorf("there is no %s (%s has %q)", path, parent, keys)
}
