package clue

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

const (
	// maxTypes is how many message types are told apart. Any others count as one more.
	maxTypes = 24
	// maxRules is how many of a schema's rules are counted.
	maxRules = 200
)

// Profile counts what a set of messages have. It is not safe for concurrent use.
type Profile struct {
	standard Standard
	budget   *Budget
	// keepsValues has the body's values counted too, which only a comparison with good messages uses.
	keepsValues bool

	all     counter
	current serial
	// typeNames are in the order met, and index ofType and the like in each field. currentType is the current message's.
	typeNames   []string
	ofType      []counter
	currentType int
	// isTask means that the type is a task, which the cause names already. inTask is the same for the current message.
	isTask, inTask bool

	body, headers *field
	// touched are the fields that the current message has, and objects numbers the objects walked.
	touched []*field
	objects uint64

	bodies       bodies
	contentTypes counters
	times        times
	violations   counters
	// complaints has the text of each rule in violations.
	complaints map[string]string
}

// NewProfile is for messages that failed.
func NewProfile(standard Standard, budget *Budget) *Profile {
	return &Profile{
		standard: standard, budget: budget, keepsValues: standard.Good != nil,
		body: &field{root: "body"}, headers: &field{root: "headers"}, complaints: map[string]string{},
	}
}

// NewGoodProfile is for the messages of a Standard.
func NewGoodProfile() *Profile {
	p := NewProfile(Standard{}, NewBudget())
	p.keepsValues = true
	return p
}

// Count is the number of messages added.
func (p *Profile) Count() int { return p.all.count }

// Add counts a message. What a mask hides stays out of the clues, but a schema checks the real body.
func (p *Profile) Add(original *letter.Letter) {
	l := original.Shown()
	p.current++
	p.all.add(p.current)
	p.addType(l.MessageType())
	p.times.add(l.Failure(), p.current)
	p.inTask = l.Task() != ""
	p.isTask = p.isTask || p.inTask
	if contentType := l.Content().Properties.ContentType; isQuotable(contentType) {
		p.contentTypes.add(contentType, p.current, maxBodyValues, p.budget)
	}

	body := l.Decoded()
	p.addBody(l)
	p.bodies.hidden = p.bodies.hidden || mask.HidesWhole(body) && body.Problem == ""
	if body.JSON != nil {
		p.walk(p.body, jsontext.NewScanner(body.JSON))
	}
	p.walkHeaders(l.Content().Headers)
	p.finishMessage()
	if p.standard.Schema != nil {
		p.addViolations(original)
	}
}

// otherTypes stands for the types past maxTypes, and for any that a filter could not quote.
const otherTypes = "\x00"

func (p *Profile) addType(name string) {
	if name != "" && !isQuotable(name) || len(p.typeNames) >= maxTypes && !slices.Contains(p.typeNames, name) {
		name = otherTypes
	}
	p.currentType = slices.Index(p.typeNames, name)
	if p.currentType < 0 {
		p.currentType = len(p.typeNames)
		p.typeNames = append(p.typeNames, strings.Clone(name))
	}
	p.addByType(&p.ofType)
}

// addByType adds the current message to the counter for its type.
func (p *Profile) addByType(counters *[]counter) {
	for len(*counters) <= p.currentType {
		*counters = append(*counters, counter{})
	}
	(*counters)[p.currentType].add(p.current)
}

func ofType(counters []counter, index int) set {
	if index < 0 || index >= len(counters) {
		return set{}
	}
	return counters[index].set
}

func (p *Profile) addViolations(l *letter.Letter) {
	body := l.Decoded().JSON
	if body == nil {
		return
	}
	for _, v := range p.standard.Schema.Check(body) {
		if l.Hide(v.Rule) != v.Rule {
			continue // A key on its path is a masked value, which the clue's filter would have to spell out.
		}
		v.Text = l.Hide(v.Text)
		p.violations.add(v.Rule, p.current, maxRules, p.budget)
		// Two parts of a schema can have one rule in different words. The choice must not depend on the order of arrival.
		if known, ok := p.complaints[v.Rule]; p.violations.of[v.Rule] != nil && (!ok || v.Text < known) {
			p.complaints[v.Rule] = v.Text
		}
	}
}
