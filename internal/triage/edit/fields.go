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
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// assignment splits at the first = that is not inside a quoted key.
var assignment = regexp.MustCompile(`(?s)^((?:\["(?:[^"\\]|\\.)*"\]|[^=])+?)(\+?)(:?)=(.*)$`)

func parseSet(arg string) (fieldEdit, error) {
	parts := assignment.FindStringSubmatch(arg)
	if parts == nil {
		return nil, errors.New("write path=text or path:=json, or path+=text or path+:=json to add a field")
	}
	adding := never
	if parts[2] != "" {
		adding = always
	}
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
	return func(_ *letter.Letter, doc []byte) ([]byte, error) {
		splices, err := set(jsonpath.Root(doc), path, 0, raw, adding)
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

// adding says when a field that is missing is added.
type adding uint8

const (
	never adding = iota
	// unlessMisspelt adds none whose name is a slip or two from that of a sibling.
	unlessMisspelt
	always
)

func (a adding) allows(parent jsonpath.Node, step jsonpath.Step) bool {
	if key, isKey := step.(jsonpath.Key); isKey && a == unlessMisspelt {
		// Every name of a letter or two is a slip from every other.
		_, isSlip := suggest.Closest(string(key), keysOf(parent))
		return !isSlip || len(key) <= 2
	}
	return a != never
}

func (a adding) wayOn() string {
	if a == unlessMisspelt {
		return "+= for ="
	}
	return "+= for = (or +:= for :=)"
}

func keysOf(object jsonpath.Node) (keys []string) {
	for child := range object.All() {
		keys = append(keys, string(child.Step.(jsonpath.Key)))
	}
	return keys
}

// set returns the splices that put raw at path, of which the first depth steps have led to n.
// A name that an object has twice is changed both times, as parsers differ in which they read.
func set(n jsonpath.Node, path jsonpath.Path, depth int, raw string, adding adding) ([]jsonpath.Splice, error) {
	if depth == len(path) {
		return []jsonpath.Splice{{Start: n.Start, End: n.End(), Text: raw}}, nil
	}
	if nested := payload.NestedIn(n); nested != nil {
		splices, err := set(jsonpath.Root(nested.Text), path, depth, raw, adding)
		if err != nil {
			return nil, err
		}
		return nested.SpliceInto(n, splices)
	}
	children := n.Find(path[depth : depth+1])
	if len(children) == 0 {
		if splice, ok := insertion(n, path[depth:], raw); ok && adding.allows(n, path[depth]) {
			return []jsonpath.Splice{splice}, nil
		} else if ok {
			return nil, fmt.Errorf("%w; to add it, write %s", notFound(n, path, depth), adding.wayOn())
		}
		return nil, notFound(n, path, depth)
	}
	var all []jsonpath.Splice
	for _, child := range children {
		splices, err := set(child, path, depth+1, raw, adding)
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
	return func(_ *letter.Letter, doc []byte) ([]byte, error) {
		splices, err := unset(jsonpath.Root(doc), path)
		if err == nil && len(splices) == 0 {
			err = firstMissing(jsonpath.Root(doc), path)
		}
		return jsonpath.Apply(doc, splices), err
	}, nil
}

// unset returns the splices that remove what path names below n. There are none if it names nothing.
func unset(n jsonpath.Node, path jsonpath.Path) ([]jsonpath.Splice, error) {
	return inEachParent(n, path, func(parent jsonpath.Node, found []jsonpath.Node) ([]jsonpath.Splice, error) {
		return removals(parent.Children(), found), nil
	})
}

// parentEdit is given an object or an array, and those of its children that a path's last step names, if any.
type parentEdit func(parent jsonpath.Node, found []jsonpath.Node) ([]jsonpath.Splice, error)

// inEachParent gathers the splices that edit makes wherever all but the last step of path lead from n.
func inEachParent(n jsonpath.Node, path jsonpath.Path, edit parentEdit) ([]jsonpath.Splice, error) {
	if nested := payload.NestedIn(n); nested != nil {
		splices, err := inEachParent(jsonpath.Root(nested.Text), path, edit)
		if err != nil {
			return nil, err
		}
		return nested.SpliceInto(n, splices)
	}
	found := n.Find(path[:1])
	if len(path) == 1 {
		return edit(n, found)
	}
	var all []jsonpath.Splice
	for _, child := range found {
		splices, err := inEachParent(child, path[1:], edit)
		if err != nil {
			return nil, err
		}
		all = append(all, splices...)
	}
	return all, nil
}

// lookUp returns the text of each value that path names.
func lookUp(doc []byte, path jsonpath.Path) (values []string) {
	// With no splice to make, nothing can fail.
	_, _ = inEachParent(jsonpath.Root(doc), path, func(_ jsonpath.Node, found []jsonpath.Node) ([]jsonpath.Splice, error) {
		for _, n := range found {
			values = append(values, n.Raw)
		}
		return nil, nil
	})
	return values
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
	keys := keysOf(n)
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
