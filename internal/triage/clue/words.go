package clue

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/text"
)

// isQuotable reports whether text is fit to be a name or a value in a clue and its filter.
func isQuotable(s string) bool {
	const longest = 120
	return s != "" && len(s) <= longest && utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

// sentence says one thing of one or more subjects.
func sentence(subjects []string, predicate string) string {
	if len(subjects) > 1 {
		predicate = strings.Replace(predicate, "is ", "are ", 1)
		predicate = strings.Replace(predicate, "has a value", "have values", 1)
	}
	return strings.TrimSpace(listed(subjects, "and") + " " + predicate)
}

// listed joins the first few items: "a, b and c", or "a, b, c and 4 more".
func listed(items []string, conjunction string) string {
	const most = 4
	if len(items) > most {
		items = append(items[:most-1:most-1], text.Number(len(items)-most+1)+" more")
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + conjunction + " " + items[len(items)-1]
}
