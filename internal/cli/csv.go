package cli

import (
	"encoding/csv"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/text"
)

// printCSV writes a row for each item. The columns are the fields of its JSON, so numbers and times are plain.
func printCSV[T any](c *console, items []T) error {
	rows := make([]gjson.Result, len(items))
	columns := jsonFields(reflect.TypeFor[T]())
	for i, item := range items {
		rows[i] = gjson.ParseBytes(c.encode(item, ""))
		for name := range rows[i].ForEach {
			if !slices.Contains(columns, name.Str) {
				columns = append(columns, name.Str)
			}
		}
	}
	err := c.printRecord(columns)
	for i := 0; i < len(rows) && err == nil; i++ {
		fields, cells := rows[i].Map(), make([]string, len(columns))
		for j, name := range columns {
			cells[j] = cellOf(fields[name])
		}
		err = c.printRecord(cells)
	}
	return err
}

// jsonFields has even those that are left out when empty, so that a list's columns do not depend on its rows.
func jsonFields(t reflect.Type) (names []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// cellOf joins a list of plain values with commas, and leaves anything deeper as JSON.
func cellOf(field gjson.Result) string {
	if !field.IsArray() {
		return field.String()
	}
	var items []string
	for _, item := range field.Array() {
		if item.Type == gjson.JSON {
			return field.Raw
		}
		items = append(items, item.String())
	}
	return strings.Join(items, ", ")
}

// printRecord masks each cell by itself, since a mask that ran over a quote or a comma would shift the columns.
func (c *console) printRecord(cells []string) error {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = asText(text.Line(c.mask().Text(cell)))
	}
	w := csv.NewWriter(c.out.verbatim())
	return w.WriteAll([][]string{safe})
}

// formulaSigns start a formula, in their full width too.
const formulaSigns = "=+-@＝＋－＠"

// asText puts an apostrophe before a cell that a spreadsheet would run. A negative number is no formula.
func asText(cell string) string {
	if strings.IndexAny(strings.TrimLeftFunc(cell, unicode.IsSpace), formulaSigns) == 0 && !json.Valid([]byte(cell)) {
		return "'" + cell
	}
	return cell
}
