package clue

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
)

// notAKey starts the names of children that are items of an array. No key with it is given a field.
const notAKey = "\x00"

// member returns the field for a key of an object, or nil if it can have none.
func (p *Profile) member(parent *field, key []byte) *field {
	if child := parent.children[string(key)]; child != nil && key[0] != notAKey[0] {
		return child
	}
	if len(parent.children) == maxChildren || !isQuotable(string(key)) {
		parent.open = true
		return nil
	}
	return p.newChild(parent, string(key), jsonpath.Key(key))
}

// item returns the field for all the items of an array, or for those at one position.
func (p *Profile) item(parent *field, step jsonpath.Step) *field {
	name := notAKey + step.String()
	if child := parent.children[name]; child != nil {
		return child
	}
	return p.newChild(parent, strings.Clone(name), step)
}

func (p *Profile) newChild(parent *field, name string, step jsonpath.Step) *field {
	if len(parent.children) == maxChildren || !spend(&p.budget.fields) {
		parent.open = true
		return nil
	}
	if parent.children == nil {
		parent.children = map[string]*field{}
	}
	child := &field{parent: parent, name: name, step: step, depth: parent.depth + 1}
	parent.children[name] = child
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

// walk counts the value at the scanner and all within it. With no field to count it in, it passes over it.
func (p *Profile) walk(f *field, s *jsontext.Scanner) {
	first := s.Peek()
	if f == nil || first == 0 {
		s.Skip()
		return
	}
	switch first {
	case '{':
		p.walkObject(f, s)
	case '[':
		p.walkArray(f, s)
	case '"':
		p.noteBodyText(f, s.Text())
	case 'n':
		s.Word()
		p.note(f, kindNull)
	case 't', 'f':
		s.Word()
		p.note(f, kindBool)
	default:
		p.noteBodyNumber(f, s.Word())
	}
}

func (p *Profile) walkObject(f *field, s *jsontext.Scanner) {
	p.note(f, kindObject)
	if f.depth == maxDepth {
		s.Skip()
		return
	}
	p.objects++
	owner, guess := p.objects, &f.first
	for s.Enter(); s.More(); {
		key, child := s.Text(), *guess
		if child == nil || child.name != string(key) {
			child = p.member(f, key)
			*guess = child
		}
		// Of a key that is there twice, a filter sees the first.
		if child == nil || child.lastOwner == owner {
			s.Skip()
			continue
		}
		child.lastOwner, guess = owner, &child.next
		p.walk(child, s)
	}
}

func (p *Profile) walkArray(f *field, s *jsontext.Scanner) {
	p.note(f, kindArray)
	// In the body of a task the arguments are an array, in which each position has a meaning of its own.
	isArguments := p.inTask && (f.depth == 0 || f.depth == 1 && (f.step == jsonpath.Index(0) || f.name == "args"))
	var child *field
	index := 0
	for s.Enter(); s.More(); index++ {
		switch {
		case f.depth == maxDepth || isArguments && index >= maxPositions:
			child = nil
		case isArguments:
			child = p.item(f, jsonpath.Index(index))
		case index == 0:
			child = p.item(f, jsonpath.Every{})
		}
		p.walk(child, s)
	}
	if index == 0 {
		f.emptyArray.add(p.current)
	}
}

func (p *Profile) noteBodyText(f *field, text []byte) {
	p.note(f, kindText)
	f.hidden = f.hidden || bytes.Contains(text, []byte(mask.Placeholder))
	f.prose = f.prose || len(text) > 30 && bytes.Count(text[:min(len(text), 200)], []byte(" ")) >= 4
	if len(text) == 0 {
		f.emptyText.add(p.current)
		return
	}
	f.forms[formOf(text)].add(p.current)
	if p.keepsValues {
		p.noteTextValue(f, string(text), maxBodyValues)
	}
}

func (p *Profile) noteBodyNumber(f *field, digits []byte) {
	p.note(f, kindNumber)
	if digits[0] != '-' && !p.keepsValues {
		return
	}
	n, _ := strconv.ParseFloat(string(digits), 64) // One that is out of range gives an infinity, which will do.
	if n < 0 {
		f.negative.add(p.current)
	}
	if p.keepsValues {
		p.noteNumberValue(f, n, maxBodyValues)
	}
}

func (p *Profile) noteTextValue(f *field, text string, most int) {
	if isQuotable(text) {
		f.values.add(strconv.Quote(text), p.current, most, p.budget)
	} else {
		f.values.overflowed = true
	}
}

func (p *Profile) noteNumberValue(f *field, n float64, most int) {
	const exactUpTo = 1e9 // A larger number is an id or a time, and may have been rounded.
	if n > -exactUpTo && n < exactUpTo && n == float64(int64(n)) {
		f.values.add(strconv.FormatInt(int64(n), 10), p.current, most, p.budget)
	} else {
		f.values.overflowed = true
	}
}

// walkHeaders counts the headers that the sender set, and not those that the failure added.
func (p *Profile) walkHeaders(headers message.Table) {
	p.note(p.headers, kindObject)
	for name, value := range headers {
		f := p.headers.children[name]
		if f == nil && !letter.AboutFailure(name) {
			f = p.member(p.headers, []byte(name))
		}
		if f != nil {
			p.noteHeader(f, value)
		}
	}
}

func (p *Profile) noteHeaderText(f *field, text string) {
	p.note(f, kindText)
	f.hidden = f.hidden || strings.Contains(text, mask.Placeholder)
	if text == "" {
		f.emptyText.add(p.current)
	} else {
		p.noteTextValue(f, text, maxHeaderValues)
	}
}

func (p *Profile) noteHeader(f *field, value message.Value) {
	switch v := value.(type) {
	case message.String:
		p.noteHeaderText(f, string(v))
	case message.Bytes:
		p.noteHeaderText(f, string(v))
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
		p.noteNumberValue(f, n, maxHeaderValues)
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
