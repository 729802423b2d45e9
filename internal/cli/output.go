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
	formatCSV   format = "csv"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(s string) error {
	*f = format(s)
	if *f != formatTable && *f != formatJSON && *f != formatJSONL && *f != formatCSV {
		return errors.New("use table, json, jsonl or csv")
	}
	return nil
}

// printList writes items as JSON or CSV, or as a table with one row each.
func printList[T any](c *console, items []T, header string, row func(T) []string) error {
	switch c.format {
	case formatCSV:
		return printCSV(c, items)
	case formatTable:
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

// printWithList writes a result that has a list in it: whole as JSON, and only that list as CSV.
func printWithList[T any](c *console, whole any, list []T) error {
	if c.format == formatCSV {
		return printCSV(c, list)
	}
	return c.printJSON(whole)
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
