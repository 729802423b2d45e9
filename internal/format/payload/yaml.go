package payload

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// maxYAMLEntries bounds the parser, which builds a whole document at up to a kilobyte for each entry.
const maxYAMLEntries = 150_000

var yamlFormat = format{
	name:      "yaml",
	extension: ".yaml",
	claims:    func(_ *Decoder, s *source) bool { return s.declares("yaml") },
	read: func(_ *Decoder, s *source) (Body, error) {
		if err := s.checkLength(budget.Parsed(s.sent())); err != nil {
			return Body{}, err
		}
		if err := budget.NewCounter(maxYAMLEntries).Add(yamlEntries(s.data)); err != nil {
			return Body{}, err
		}
		var document yaml.Node
		if err := yaml.Unmarshal(s.data, &document); err != nil {
			return Body{}, err
		}
		r := yamlReader{w: newJSONWriter(budget.TreeValues(s.sent())), room: budget.Repeated(len(s.data))}
		r.value(&document)
		return s.annotated(r.w)
	},
}

// yamlEntries counts the marks that can start an item, a field or a comment. It counts those in
// strings too, so it errs on the high side.
func yamlEntries(text []byte) (n int) {
	for i, c := range text {
		switch c {
		case ',', '[', '{', '#':
			n++
		case '-', ':', '?':
			// These are marks only before white space. Unicode's line breaks start with 0xc2 and 0xe2.
			if i+1 == len(text) || strings.IndexByte(" \t\r\n\xc2\xe2", text[i+1]) >= 0 {
				n++
			}
		}
	}
	return n
}

// yamlReader walks the nodes itself, to keep the order of fields and to bound what aliases repeat.
type yamlReader struct {
	w    *jsonWriter
	room int
}

func (r *yamlReader) value(n *yaml.Node) {
	r.room -= 1 + len(n.Value)
	switch {
	case !r.w.ok():
	case r.room < 0:
		r.w.fail(budget.Exceeded("its aliases expand past the limit of 16 times its size"))
	case n.Kind == yaml.AliasNode:
		r.value(n.Alias)
	case n.Kind == yaml.DocumentNode:
		r.value(n.Content[0])
	case n.Kind == yaml.SequenceNode:
		r.w.array(func() {
			for _, item := range n.Content {
				r.value(item)
			}
		})
	case n.Kind == yaml.MappingNode:
		r.w.object(func() {
			for i := 0; i+1 < len(n.Content); i += 2 {
				r.w.key(func() { r.value(n.Content[i]) })
				r.value(n.Content[i+1])
			}
		})
	default:
		var scalar any
		r.w.fail(n.Decode(&scalar))
		r.w.value(scalar)
	}
}
