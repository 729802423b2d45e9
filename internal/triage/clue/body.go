package clue

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// bodies counts the bodies that have no fields to look into.
type bodies struct {
	// problems are by the words before the first colon, such as "cannot read it as json".
	problems              counters
	empty, plain, partial counter
	// xml counts the bodies in which every value is text, whatever it means.
	xml int
	// hidden means that a mask hid a body whole, so that the counts of fields would not match a filter's.
	hidden bool
}

func (p *Profile) addBody(l *letter.Letter) {
	switch body := l.Decoded(); {
	case body.Partial:
		p.bodies.partial.add(p.current)
	case body.Problem != "":
		head, _, _ := strings.Cut(body.Problem, ":")
		p.bodies.problems.add(head, p.current, maxBodyValues, p.budget)
	case len(l.Content().Body) == 0:
		p.bodies.empty.add(p.current)
	case body.JSON == nil:
		p.bodies.plain.add(p.current)
	case strings.HasSuffix(body.Format, "xml"):
		p.bodies.xml++
	}
}

// selfDescribing are the formats that need no schema or key. A body that does not parse as one of
// them is broken, where any other may only be beyond this program.
var selfDescribing = []string{"json", "xml", "yaml", "toml", "text", "msgpack", "cbor"}

func (p *Profile) bodyFindings() (found []finding) {
	structured, good := p.body.present.count, p.standard.Good
	// isOdd reports whether the messages are the exception, among these or beside the good ones.
	isOdd := func(messages set, inGood int) bool {
		if good != nil {
			return departs(messages.count, p.all.count, inGood, good.all.count)
		}
		return messages.count > 0 && (p.standard.Schema != nil || structured >= messages.count)
	}
	var usual bodies
	if good != nil {
		usual = good.bodies
	}
	for _, head := range p.bodies.problems.largestFirst() {
		f := finding{subject: "the body", messages: p.bodies.problems.of[head].set, where: p.bodies.problemFilter(head)}
		format, _ := strings.CutPrefix(head, "cannot read it as ")
		switch {
		case slices.Contains(selfDescribing, format):
			f.predicate, f.strength = "does not parse as "+strings.ToUpper(format), certain
		case isOdd(f.messages, usual.problems.count(head)):
			f.predicate, f.strength = "was not decoded: "+head, doubtful
		default:
			continue
		}
		found = append(found, f)
	}
	if p.bodies.partial.count > 0 {
		found = append(found, finding{"the body", "is too large or too deep to decode", "partial", p.bodies.partial.set, doubtful})
	}
	if isOdd(p.bodies.empty.set, usual.empty.count) || p.bodies.empty.set == p.all.set && good == nil {
		found = append(found, finding{"the body", "is empty", "size == 0 && problem == nil", p.bodies.empty.set, likely})
	}
	if isOdd(p.bodies.plain.set, usual.plain.count) && !p.bodies.hidden {
		const where = `kind(body) == "absent" && size > 0 && problem == nil`
		f := finding{"the body", "is plain text, with no fields", where, p.bodies.plain.set, likely}
		if p.standard.IsZero() && float64(f.messages.count) > likelyShare*float64(p.all.count) {
			f.strength = remote
		}
		found = append(found, f)
	}
	return found
}

// problemFilter is as short as the group's other problems allow.
func (b *bodies) problemFilter(head string) string {
	where := "problem != nil"
	if len(b.problems.of) > 1 || b.problems.overflowed {
		where = fmt.Sprintf(`(problem == %s || problem startsWith %s)`, strconv.Quote(head), strconv.Quote(head+":"))
	}
	if b.partial.count > 0 {
		where += " && !partial"
	}
	return where
}

func (p *Profile) schemaFindings() (found []finding) {
	for _, rule := range p.violations.largestFirst() {
		where := fmt.Sprintf("violates(%s, %s)", strconv.Quote(p.standard.Schema.Path), strconv.Quote(rule))
		found = append(found, finding{predicate: p.complaints[rule], where: where, messages: p.violations.of[rule].set, strength: certain})
	}
	return found
}
