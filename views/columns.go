package views

import (
	"cmp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/ui"
)

// chosenColumns stand in a list in place of the messages' names.
type chosenColumns struct {
	typed string
	list  []filter.Column
}

func (l *listing) choose(typed string) (err error) {
	chosen := chosenColumns{typed: typed}
	if typed != "" {
		chosen.list, err = filter.CompileColumns(typed)
	}
	if err == nil {
		l.columns, l.summaries = chosen, nil
	}
	return err
}

func (t *triage) columnsAction() ui.Action {
	const advice = "Fields or expressions with commas between them, such as body.orderId, attempts.\nLeave it empty for the field that names each message."
	return ui.Action{Keys: "C", Hint: "columns", Help: "Choose the columns of the list, such as body.orderId", Run: func() {
		t.session.prompt("Columns", advice, t.list.columns.typed, t.list.choose).completer = t.list.completer()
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

// nameColumns are the columns that tell one message from another, and cells gives those of a message.
func (l *listing) nameColumns(width int) (columns []ui.Column, cells func(*summary) []ui.Line) {
	if len(l.columns.list) == 0 {
		column, cell := l.fields.column(l.inView(), width)
		return []ui.Column{column}, func(m *summary) []ui.Line { return []ui.Line{cell(m)} }
	}
	columns = make([]ui.Column, len(l.columns.list))
	for i, column := range l.columns.list {
		longest := len(column.Title)
		for _, m := range l.summaries {
			if i < len(m.chosen) {
				longest = max(longest, len(m.chosen[i]))
			}
		}
		columns[i] = ui.Column{Title: column.Title, Width: min(longest, max(width/2/len(columns), 4))}
	}
	return columns, func(m *summary) []ui.Line {
		cells := make([]ui.Line, len(columns))
		for i, value := range m.chosen {
			cells[i] = ui.Strong.Text(value)
		}
		return cells
	}
}

// inView has the summaries of the rows on the screen, and of those just around them.
func (l *listing) inView() (all []*summary) {
	const margin = 25
	top, height := l.table.Window()
	for _, row := range l.visible[min(max(top-margin, 0), len(l.visible)):min(top+height+margin, len(l.visible))] {
		if m := l.summaries[row]; m != nil {
			all = append(all, m)
		}
	}
	return all
}

// knownFields are those of the messages that a list has shown.
type knownFields struct {
	census filter.Census
	namer  filter.Namer
	// counted has the messages in the census, and longest is the width of the longest name so far.
	counted map[filter.Digest]bool
	longest int
}

func (k *knownFields) add(m *summary) {
	const enough = 10_000
	if k.census == nil {
		k.census, k.counted = filter.Census{}, map[filter.Digest]bool{}
	}
	if !k.counted[m.copy] && len(k.counted) < enough {
		k.counted[m.copy] = true
		k.census.Add(m.fields)
		k.namer.Add(m.fields)
	}
}

// names are what an expression can begin with.
func (k *knownFields) names() []string { return slices.Concat(filter.Names(), k.census.Paths()) }

// nameOf is the field that names a message, or else its id.
func (k *knownFields) nameOf(m *summary) (path, name string) {
	if field, ok := k.namer.Name(m.fields); ok && field.Path != "message_id" {
		return field.Path, field.Text()
	}
	return "", m.label
}

// column names each of some messages. It has the field's title if they all go by one.
func (k *knownFields) column(messages []*summary, tableWidth int) (ui.Column, func(*summary) ui.Line) {
	const idStart = 8
	cell := func(m *summary) ui.Line {
		_, name := k.nameOf(m)
		if filter.IsUUID(name) { // People quote its start, as they do a commit's.
			return ui.Join(ui.Strong.Text(name[:idStart]), ui.Dim.Text("…"))
		}
		return ui.Strong.Text(name)
	}
	var paths []string
	for _, m := range messages {
		path, _ := k.nameOf(m)
		paths = append(paths, path)
		k.longest = max(k.longest, cell(m).Width())
	}
	title := "MESSAGE"
	if paths = slices.Compact(paths); len(paths) == 1 && paths[0] != "" {
		title = strings.TrimPrefix(paths[0], "body.")
	}
	column := nameColumn(title, k.longest, tableWidth)
	column.Width = min(column.Width, tableWidth/4)
	return column, cell
}
