package clue

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/acemq/acemq-tui/internal/triage/mask"
)

// minDominant is the fewest messages in which a value can be said to dominate.
const minDominant = 10

func (p *Profile) headerFindings() (found []finding) {
	found = p.oddContentTypes()
	if good := p.standard.Good; good != nil {
		// Headers differ for many reasons, such as the way that the good messages were copied.
		for _, f := range p.compare(p.headers, good.headers) {
			f.strength = doubtful
			found = append(found, f)
		}
	}
	for _, f := range p.headers.inOrder() {
		if !f.hidden {
			found = append(found, p.dominantValue(f)...)
		}
		if !f.hidden && p.standard.Good == nil {
			found = append(found, p.oddHeader(f)...)
		}
	}
	return found
}

// oddHeader reports a header that a few messages lack, or have in another kind. Consumers depend on
// headers less often than on fields, so it ranks lower.
func (p *Profile) oddHeader(f *field) (found []finding) {
	for _, odd := range slices.Concat(f.oddKinds(), f.gaps(p.missing(f))) {
		if odd.strength >= likely {
			odd.strength = doubtful
			found = append(found, odd)
		}
	}
	return found
}

// dominantValue passes over a value that all the messages have, since that narrows nothing down.
func (p *Profile) dominantValue(f *field) []finding {
	values := f.values.largestFirst()
	if len(values) == 0 {
		return nil
	}
	top := f.values.of[values[0]].count
	share := float64(top) / float64(p.all.count)
	// Of two or three values, one is often ahead for no reason.
	dominates := share >= 0.8 || share >= 0.5 && len(values) > 3
	if top < minDominant || top == f.present.count || !dominates {
		return nil
	}
	predicate := fmt.Sprintf("is %s in %.0f%% of them", values[0], 100*share)
	return []finding{f.valueFinding(values[0], predicate, circumstance)}
}

func (p *Profile) oddContentTypes() (found []finding) {
	names := p.contentTypes.largestFirst()
	for i, name := range names {
		messages := p.contentTypes.of[name].set
		f := finding{subject: "content_type", where: "content_type == " + strconv.Quote(name), messages: messages}
		switch good := p.standard.Good; {
		case good != nil && len(good.contentTypes.of) > 0 && good.contentTypes.of[name] == nil:
			f.predicate = fmt.Sprintf("is %q here, and in %s", name, inGood(0, good.all.count))
			f.strength = likely
		case good == nil && i > 0 && 4*messages.count <= p.contentTypes.of[names[0]].count:
			f.predicate = fmt.Sprintf("is %q, and %q in %s", name, names[0], others(p.contentTypes.of[names[0]].count))
		default:
			continue
		}
		found = append(found, f)
	}
	return found
}

// typeFindings names the commonest types. One that all the messages have is told only as a last resort.
func (p *Profile) typeFindings(lastResort bool) (found []finding) {
	const mostReported = 3
	good := p.standard.Good
	for t, name := range p.typeNames {
		if name == "" || name == otherTypes || name == mask.Placeholder {
			continue
		}
		f := finding{subject: "the type", predicate: "is " + name, where: "message_type == " + strconv.Quote(name), messages: p.ofType[t].set}
		switch {
		case good != nil && !slices.Contains(good.typeNames, name) && !slices.Contains(good.typeNames, otherTypes) && !slices.Contains(good.typeNames, ""):
			f.predicate = fmt.Sprintf("is %s here, and in %s", name, inGood(0, good.all.count))
			f.strength = certain
		case !p.standard.IsZero(), f.messages == p.all.set && (!lastResort || p.isTask), 10*f.messages.count < p.all.count:
			continue
		}
		found = append(found, f)
	}
	slices.SortFunc(found, func(a, b finding) int {
		return cmp.Or(cmp.Compare(b.messages.count, a.messages.count), cmp.Compare(a.predicate, b.predicate))
	})
	return found[:min(len(found), mostReported)]
}
