package clue

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/text"
)

const (
	// minUsual is the fewest messages that can show what a field is usually like.
	minUsual = 3
	// The more messages lack a field, the more it looks optional. Past the last of these shares it is taken to be.
	likelyShare   = 0.22
	doubtfulShare = 0.4
	remoteShare   = 0.55
)

// fieldFindings compares the bodies' fields with the good messages', or else with each other. A
// schema says which fields are optional, so with one alone there is nothing left to guess.
func (p *Profile) fieldFindings() []finding {
	switch good := p.standard.Good; {
	case p.bodies.hidden:
		return nil
	case good != nil && !good.bodies.hidden:
		return p.compare(p.body, good.body)
	case p.standard.Schema != nil:
		return nil
	}
	return p.oddities(p.body)
}

// oddities finds where some messages differ from the rest, at a field and below it.
func (p *Profile) oddities(f *field) (found []finding) {
	if f.hidden {
		return nil
	}
	// XML has no numbers, so beside JSON all its fields would be of the wrong kind. Its root element
	// also puts them a level down, where they would seem to be missing.
	var missing gap
	if p.bodies.xml == 0 || p.bodies.xml == p.body.present.count {
		found = f.oddKinds()
		missing = p.missing(f)
	}
	found = append(found, f.oddDates()...)
	found = append(found, f.gaps(missing)...)
	for _, child := range f.inOrder() {
		found = append(found, p.oddities(child)...)
	}
	return found
}

// usualKind is the commonest but for null. Text loses a tie, as it is what a number turns into by mistake.
func (f *field) usualKind() kind {
	usual := kindText
	for k := range kindNull {
		if f.kinds[k].count >= f.kinds[usual].count {
			usual = k
		}
	}
	return usual
}

func (f *field) kindFinding(k kind, predicate string, s strength) finding {
	where := f.where(func(x string) string { return fmt.Sprintf("kind(%s) == %q", x, kindNames[k]) })
	return finding{f.path(), predicate, where, f.kinds[k].set, s}
}

func (f *field) oddKinds() (found []finding) {
	usual := f.usualKind()
	for k := range kindNull {
		// Most messages have both kinds where an array mixes them on purpose.
		if count := f.kinds[k].count; k != usual && count > 0 && 2*count <= f.present.count {
			predicate := fmt.Sprintf("is %s, and %s in %s", kindPhrases[k], kindPhrases[usual], others(f.kinds[usual].count))
			found = append(found, f.kindFinding(k, predicate, certain))
		}
	}
	return found
}

// gap is a way for a field to have no value.
type gap struct {
	word     string
	where    string
	messages set
	// among is the number of messages that could have had a value.
	among int
}

func (f *field) nullAndEmpty() []gap {
	test := func(format string) string { return f.where(func(x string) string { return fmt.Sprintf(format, x) }) }
	return []gap{
		{"null", test(`kind(%s) == "null"`), f.kinds[kindNull].set, f.present.count},
		{"empty", test(`%s == ""`), f.emptyText.set, f.present.count},
		{"an empty array", test(`%s == []`), f.emptyArray.set, f.present.count},
	}
}

// missing leaves out the types of message that never have the field.
func (p *Profile) missing(f *field) gap {
	return p.missingIn(f, func(t int) bool { return ofType(f.presentIn, t).count > 0 })
}

// missingIn counts the messages that lack a field, among those of the types that expect it.
func (p *Profile) missingIn(f *field, expects func(typeIndex int) bool) gap {
	if _, isKey := f.step.(jsonpath.Key); !isKey {
		return gap{}
	}
	g := gap{word: "missing"}
	var excused []string
	for t, name := range p.typeNames {
		owners := ofType(f.parent.objectIn, t)
		switch {
		case owners.count == 0:
		case name == otherTypes || expects(t):
			g.messages = g.messages.plus(owners.minus(ofType(f.completeIn, t)))
			g.among += owners.count
		default:
			excused = append(excused, strconv.Quote(name))
		}
	}
	g.where = f.parent.where(func(owner string) string {
		return fmt.Sprintf(`kind(%s) == "object" && kind(%s%s) == "absent"`, owner, owner, f.step)
	})
	if len(excused) > 0 {
		slices.Sort(excused)
		g.where += ` && (message_type ?? "") not in [` + strings.Join(excused, ", ") + "]"
	}
	return g
}

// gaps reports a field that most messages fill and some do not, unless it looks optional.
func (f *field) gaps(missing gap) (found []finding) {
	gaps := append(f.nullAndEmpty(), missing)
	unfilled, among := 0, max(f.present.count, missing.among)
	for _, g := range gaps {
		unfilled += g.messages.count
	}
	share := float64(unfilled) / float64(among)
	if among-unfilled < minUsual || share > remoteShare || f.looksOptional() {
		return nil
	}
	for _, g := range gaps {
		s := likely
		if share > doubtfulShare {
			s = remote
		} else if share > likelyShare || g.messages == f.emptyArray.set {
			s = doubtful
		}
		if g.messages.count > 0 {
			predicate := fmt.Sprintf("is %s, and has a value in %s", g.word, others(among-unfilled))
			found = append(found, finding{f.path(), predicate, g.where, g.messages, s})
		}
	}
	return found
}

// optionalWords are in the names of fields that senders fill only sometimes.
var optionalWords = []string{
	"note", "comment", "remark", "memo", "description", "instruction", "optional", "coupon", "promo", "voucher", "discount", "gift", "referr",
	"middle", "nickname", "line2", "line_2", "address2", "suffix", "tags", "labels", "metadata", "extra", "utm",
}

func (f *field) looksOptional() bool {
	key, _ := f.step.(jsonpath.Key)
	name := strings.ToLower(string(key))
	return f.prose || slices.ContainsFunc(optionalWords, func(word string) bool { return strings.Contains(name, word) })
}

func others(n int) string { return text.Count(n, "other") }
