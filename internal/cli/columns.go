package cli

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// chosenColumns is the value of --columns, and prints them after each message's id. The first message
// sets their widths. A longer value pushes the rest of its line along, so that a pipe gets all of it.
type chosenColumns struct {
	list   []filter.Column
	widths []int
}

func (*chosenColumns) String() string { return "" }
func (*chosenColumns) Type() string   { return "stringArray" }

func (c *chosenColumns) Set(s string) error {
	more, err := filter.CompileColumns(s)
	c.list = append(c.list, more...)
	return err
}

// values has null for a column that the message lacks.
func (c *chosenColumns) values(l *letter.Letter) map[string]*string {
	values := map[string]*string{}
	for _, column := range c.list {
		values[column.Title] = nil
		if value, ok := column.Of(l); ok {
			values[column.Title] = &value
		}
	}
	return values
}

func (c *chosenColumns) print(out *stdout, l *letter.Letter) error {
	const longest, widestPadded = 4000, 40
	titles, cells := []string{"ID"}, []string{l.ID().String()}
	for _, column := range c.list {
		value, _ := column.Of(l)
		titles = append(titles, text.Line(column.Title))
		cells = append(cells, orDash(present.OneLine(value, longest)))
	}
	if c.widths == nil {
		for i, cell := range cells {
			c.widths = append(c.widths, max(utf8.RuneCountInString(titles[i]), min(utf8.RuneCountInString(cell)+2, widestPadded)))
		}
		_ = c.line(out, titles) // The next line meets the same error.
	}
	return c.line(out, cells)
}

func (c *chosenColumns) line(out *stdout, cells []string) error {
	var b strings.Builder
	for i, cell := range cells {
		fmt.Fprintf(&b, "%-*s  ", c.widths[i], cell)
	}
	_, err := fmt.Fprintln(out, text.Cut(strings.TrimRight(b.String(), " "), width(out.to, b.Len())))
	return err
}
