package clue

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/mask"
	"github.com/acemq/acemq-tui/internal/payload/jsonpath"
	"github.com/acemq/acemq-tui/message"
)

const (
	maxDepth = 8
	// maxChildren keeps an object whose keys are ids from using up the budget.
	maxChildren     = 200
	maxPositions    = 8
	maxBodyValues   = 32
	maxHeaderValues = 256
)

// kind is a type of JSON value.
type kind int

const (
	kindText kind = iota
	kindNumber
	kindBool
	kindArray
	kindObject
	kindNull
	kindCount
)

// kindNames are the filter's, and kindPhrases are for a sentence.
var (
	kindNames   = [kindCount]string{"text", "number", "bool", "array", "object", "null"}
	kindPhrases = [kindCount]string{"text", "a number", "true or false", "an array", "an object", "null"}
)

// field counts what the messages have at one path. All the items of an array share one field.
type field struct {
	// root is "body" or "headers" for a field without a parent.
	root   string
	parent *field
	step   jsonpath.Step
	depth  int

	children map[jsonpath.Step]*field
	// open means that the object has more keys than there is room for.
	open bool
	// hidden means that a mask hides it.
	hidden bool
	// prose means that it has held a sentence, as notes and comments do.
	prose bool

	present, emptyText, emptyArray, negative counter
	kinds                                    [kindCount]counter
	// values are as a filter writes them.
	values counters
	// These three are by message type: where it is there at all, where it is an object, and where
	// every object that could have it does.
	presentIn, objectIn, completeIn []counter

	// These count within the current message.
	occurrences, asObject int
	// lastOwner is the number of the last object that had it.
	lastOwner uint64
}

// child returns nil if there is no room for another field.
func (p *Profile) child(parent *field, step jsonpath.Step) *field {
	if child := parent.children[step]; child != nil {
		return child
	}
	key, isKey := step.(jsonpath.Key)
	if isKey && !isQuotable(string(key)) || len(parent.children) == maxChildren || !spend(&p.budget.fields) {
		parent.open = true
		return nil
	}
	if isKey {
		step = jsonpath.Key(strings.Clone(string(key)))
	}
	if parent.children == nil {
		parent.children = map[jsonpath.Step]*field{}
	}
	child := &field{parent: parent, step: step, depth: parent.depth + 1}
	parent.children[step] = child
	return child
}

func (p *Profile) note(f *field, k kind) {
	if f.occurrences == 0 {
		p.touched = append(p.touched, f)
	}
	f.occurrences++
	f.present.add(p.current)
	f.kinds[k].add(p.current)
	if k == kindObject {
		f.asObject++
	}
}

// walk counts a value and all within it. In the body of a task, arrays are arguments: each place
// has a meaning of its own.
func (p *Profile) walk(f *field, v gjson.Result, isTask bool) {
	switch {
	case v.Type == gjson.String:
		p.noteText(f, v.Str, p.keepsValues, maxBodyValues)
	case v.Type == gjson.Number:
		p.note(f, kindNumber)
		if v.Num < 0 {
			f.negative.add(p.current)
		}
		if p.keepsValues {
			p.noteNumber(f, v.Num, maxBodyValues)
		}
	case v.Type == gjson.Null:
		p.note(f, kindNull)
	case v.IsBool():
		p.note(f, kindBool)
	case v.IsArray():
		p.walkArray(f, v, isTask)
	default:
		p.walkObject(f, v, isTask)
	}
}

func (p *Profile) noteText(f *field, text string, keepValue bool, most int) {
	p.note(f, kindText)
	f.hidden = f.hidden || text == mask.Placeholder
	f.prose = f.prose || len(text) > 30 && strings.Count(text, " ") >= 4
	switch {
	case text == "":
		f.emptyText.add(p.current)
	case !keepValue:
	case isQuotable(text):
		f.values.add(strconv.Quote(text), p.current, most, p.budget)
	default:
		f.values.overflowed = true
	}
}

