package views

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/acemq/acemq-tui/ui"
)

// filterBar narrows the screen above it with each key.
type filterBar struct {
	page
	input     *ui.Input
	before    string
	completer completer
	apply     func(query string)
	// outcome is the count so far, or what is wrong with the query.
	outcome func() (ui.Line, error)
	// amend, if set, may change what Enter and Tab do.
	amend func(enter, tab *ui.Action)
	// recalled is how far back in the history the input is.
	recalled int
	// kept, if set, follows Enter.
	kept func()
}

func newFilterBar(query string, c completer, apply func(string), outcome func() (ui.Line, error)) *filterBar {
	return &filterBar{
		page: page{place: bottom}, input: ui.NewInput(query), before: query, completer: c, apply: apply, outcome: outcome,
	}
}

func (*filterBar) title() string { return "Filter" }

func (f *filterBar) typed(key tea.KeyMsg) {
	before := f.input.Value()
	f.input.Type(key)
	if f.input.Value() != before {
		f.changed()
	}
}

func (f *filterBar) changed() { f.apply(f.input.Value()) }

func (f *filterBar) actions() []ui.Action {
	s := f.session
	_, err := f.outcome()
	enter := ui.Action{Keys: "enter", Hint: "keep", Help: "Keep the filter", Run: func() {
		f.remember()
		if f.kept != nil {
			f.kept()
		}
		s.close(f)
	}}.Unless(err != nil, "the filter has an error")
	tab := f.completer.action(f.input, f.changed)
	if f.amend != nil {
		f.amend(&enter, &tab)
	}
	return []ui.Action{
		enter, tab,
		ui.Action{Keys: "up", Hint: "history", Help: "Recall an earlier filter", Run: func() { f.recall(1) }}.
			Unless(f.recalled == len(s.filters), "there is no earlier filter"),
		ui.Action{Keys: "down", Help: "Recall a later filter", Run: func() { f.recall(-1) }}.Unless(f.recalled == 0, "there is no later filter"),
		{Keys: "esc", Hint: "cancel", Help: "Go back to the filter as it was", Run: f.dismiss},
	}
}

// remember adds the query to the history.
func (f *filterBar) remember() {
	if s, query := f.session, f.input.Value(); query != "" {
		s.filters = asNewest(s.filters, query)
	}
}

func asNewest(history []string, query string) []string {
	return append(slices.DeleteFunc(slices.Clone(history), func(old string) bool { return old == query }), query)
}

func (f *filterBar) dismiss() {
	f.apply(f.before)
	f.session.close(f)
}

func (f *filterBar) recall(steps int) {
	history := append(slices.Clone(f.session.filters), "")
	f.recalled += steps
	f.input.Set(history[len(history)-1-f.recalled])
	f.changed()
}

func (f *filterBar) view(width, _ int) []ui.Line {
	count, err := f.outcome()
	lines := []ui.Line{ui.Spread(ui.Join(ui.Accent.Text(" / "), f.input.View(width-count.Width()-5)), count, width-1)}
	offers := f.completer.view(f.input)
	switch {
	case f.completer.words == nil:
		return lines
	case f.input.Value() == "":
		return append(lines, ui.Dim.Text(`   words to search for, or: body.amount > 100 && error contains "timed out"`).Fit(width))
	case err != nil && offers == nil:
		rows := ui.Hang(ui.Bad.Text(" ✗ "), width-1, ui.Bad.Lines(err.Error())...)
		return append(lines, rows[:min(len(rows), 3)]...)
	}
	return append(lines, ui.Join(ui.Plain.Text(" "), offers).Fit(width))
}
