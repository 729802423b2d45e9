package payload

import (
	"errors"

	"go.yaml.in/yaml/v3"
)

var yamlFormat = format{
	name:      "yaml",
	extension: ".yaml",
	claims:    func(_ *Decoder, s *source) bool { return s.declares("yaml") },
	read: func(_ *Decoder, s *source) (Body, error) {
		var document yaml.Node
		if err := yaml.Unmarshal(s.data, &document); err != nil {
			return Body{}, err
		}
		r := yamlReader{room: 1<<20 + 16*len(s.data)}
		v, err := r.value(&document, 0)
		if err != nil {
			return Body{}, err
		}
		return annotated(s.data, v)
	},
}

// yamlReader walks the nodes itself, to keep the order of fields and to bound what aliases repeat.
type yamlReader struct{ room int }

func (r *yamlReader) value(n *yaml.Node, depth int) (v any, err error) {
	switch r.room -= 1 + len(n.Value); {
	case r.room < 0:
		return nil, errors.New("its aliases expand past the limit of 16 times its size")
	case depth > maxDepth:
		return nil, errTooDeep
	case n.Kind == yaml.AliasNode:
		return r.value(n.Alias, depth)
	case n.Kind == yaml.DocumentNode:
		return r.value(n.Content[0], depth)
	case n.Kind != yaml.SequenceNode && n.Kind != yaml.MappingNode:
		err = n.Decode(&v)
		return v, err
	}
	items := make([]any, len(n.Content))
	for i, child := range n.Content {
		if items[i], err = r.value(child, depth+1); err != nil {
			return nil, err
		}
	}
	if n.Kind == yaml.MappingNode {
		return paired(items), nil
	}
	return items, nil
}
