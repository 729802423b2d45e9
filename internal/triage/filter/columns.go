package filter

import (
	"errors"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Column is an expression whose value a list shows for each message.
type Column struct {
	Title string
	key   *Key
}

// CompileColumns reads expressions with commas between them. A comma in quotes or brackets parts none.
func CompileColumns(source string) (columns []Column, _ error) {
	const most = 12
	bare := quoted.ReplaceAllStringFunc(source, func(s string) string { return strings.Repeat("_", len(s)) }) + ","
	start, depth := 0, 0
	for i, c := range bare {
		switch {
		case strings.ContainsRune("([{", c):
			depth++
		case strings.ContainsRune(")]}", c):
			depth--
		case c == ',' && (depth == 0 || i == len(source)):
			title := strings.TrimSpace(source[start:i])
			key, err := CompileKey(title, time.Time{})
			if err != nil {
				return nil, err
			}
			columns = append(columns, Column{title, key})
			start = i + 1
		}
	}
	if len(columns) > most {
		return nil, errors.New("a list has room for at most 12 columns")
	}
	return columns, nil
}

// Of returns the value as untrusted text, with the masks applied, or false if the message lacks it.
func (c Column) Of(l *letter.Letter) (value string, ok bool) { return c.key.Of(l.Shown()) }

// Rank is the value by which a list is sorted. It is masked too, as the order of the rows would tell of a secret.
func (c Column) Rank(l *letter.Letter) Rank { return c.key.Rank(l.Shown()) }

// Literal is the masked value as a filter writes it, or "" if none can.
func (c Column) Literal(l *letter.Letter) string { return literalOf(c.key.eval.of(l.Shown())) }
