package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/acemq/acemq-tui/internal/text"
)

// format is the value of -o.
type format string

const (
	formatTable format = "table"
	formatJSON  format = "json"
	formatJSONL format = "jsonl"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(s string) error {
	*f = format(s)
	if *f != formatTable && *f != formatJSON && *f != formatJSONL {
		return errors.New("use table, json or jsonl")
	}
	return nil
}

// printList writes items as JSON, or as a table with one row each.
func printList[T any](c *console, items []T, header string, row func(T) []string) error {
	if c.format == formatTable {
		t := newTable(c.out, header)
		for _, item := range items {
			t.row(row(item)...)
		}
		return t.Flush()
	}
	list := jsonList{console: c}
	defer list.end()
	for _, item := range items {
		if err := list.add(item); err != nil {
			return err
		}
	}
	return nil
}

// table aligns cells, which may be untrusted.
type table struct {
	*tabwriter.Writer
	header string
}

// newTable takes the column titles with commas between them. They are left out of an empty table.
func newTable(w io.Writer, header string) *table {
	return &table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), header}
}

func (t *table) row(cells ...string) {
	if t.header != "" {
		fmt.Fprintln(t, strings.ReplaceAll(t.header, ",", "\t"))
		t.header = ""
	}
	for i, cell := range cells {
		cells[i] = text.Line(cell)
	}
	fmt.Fprintln(t, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

// clock writes a time in the local zone, as flags read it.
func clock(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

func orDash(s string) string { return cmp.Or(s, "-") }
