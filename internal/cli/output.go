package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(s string) error {
	if *f = format(s); *f != formatTable && *f != formatJSON && *f != formatJSONL {
		return errors.New("use table, json or jsonl")
	}
	return nil
}

// printJSON writes one value: indented for -o json, on one line for -o jsonl.
func (c *console) printJSON(v any) error {
	_, err := c.out.Write(c.encode(v, ""))
	return err
}

func (c *console) encode(v any, prefix string) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if c.format == formatJSON {
		encoder.SetIndent(prefix, "  ")
	}
	if err := encoder.Encode(v); err != nil {
		panic(err) // Only the project's own types get here.
	}
	return defuse(b.Bytes())
}

// defuse escapes what JSON allows in a string but a terminal acts on, such as U+009B.
func defuse(doc []byte) []byte {
	var safe []byte
	done := 0
	for i := 0; i < len(doc); {
		if doc[i] < 0x7f {
			i++
			continue
		}
		r, size := utf8.DecodeRune(doc[i:])
		if text.Unsafe(r, size) {
			safe, done = fmt.Appendf(append(safe, doc[done:i]...), `\u%04x`, r), i+size
		}
		i += size
	}
	if done == 0 {
		return doc
	}
	return append(safe, doc[done:]...)
}

// jsonList writes values as they come: as an array for -o json, a line each for -o jsonl.
type jsonList struct {
	*console
	count int
}

func (l *jsonList) add(v any) error {
	if l.count++; l.format == formatJSONL {
		return l.printJSON(v)
	}
	separator := ",\n  "
	if l.count == 1 {
		separator = "[\n  "
	}
	_, err := fmt.Fprintf(l.out, "%s%s", separator, bytes.TrimSpace(l.encode(v, "  ")))
	return err
}

func (l *jsonList) end() {
	if l.format == formatJSON && l.count == 0 {
		fmt.Fprintln(l.out, "[]")
	} else if l.format == formatJSON {
		fmt.Fprintln(l.out, "\n]")
	}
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

func orDash(s string) string {
	if s == "" {
		return "-"
	}
	return s
}
