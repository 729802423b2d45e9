package payload

import "fmt"

// record is an object whose fields keep their order.
type record []entry

type entry struct {
	name  string
	value any
}

// structured shows what a decoder returned as JSON.
func structured(v any) (Body, error) {
	var w jsonWriter
	w.value(v, 0)
	return Body{Text: w.out, JSON: w.out}, w.err
}

// annotated gives a text format its fields.
func annotated(text []byte, v any) (Body, error) {
	body, err := structured(v)
	body.Text = text
	return body, err
}

// whole refuses a value that leaves bytes over, which is how a mislabelled body usually shows.
func whole(v any, rest []byte) (Body, error) {
	if len(rest) > 0 {
		return Body{}, fmt.Errorf("%d bytes are left over after the value", len(rest))
	}
	return structured(v)
}

// carried reads the value that an envelope holds. Its format is name, unless it is JSON text.
func carried(v any, name string) (Body, error) {
	switch v := v.(type) {
	case nil:
		return Body{Format: name}, nil
	case string:
		return plain([]byte(v), name), nil
	case []byte:
		if isText(v) {
			return plain(v, name), nil
		}
		return Body{Format: name, Text: dump(v), Opaque: true}, nil
	}
	body, err := structured(v)
	body.Format = name
	return body, err
}

// paired makes a record of keys and values that alternate.
func paired(flat []any) record {
	fields := make(record, len(flat)/2)
	for i := range fields {
		fields[i] = entry{fmt.Sprint(flat[2*i]), flat[2*i+1]}
	}
	return fields
}

// gathered makes one array of the fields that share a name, at the place of the first.
func gathered(fields record) record {
	values := map[string][]any{}
	var distinct record
	for _, e := range fields {
		if values[e.name] = append(values[e.name], e.value); len(values[e.name]) == 1 {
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
