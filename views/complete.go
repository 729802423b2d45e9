package views

import (
	"slices"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/ui"
)

// completer finishes the name or the value at the end of an input. Each Tab offers the next that fits.
type completer struct {
	words []string
	// valuesOf is nil where values are not offered.
	valuesOf func(path string) filter.Values
	// offers are being stepped through, for as long as the input stays as completed.
	offers          []filter.Offer
	stem, completed string
	turn            int
}

func (c *completer) candidates(value string) (stem string, offers []filter.Offer) {
	if value == c.completed && c.offers != nil {
		return c.stem, c.offers
	}
	return filter.Complete(value, c.words, c.valuesOf)
}

func (c *completer) action(in *ui.Input, changed func()) ui.Action {
	stem, offers := c.candidates(in.Value())
	return ui.Action{Keys: "tab", Hint: "complete", Help: "Complete a name, a body path or a value", Run: func() {
		c.turn++
		if in.Value() != c.completed || c.offers == nil {
			c.turn = 0
		}
		c.stem = stem
		c.offers = offers
		c.completed = stem + offers[c.turn%len(offers)].Word
		in.Set(c.completed)
		changed()
	}}.Unless(len(offers) == 0, "there is nothing to complete")
}

func (c *completer) view(in *ui.Input) (line ui.Line) {
	const shown, longest = 30, 40
	_, offers := c.candidates(in.Value())
	if len(offers) > 0 && in.Value() == c.completed {
		at := c.turn % len(offers)
		offers = slices.Concat(offers[at:], offers[:at])
	}
	for _, offer := range offers[:min(len(offers), shown)] {
		if offer.Count == 0 {
			line = ui.Join(line, ui.Dim.Text("  "+offer.Word))
		} else {
			line = ui.Join(line, ui.Plain.Text("  "+text.Cut(offer.Word, longest)), ui.Dim.Textf(" (%s)", text.Number(offer.Count)))
		}
	}
	return line
}

// tallies has the values of the field that a filter has last compared, among all the rows in scope.
type tallies struct {
	counted  map[string]filter.Values
	wanted   string
	counting job
}

func (l *listing) completer() completer {
	return completer{words: l.fields.names(), valuesOf: func(path string) filter.Values {
		l.tallies.wanted = path
		return l.tallies.counted[path]
	}}
}

// tally counts a field's values only once they are asked for, since that reads every row.
func (l *listing) tally(p *page) {
	path, rows, within := l.tallies.wanted, l.inGroup, l.group
	if path == "" || l.tallies.counted[path] != nil {
		return
	}
	p.repeat(&l.tallies.counting, 0, func() change {
		values := filter.Values{}
		if columns, err := filter.CompileColumns(path); err == nil { // The filter bar tells of a name that is wrong.
			_ = l.look.Each(p.ctx, rows, func(_ int, m *letter.Letter) error { // The search tells of a row that cannot be read.
				values.Add(columns[0].Literal(m))
				return nil
			})
		}
		return func() {
			if l.tallies.wanted == path {
				l.tallies.wanted = ""
			}
			if within == l.group && len(rows) == len(l.inGroup) {
				l.tallies.counted = map[string]filter.Values{path: values}
			}
		}
	})
}
