package payload

import "github.com/acemq/acemq-tui/internal/format/payload/budget"

// shape is what decides the cost of a JSON text, beyond its length.
type shape struct {
	// values counts an empty array or object twice.
	values int
	// deepest is the greatest nesting, and widest the most items or fields in one array or object.
	deepest, widest int
	// indents is the sum of the nesting of all lines, if each value had a line of its own.
	indents int
}

// measure takes one pass over JSON, which may be cut or broken. It stops once it is past budget.Depth.
func measure(json []byte) shape {
	var items [budget.Depth + 2]int
	s, depth := shape{values: 1}, 0
	for i := 0; i < len(json) && depth <= budget.Depth; i++ {
		switch json[i] {
		case '"':
			i = closingQuote(json, i)
		case '{', '[':
			depth++
			items[depth] = 0
			s.deepest = max(s.deepest, depth)
			fallthrough
		case ',':
			items[depth]++
			s.values++
			s.widest = max(s.widest, items[depth])
			s.indents += depth
		case '}', ']':
			depth = max(depth-1, 0)
			s.indents += depth
		}
	}
	return s
}

// closingQuote finds the end of the string that starts at i, or of json.
func closingQuote(json []byte, i int) int {
	for i++; i < len(json) && json[i] != '"'; i++ {
		if json[i] == '\\' {
			i++
		}
	}
	return i
}

// quickToWalk reports whether a text of this shape and length can be read once for each level of
// its nesting, as indenting and comparing do at worst.
func (s shape) quickToWalk(length int) bool {
	const mostBytesRead = 512 << 20
	return s.deepest <= budget.Depth && int64(s.deepest)*int64(length) <= mostBytesRead
}