func (p *Profile) noteNumber(f *field, n float64, most int) {
	const exactUpTo = 1e9 // A larger number is an id or a time, and may have been rounded.
	if n > -exactUpTo && n < exactUpTo && n == float64(int64(n)) {
		f.values.add(strconv.FormatInt(int64(n), 10), p.current, most, p.budget)
	} else {
		f.values.overflowed = true
	}
}

func (p *Profile) walkArray(f *field, v gjson.Result, isTask bool) {
	p.note(f, kindArray)
	isArguments := isTask && (f.depth == 0 || f.depth == 1 && (f.step == jsonpath.Index(0) || f.step == jsonpath.Key("args")))
	index := 0
	for _, item := range v.ForEach {
		var step jsonpath.Step = jsonpath.Every{}
		if isArguments {
			step = jsonpath.Index(index)
		}
		index++
		if f.depth == maxDepth || isArguments && index > maxPositions {
			break
		}
		if child := p.child(f, step); child != nil {
			p.walk(child, item, isTask)
		}
	}
	if index == 0 {
		f.emptyArray.add(p.current)
	}
}

func (p *Profile) walkObject(f *field, v gjson.Result, isTask bool) {
	p.note(f, kindObject)
	if f.depth == maxDepth {
		return
	}
	p.objects++
	owner := p.objects
	for key, item := range v.ForEach {
		// Of a key that is there twice, a filter sees the first.
		if child := p.child(f, jsonpath.Key(key.Str)); child != nil && child.lastOwner != owner {
			child.lastOwner = owner
			p.walk(child, item, isTask)
		}
	}
}

// walkHeaders counts the headers that the sender set, and not those that the failure added.
func (p *Profile) walkHeaders(headers message.Table) {
	p.note(p.headers, kindObject)
	for name, value := range headers {
		step := jsonpath.Key(name)
		if p.headers.children[step] == nil && letter.AboutFailure(name) {
			continue
		}
		if f := p.child(p.headers, step); f != nil {
			p.noteHeader(f, value)
		}
	}
}

func (p *Profile) noteHeader(f *field, value message.Value) {
	switch v := value.(type) {
	case message.String:
		p.noteText(f, string(v), true, maxHeaderValues)
	case message.Bytes:
		p.noteText(f, string(v), true, maxHeaderValues)
	case message.Timestamp:
		p.note(f, kindText)
	case message.Bool:
		p.note(f, kindBool)
		f.values.add(v.String(), p.current, maxHeaderValues, p.budget)
	case message.Void:
		p.note(f, kindNull)
	case message.Table:
		p.note(f, kindObject)
	case message.Array:
		p.note(f, kindArray)
	default:
		p.note(f, kindNumber)
		n, _ := strconv.ParseFloat(v.String(), 64) // Every number is written as one.
		p.noteNumber(f, n, maxHeaderValues)
	}
}

// finishMessage works out which fields were in every object that could have them. That is known
// only now, since an array can have many such objects.
func (p *Profile) finishMessage() {
	for _, f := range p.touched {
		p.addByType(&f.presentIn)
		if f.asObject > 0 {
			p.addByType(&f.objectIn)
		}
		if f.parent != nil && f.occurrences == f.parent.asObject {
			p.addByType(&f.completeIn)
		}
	}
	for _, f := range p.touched {
		f.occurrences, f.asObject = 0, 0
	}
	p.touched = p.touched[:0]
}

// inOrder lists the children by name, so that equal findings always come out the same way round.
func (f *field) inOrder() []*field {
	return slices.SortedFunc(maps.Values(f.children), func(a, b *field) int { return strings.Compare(a.step.String(), b.step.String()) })
}

// path names the field for a reader, with [*] for the items of an array.
func (f *field) path() string {
	if f.parent == nil {
		return f.root
	}
	return f.parent.path() + f.step.String()
}

// where writes a filter that holds if the field passes a test, in any item of the arrays above it.
// The test is given the expression for the field.
func (f *field) where(test func(expression string) string) string {
	switch {
	case f.parent == nil:
		return test(f.root)
	case f.step == jsonpath.Every{}:
		return f.parent.where(func(array string) string { return "any(" + array + ", " + test("#") + ")" })
	}
	return f.parent.where(func(parent string) string { return test(parent + f.step.String()) })
}
