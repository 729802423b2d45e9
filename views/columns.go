package views

import (
	"cmp"
	"strings"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/ui"
)

// chosenColumns stand in a list in place of the messages' ids. They hold for the whole session.
type chosenColumns struct {
	typed string
	list  []filter.Column
}

func (t *triage) columnsAction() ui.Action {
	const advice = "Fields or expressions with commas between them, such as body.orderId, attempts.\nLeave it empty to show the messages' ids again."
	s := t.session
	return ui.Action{Keys: "C", Hint: "columns", Help: "Choose the columns of the list, such as body.orderId", Run: func() {
		s.prompt("Columns", advice, s.columns.typed, func(typed string) (err error) {
			chosen := chosenColumns{typed: typed}
			if typed != "" {
				chosen.list, err = filter.CompileColumns(typed)
			}
			if err == nil {
				s.columns = chosen
			}
			return err
		}).completer.words = t.list.names()
	}}
}

// valuesOf is for a worker.
func (c chosenColumns) valuesOf(l *letter.Letter) []string {
	const longest = 120
	values := make([]string, len(c.list))
	for i, column := range c.list {
		value, _ := column.Of(l)
		values[i] = cmp.Or(strings.Clone(text.Cut(value, longest)), "-")
	}
	return values
}

// nameColumns are the columns that tell one message from another.
func (l *listing) nameColumns(width int) []ui.Column {
	if len(l.columns.list) == 0 {
		return []ui.Column{nameColumn("MESSAGE", l.widths.label, width)}
	}
	columns := make([]ui.Column, len(l.columns.list))
	for i, column := range l.columns.list {
		longest := len(column.Title)
		for _, m := range l.summaries {
			if i < len(m.chosen) {
				longest = max(longest, len(m.chosen[i]))
			}
		}
		columns[i] = ui.Column{Title: column.Title, Width: min(longest, max(width/2/len(columns), 4))}
	}
	return columns
}

func (l *listing) nameCells(m *summary) []ui.Line {
	if len(l.columns.list) == 0 {
		return []ui.Line{ui.Strong.Text(m.label)}
	}
	cells := make([]ui.Line, len(l.columns.list))
	for i, value := range m.chosen {
		cells[i] = ui.Strong.Text(value)
	}
	return cells
}
