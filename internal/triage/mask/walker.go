package mask

import (
	"strings"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/triage/secret"
)

// document returns valid JSON with the values hidden, and doc itself if it has none.
func (v *values) document(doc []byte) []byte {
	w := walker{values: v, doc: doc, scanner: *jsontext.NewScanner(doc)}
	w.value(secret.Plain, "")
	if len(w.splices) == 0 {
		return doc
	}
	return jsonpath.Apply(doc, w.splices)
}

// walker goes through a document once.
type walker struct {
	*values
	doc     []byte
	scanner jsontext.Scanner
	splices []jsonpath.Splice
}

// replace puts text in place of what has been read since start.
func (w *walker) replace(start int, text string) {
	w.splices = append(w.splices, jsonpath.Splice{Start: start, End: w.scanner.Offset(), Text: text})
}

func (w *walker) value(label secret.Label, name string) {
	first := w.scanner.Peek()
	start := w.scanner.Offset()
	switch first {
	case 0:
	case '{':
		w.object(label, name)
	case '[':
		w.array(label, name)
	case '"':
		before := view(w.scanner.Text())
		if after := w.labelled(before, label); after != before {
			w.replace(start, quote(after))
		}
	default:
		switch word := view(w.scanner.Word()); {
		case w.isSecretNumber(word, label) && !w.keepShape:
			w.replace(start, quotedPlaceholder)
		case w.isSecretNumber(word, label) || w.hasNumber(word):
			w.replace(start, "0")
		}
	}
}

func (w *walker) object(label secret.Label, name string) {
	opening := w.scanner
	var siblings []field
	for w.scanner.Enter(); w.scanner.More(); {
		start := w.scanner.Offset()
		key := view(w.scanner.Text())
		if !isFieldName(key) {
			if hidden := w.hide(key); hidden != key {
				w.replace(start, quote(hidden))
			}
		}
		inner := labelIn(label, name, key)
		if strings.HasSuffix(key, "Value") && key != "Value" || key == "#text" { // OpenTelemetry's stringValue, and an XML element with attributes
			inner = max(inner, label)
		}
		innerName := key
		if secret.MayHoldValue(key) {
			if siblings == nil {
				siblings = namingFields(opening)
			}
			for _, sibling := range siblings {
				if given := secret.BySibling(sibling.key, sibling.text, key); given > inner {
					inner, innerName = given, sibling.text
				}
			}
		}
		w.value(inner, innerName)
	}
}

type field struct{ key, text string }

// namingFields returns the fields of an object whose text is the name of a secret or an id, and never nil. A
// list of texts, such as the path ["body", "password"], counts as its last. It takes a copy of a scanner that
// is at the object.
func namingFields(object jsontext.Scanner) []field {
	const most = 16
	fields := []field{}
	for object.Enter(); object.More() && len(fields) < most; object.Skip() {
		f := field{key: view(object.Text())}
		switch ahead := object; ahead.Peek() {
		case '"':
			f.text = view(ahead.Text())
		case '[':
			for ahead.Enter(); ahead.More() && ahead.Peek() == '"'; {
				f.text = view(ahead.Text())
			}
		}
		if secret.NamesField(f.key) && secret.Within("", f.text) != secret.Plain {
			fields = append(fields, f)
		}
	}
	return fields
}

// array also hides an item that has a password's form, and the second of a pair such as ["password", "x"].
func (w *walker) array(label secret.Label, name string) {
	var first string
	w.scanner.Enter()
	for i := 0; w.scanner.More(); i++ {
		itemLabel := label
		if ahead := w.scanner; ahead.Peek() == '"' {
			item := view(ahead.Text())
			isSecond := i == 1 && !ahead.More() && secret.LabelOf(first) >= secret.Token && !isFieldName(item)
			if isSecond || secret.LooksLikePassword(item) {
				itemLabel = secret.Password
			}
			first = item
		}
		w.value(itemLabel, name)
	}
}
