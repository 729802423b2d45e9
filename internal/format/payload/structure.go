package payload

import (
	"fmt"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// record is an object whose fields keep their order.
type record []entry

type entry struct {
	name  string
	value any
}

// writer returns a writer with this body's budget.
func (s *source) writer() *jsonWriter { return newJSONWriter(budget.Values(s.sent())) }

// treeCounter returns this body's budget for a decoder that builds every value in memory.
func (s *source) treeCounter() *budget.Counter { return budget.NewCounter(budget.TreeValues(s.sent())) }

// checkLength refuses a text of more than limit bytes, before it is parsed.
func (s *source) checkLength(limit int) error {
	if len(s.data) > limit {
		return budget.TooLarge(limit)
	}
	return nil
}

// structured shows what a decoder returned as JSON.
func (s *source) structured(v any) (Body, error) {
	w := s.writer()
	w.value(v)
	return w.body()
}

// annotated gives a text format the fields that were written to w.
func (s *source) annotated(w *jsonWriter) (Body, error) {
	if !w.ok() {
		return Body{}, w.err
	}
	return Body{Text: s.data, JSON: w.out}, nil
}

// leftOver refuses bytes after a value, which is how a mislabelled body usually shows.
func leftOver(rest []byte) error {
	if len(rest) > 0 {
		return fmt.Errorf("%d bytes are left over after the value", len(rest))
	}
	return nil
}

// carried reads the value that an envelope holds. Its format is name, unless it is JSON text.
func (s *source) carried(v any, name string) (Body, error) {
	switch v := v.(type) {
	case nil:
		return Body{Format: name}, nil
	case string:
		return s.plain([]byte(v), name)
	case []byte:
		if isText(v) {
			return s.plain(v, name)
		}
		return Body{Format: name, Text: dump(v), TextIs: Hex, Opaque: true}, nil
	}
	body, err := s.structured(v)
	body.Format = name
	return body, err
}

// gathered makes one array of the fields that share a name, at the place of the first.
func gathered(fields record) record {
	if len(fields) < 2 {
		return fields
	}
	values := map[string][]any{}
	var distinct record
	for _, e := range fields {
		values[e.name] = append(values[e.name], e.value)
		if len(values[e.name]) == 1 {
			distinct = append(distinct, e)
		}
	}
	for i, e := range distinct {
		if all := values[e.name]; len(all) > 1 {
			distinct[i].value = all
		}
	}
	return distinct
}
