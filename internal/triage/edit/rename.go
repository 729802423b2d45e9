package edit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// renaming takes a field from one path to another. It never replaces a field that is there.
type renaming struct{ from, to jsonpath.Path }

func parseRename(arg string) (_ fieldEdit, err error) {
	parts := assignment.FindStringSubmatch(arg)
	if parts == nil || parts[2]+parts[3] != "" {
		return nil, errors.New("write old=new with both paths in full, such as customer.zip=customer.postcode")
	}
	var r renaming
	if r.from, err = jsonpath.Parse(parts[1]); err != nil {
		return nil, err
	}
	if r.to, err = jsonpath.Parse(parts[4]); err != nil {
		return nil, err
	}
	_, isField := r.from[len(r.from)-1].(jsonpath.Key)
	_, staysField := r.to[len(r.to)-1].(jsonpath.Key)
	switch {
	case !isField || !staysField:
		return nil, errors.New("each path must end in the name of a field")
	case slices.Equal(r.from, r.to):
		return nil, errors.New("the two paths are the same")
	case slices.Equal(r.from[:len(r.from)-1], r.to[:len(r.to)-1]):
		return r.inPlace, nil
	case slices.Contains(slices.Concat(r.from, r.to), jsonpath.Step(jsonpath.Every{})):
		return nil, errors.New("with [*], only the last name can differ: write it like items[*].qty=items[*].quantity")
	}
	return r.move, nil
}

// inPlace changes only the bytes of the name, so the field keeps its place among the others.
func (r renaming) inPlace(_ *letter.Letter, doc []byte) ([]byte, error) {
	last := r.to[len(r.to)-1:]
	splices, err := inEachParent(jsonpath.Root(doc), r.from, func(parent jsonpath.Node, found []jsonpath.Node) (names []jsonpath.Splice, _ error) {
		if len(found) > 0 && len(parent.Find(last)) > 0 {
			return nil, r.taken()
		}
		for _, field := range found {
			name := gjson.Parse(parent.Raw[field.Lead-parent.Start:]).Raw
			names = append(names, jsonpath.Splice{Start: field.Lead, End: field.Lead + len(name), Text: quote(string(last[0].(jsonpath.Key)))})
		}
		return names, nil
	})
	if err == nil && len(splices) == 0 {
		err = firstMissing(jsonpath.Root(doc), r.from)
	}
	return jsonpath.Apply(doc, splices), err
}

// move makes the field the last of another object, with the bytes of its value as they were.
func (r renaming) move(_ *letter.Letter, doc []byte) ([]byte, error) {
	values := slices.Compact(lookUp(doc, r.from))
	if len(values) == 0 {
		return nil, firstMissing(jsonpath.Root(doc), r.from)
	} else if len(values) > 1 {
		return nil, fmt.Errorf("%s is there twice, with different values", r.from)
	}
	splices, err := unset(jsonpath.Root(doc), r.from)
	if err != nil {
		return nil, err
	}
	doc = jsonpath.Apply(doc, splices)
	if len(lookUp(doc, r.to)) > 0 {
		return nil, r.taken()
	}
	splices, err = set(jsonpath.Root(doc), r.to, 0, values[0], always)
	return jsonpath.Apply(doc, splices), err
}

func (r renaming) taken() error {
	return fmt.Errorf("%s cannot be renamed, as %s is there already", r.from, r.to)
}
