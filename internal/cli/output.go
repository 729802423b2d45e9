package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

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

// printList writes items as JSON or CSV, or as a table with one row each. While the table is wider than the
// terminal, it leaves out the next of the optional columns. A pipe gets them all.
func printList[T any](c *console, items []T, header string, row func(T) []string, optional ...string) error {
	switch c.format {
	case formatCSV:
		return printCSV(c, items)
	case formatTable:
		rows := [][]string{strings.Split(header, ",")}
		for _, item := range items {
			rows = append(rows, row(item))
		}
		narrow(rows, optional, width(c.out.to, math.MaxInt))
		t := newTable(c.out, strings.Join(rows[0], ","))
		for _, cells := range rows[1:] {
			t.row(cells...)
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

// narrow takes optional columns out of a table, whose first row has the titles, until it fits or has none left.
func narrow(rows [][]string, optional []string, room int) {
	for _, title := range optional {
		if tableWidth(rows) <= room {
			return
		}
		column := slices.Index(rows[0], title)
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
}

func tableWidth(rows [][]string) int {
	total := -columnGap
	for column := range rows[0] {
		widest := 0
		for _, cells := range rows {
			widest = max(widest, utf8.RuneCountInString(cells[column]))
		}
		total += widest + columnGap
	}
	return total
}

// printWithList writes a result that has a list in it: whole as JSON, and only that list as CSV.
func printWithList[T any](c *console, whole any, list []T) error {
	if c.format == formatCSV {
		return printCSV(c, list)
	}
	return c.printJSON(whole)
}

const columnGap = 2

// table aligns cells, which may be untrusted.
type table struct {
	*tabwriter.Writer
	header string
}

// newTable takes the column titles with commas between them. They are left out of an empty table.
func newTable(w io.Writer, header string) *table {
	return &table{tabwriter.NewWriter(w, 0, 0, columnGap, ' ', 0), header}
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
