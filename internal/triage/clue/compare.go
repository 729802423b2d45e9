package clue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/text"
)

// rareShare is how often good messages may do a thing that still counts as a departure from them.
const rareShare = 0.02

// departs reports whether something is common in the failed messages, and all but unknown in the good.
func departs(here, ofHere, there, ofThere int) bool {
	if here == 0 || ofThere == 0 {
		return false
	}
	shareThere := float64(there) / float64(ofThere)
	return shareThere <= rareShare && float64(here)/float64(ofHere) >= 10*shareThere
}

const goodNoun = "good message"

// inGood says how many good messages have something: "all 500 good messages", "none of 500 good messages".
func inGood(n, of int) string {
	messages := text.Count(of, goodNoun)
	switch {
	case n == of && of == 1:
		return "the one " + goodNoun
	case n == of:
		return "all " + messages
	case n == 0:
		return "none of " + messages
	}
	return text.Number(n) + " of " + messages
}

// compare finds where a field, and all below it, departs from the same field of the good messages.
func (p *Profile) compare(f, good *field) (found []finding) {
	if f.hidden || good.hidden || good.present.count == 0 {
		return nil
	}
	found = slices.Concat(f.newKinds(good), f.newDates(good), f.newGaps(good), f.newValues(good))
	for _, expected := range good.inOrder() {
		child := f.children[expected.name]
		if child == nil && f.open {
			continue // It may have been there, and had no room.
		}
		if child == nil {
			child = &field{parent: f, step: expected.step}
		}
		found = append(found, p.newlyMissing(child, expected)...)
		found = append(found, p.compare(child, expected)...)
	}
	for _, child := range f.inOrder() {
		if _, isKey := child.step.(jsonpath.Key); isKey && good.children[child.name] == nil && good.hasFixedKeys() {
			found = append(found, child.unknown(good.kinds[kindObject].count))
		}
	}
	return found
}

func (f *field) newKinds(good *field) (found []finding) {
	usual := good.usualKind()
	for k := range kindNull {
		if good.kinds[usual].count > 0 && departs(f.kinds[k].count, f.present.count, good.kinds[k].count, good.present.count) {
			predicate := fmt.Sprintf("is %s here, and %s in %s", kindPhrases[k], kindPhrases[usual], inGood(good.kinds[usual].count, good.present.count))
			found = append(found, f.kindFinding(k, predicate, certain))
		}
	}
	return found
}

func (f *field) newGaps(good *field) (found []finding) {
	states := func(of *field) []gap {
		negative := of.where(func(x string) string { return x + " < 0" })
		return append(of.nullAndEmpty(), gap{"negative", negative, of.negative.set, of.present.count})
	}
	usual := states(good)
	for i, g := range states(f) {
		if departs(g.messages.count, g.among, usual[i].messages.count, usual[i].among) {
			predicate := fmt.Sprintf("is %s here, and in %s", g.word, inGood(usual[i].messages.count, usual[i].among))
			found = append(found, finding{f.path(), predicate, g.where, g.messages, certain})
		}
	}
	return found
}

// newlyMissing judges each message by the good ones of its own type, if there are any.
func (p *Profile) newlyMissing(f, expected *field) []finding {
	good := p.standard.Good
	// having counts the good messages of one type, or of all types for -1.
	having := func(t int) (have, of int) {
		for i := range good.typeNames {
			if t < 0 || i == t {
				have += ofType(expected.completeIn, i).count
				of += ofType(expected.parent.objectIn, i).count
			}
		}
		return have, of
	}
	judges := map[int]bool{}
	g := p.missingIn(f, func(t int) bool {
		judge := slices.Index(good.typeNames, p.typeNames[t])
		have, of := having(judge)
		expects := of > 0 && float64(of-have) <= rareShare*float64(of)
		if expects {
			judges[judge] = true
		}
		return expects
	})
	have, of := having(-1)
	if !judges[-1] {
		have, of = 0, 0
		for judge := range judges {
			h, o := having(judge)
			have, of = have+h, of+o
		}
	}
	if !departs(g.messages.count, g.among, of-have, of) {
		return nil
	}
	return []finding{{f.path(), "is missing here, and present in " + inGood(have, of), g.where, g.messages, certain}}
}

// hasFixedKeys tells a record from a map whose keys are data, where each message brings new ones.
func (f *field) hasFixedKeys() bool {
	const mostRare = 5
	rare := 0
	for _, child := range f.children {
		if child.present.count == 1 {
			rare++
		}
	}
	objects := f.kinds[kindObject].count
	return objects > 0 && !f.open && (rare <= mostRare || objects == 1)
}

func (f *field) unknown(goodOwners int) finding {
	where := f.where(func(x string) string { return fmt.Sprintf(`kind(%s) != "absent"`, x) })
	return finding{f.path(), "is present here, and in " + inGood(0, goodOwners), where, f.present.set, likely}
}

// newValues reports a value outside a set that the good messages keep to, such as a currency.
func (f *field) newValues(good *field) (found []finding) {
	const mostReported, timesEach = 2, 10
	known := good.values.largestFirst()
	isClosed := !good.values.overflowed && len(known) > 0 && good.present.count >= timesEach*len(known)
	if !isClosed || f.values.overflowed || good.usualForm() != formOther {
		return nil
	}
	for _, value := range f.values.largestFirst() {
		// A value of another kind is a finding already, and a date moves on without being wrong.
		isText := value[0] == '"'
		isDate := isText && strings.Count(value, "-") >= 2 && value[1] >= '0' && value[1] <= '9'
		if good.values.of[value] != nil || isText != (known[0][0] == '"') || isDate || len(found) == mostReported {
			continue
		}
		predicate := fmt.Sprintf("is %s here, and in %s, which have %s", value, inGood(0, good.present.count), listed(known, "or"))
		found = append(found, f.valueFinding(value, predicate, likely))
	}
	return found
}

func (f *field) valueFinding(value, predicate string, s strength) finding {
	where := f.where(func(x string) string { return x + " == " + value })
	return finding{f.path(), predicate, where, f.values.of[value].set, s}
}

// Departures are those of the clues that compare with the standard's messages, for a standard that is
// only the other messages, and not known to be good.
func (p *Profile) Departures() (found []Clue) {
	for _, c := range p.Clues() {
		if strings.Contains(c.Text, goodNoun) {
			c.Text = strings.ReplaceAll(c.Text, goodNoun, "other message")
			found = append(found, c)
		}
	}
	return found
}
