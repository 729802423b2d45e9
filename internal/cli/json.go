package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/text"
)

// printJSON writes one value: indented for -o json, on one line for -o jsonl, and as one row for -o csv.
func (c *console) printJSON(v any) error {
	if c.format == formatCSV {
		return printCSV(c, []any{v})
	}
	_, err := c.out.verbatim().Write(c.encode(v, ""))
	return err
}

// printIfJSON is for a command that has said in words all that a table would.
func (c *console) printIfJSON(v any) error {
	if c.format == formatTable {
		return nil
	}
	return c.printJSON(v)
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
	if _, isMessage := v.(*messageJSON); isMessage {
		return defuse(b.Bytes()) // Scripts publish it again, so it has only the profile's masks.
	}
	return defuse(c.mask().JSON(b.Bytes()))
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
			safe = fmt.Appendf(append(safe, doc[done:i]...), `\u%04x`, r)
			done = i + size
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
	l.count++
	if l.format == formatJSONL {
		return l.printJSON(v)
	}
	separator := ",\n  "
	if l.count == 1 {
		separator = "[\n  "
	}
	_, err := fmt.Fprintf(l.out.verbatim(), "%s%s", separator, bytes.TrimSpace(l.encode(v, "  ")))
	return err
}

func (l *jsonList) end() {
	if l.format == formatJSON && l.count == 0 {
		fmt.Fprintln(l.out, "[]")
	} else if l.format == formatJSON {
		fmt.Fprintln(l.out, "\n]")
	}
}
