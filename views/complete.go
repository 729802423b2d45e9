package views

import (
	"regexp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/ui"
)

// completer finishes the name at the end of an input. Each Tab offers the next that fits.
type completer struct {
	words []string
	// offers are being stepped through, for as long as the input stays as completed.
	offers          []string
	stem, completed string
	turn            int
}

var lastWord = regexp.MustCompile(`(?:[A-Za-z_][\w.]*(?:\["[^"]*"?\]?|\[\d*\]?)?)*$`)

func (c *completer) candidates(value string) (stem string, offers []string) {
	if value == c.completed && c.offers != nil {
		return c.stem, c.offers
	}
	word := lastWord.FindString(value)
	stem = strings.TrimSuffix(value, word)
	if strings.Count(stem, `"`)%2 == 1 || word == "" && strings.TrimSpace(stem) != "" || strings.HasSuffix(stem, "=") {
		return stem, nil
	}
	return stem, slices.DeleteFunc(slices.Clone(c.words), func(w string) bool { return !strings.HasPrefix(w, word) || w == word })
}

func (c *completer) action(in *ui.Input, changed func()) ui.Action {
	stem, offers := c.candidates(in.Value())
	return ui.Action{Keys: "tab", Hint: "complete", Help: "Complete a name or a body path", Run: func() {
		c.turn++
		if in.Value() != c.completed || c.offers == nil {
			c.turn = 0
		}
		c.stem = stem
		c.offers = offers
		c.completed = stem + offers[c.turn%len(offers)]
		in.Set(c.completed)
		changed()
	}}.Unless(len(offers) == 0, "there is nothing to complete")
}

func (c *completer) view(in *ui.Input) ui.Line {
	const shown = 30
	_, offers := c.candidates(in.Value())
	if len(offers) == 0 {
		return nil
	}
	if in.Value() == c.completed {
		at := c.turn % len(offers)
		offers = slices.Concat(offers[at:], offers[:at])
	}
	return ui.Dim.Text("  " + strings.Join(offers[:min(len(offers), shown)], "  "))
}
