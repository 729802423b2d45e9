package php

import (
	"math"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload/budget"
	"github.com/acemq/acemq-tui/internal/text"
)

// The names of the fields that JSON adds to a value's own.
const (
	// ClassField has the class of an object.
	ClassField = "@class"
	// dataField has the data of a Custom.
	dataField = "@data"
	// referenceField stands for an object within itself, or for a reference whose target is not known.
	referenceField = "@ref"
)

// JSON returns the document's fields. A list is an array, and any other array an object. An object's
// properties have their plain names, an enum is "Class::Case", and a back-reference is what it stands for.
func (d *Document) JSON() ([]byte, error) {
	w := jsonWriter{limit: min(longestEscape*d.size+min(budget.Repeated(d.size), mostRepeats*d.size), budget.Converted), within: map[*Value]bool{}}
	w.value(d.Root)
	if w.err != nil {
		return nil, w.err
	}
	return w.out, nil
}

const (
	// longestEscape is the length of \u0000.
	longestEscape = 6
	// mostRepeats keeps what a small value stands for small, as one body can have thousands in its strings.
	mostRepeats = 64
)

type jsonWriter struct {
	out   []byte
	limit int
	// within has the arrays and objects that are being written.
	within map[*Value]bool
	err    error
}

func (w *jsonWriter) value(v *Value) {
	target := v.Resolve()
	switch {
	case w.err != nil:
	case len(w.out)+len(target.Text) > w.limit:
		w.err = budget.Exceeded("it expands past the limit of " + text.Count(w.limit, "byte"))
	case target.isReference() || w.within[target]:
		w.out = append(jsontext.AppendString(jsontext.AppendName(append(w.out, '{'), referenceField), v.Text), '}')
	case !target.isContainer():
		w.out = appendScalar(w.out, target)
	case len(w.within) == budget.Depth:
		w.err = budget.TooDeep(budget.Depth)
	default:
		w.within[target] = true
		w.container(target)
		delete(w.within, target)
	}
}

func (v *Value) isContainer() bool { return v.Kind == Array || v.Kind == Object || v.Kind == Custom }

func (w *jsonWriter) container(v *Value) {
	if v.isList() {
		w.out = append(w.out, '[')
		for i, item := range v.Members {
			if i > 0 {
				w.out = append(w.out, ',')
			}
			w.value(item.Value)
		}
		w.out = append(w.out, ']')
		return
	}
	w.out = append(w.out, '{')
	if v.Kind != Array {
		w.out = jsontext.AppendString(jsontext.AppendName(w.out, ClassField), v.Class)
	}
	members, names := v.fields()
	for i := 0; i < len(members) && w.err == nil; i++ {
		w.out = jsontext.AppendName(w.out, names[i])
		w.value(members[i].Value)
	}
	w.out = append(w.out, '}')
}

// fields returns the members of a container that is no list, and the name of each in JSON. A parent
// class and its child can each have a private property of one name: the later is then "Class::name".
func (v *Value) fields() (members []Member, names []string) {
	switch {
	case v.Kind == Custom && v.Inner != nil:
		return []Member{{Value: v.Inner}}, []string{dataField}
	case v.Kind == Custom:
		return []Member{{Value: &Value{Kind: String, Text: v.Text}}}, []string{dataField}
	}
	names = make([]string, len(v.Members))
	taken := map[string]bool{ClassField: v.Kind == Object}
	for i, m := range v.Members {
		scope, name := m.scopeAndName()
		// JSON has U+FFFD for each byte that is not UTF-8, as this conversion does.
		if name = string([]rune(name)); taken[name] {
			name = string([]rune(scope)) + "::" + name
		}
		names[i], taken[name] = name, true
	}
	return v.Members, names
}

func appendScalar(b []byte, v *Value) []byte {
	switch v.Kind {
	case Bool:
		return strconv.AppendBool(b, v.Text == "1")
	case Int:
		n, _ := strconv.ParseInt(v.Text, 10, 64) // It was checked when it was read.
		return strconv.AppendInt(b, n, 10)
	case Float:
		f, _ := strconv.ParseFloat(v.Text, 64)
		if size := math.Abs(f); math.IsNaN(f) || math.IsInf(f, 0) {
			return jsontext.AppendString(b, v.Text)
		} else if size != 0 && size < 1e-6 || size >= 1e21 {
			return strconv.AppendFloat(b, f, 'g', -1, 64)
		}
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	case String:
		return jsontext.AppendString(b, v.Text)
	case Enum:
		return jsontext.AppendString(b, strings.Replace(v.Text, ":", "::", 1))
	}
	return append(b, "null"...)
}
