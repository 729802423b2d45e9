package jsonpath

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Node is a value in a valid JSON document, and the place of its bytes.
type Node struct {
	// Step leads to the node from its parent.
	Step Step
	Raw  string
	// Start is the offset of Raw. Lead is that of the field's name, or Start for an item.
	Lead, Start int
}

// Root is the whole of a document, which must be valid JSON.
func Root(doc []byte) Node {
	text := strings.TrimRight(string(doc), " \t\r\n")
	raw := strings.TrimLeft(text, " \t\r\n")
	start := len(text) - len(raw)
	return Node{Raw: raw, Lead: start, Start: start}
}

// End is the offset just past the value.
func (n Node) End() int { return n.Start + len(n.Raw) }

// IsObject reports whether the value is an object.
func (n Node) IsObject() bool { return strings.HasPrefix(n.Raw, "{") }

// IsArray reports whether the value is an array.
func (n Node) IsArray() bool { return strings.HasPrefix(n.Raw, "[") }

// All yields the fields or items in order. A name that is written twice is yielded twice.
func (n Node) All() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		if !n.IsObject() && !n.IsArray() {
			return
		}
		i := 0
		for key, value := range gjson.Parse(n.Raw).ForEach {
			start := n.Start + value.Index
			child := Node{Step: Index(i), Raw: value.Raw, Lead: start, Start: start}
			if n.IsObject() {
				child.Step, child.Lead = Key(key.Str), n.Start+key.Index
			}
			if !yield(child) {
				return
			}
			i++
		}
	}
}

// Children lists what All yields. An array can have millions of items, so prefer All.
func (n Node) Children() []Node { return slices.Collect(n.All()) }

// Find returns every value that path names below n, in the order of the document.
func (n Node) Find(path Path) []Node { return n.appendFound(nil, path) }

func (n Node) appendFound(found []Node, path Path) []Node {
	if len(path) == 0 {
		return append(found, n)
	}
	step := path[0]
	if i, ok := step.(Index); ok && i < 0 {
		for range n.All() {
			i++
		}
		step = i
	}
	for child := range n.All() {
		if step == child.Step || step == (Every{}) {
			found = child.appendFound(found, path[1:])
		}
	}
	return found
}

// Splice is a change to a document: Text takes the place of the bytes from Start up to End.
type Splice struct {
	Start, End int
	Text       string
}

// Apply returns a copy of doc with the splices made. They must be in order and must not overlap.
func Apply(doc []byte, splices []Splice) []byte {
	out, done := make([]byte, 0, len(doc)), 0
	for _, s := range splices {
		out = append(append(out, doc[done:s.Start]...), s.Text...)
		done = s.End
	}
	return append(out, doc[done:]...)
}
