package filter

import (
	"regexp"
	"slices"
	"strings"
)

// Offer is one way to finish the last word of an expression.
type Offer struct {
	Word string
	// Count is how many messages have the value. It is 0 for a name.
	Count int
}

const pathPattern = `[A-Za-z_][\w.]*(?:\["(?:[^"\\]|\\.)*"\]|\[\d+\]|\.\w+)*`

var (
	unfinishedName  = regexp.MustCompile(`(?:[A-Za-z_][\w.]*(?:\["[^"]*"?\]?|\[\d*\]?)?)*$`)
	unfinishedValue = regexp.MustCompile(`(` + pathPattern + `)(?:\s*[=!]=\s*|\s+(?:not\s+)?(?:(?:contains|startsWith|endsWith)\s+|in\s*\[(?:\s*(?:"(?:[^"\\]|\\.)*"|[\w.-]+)\s*,)*\s*))` +
		`("(?:[^"\\]|\\.)*|[\w.-]*)$`)
)

// Complete returns the ways to finish what has been typed, each of which follows stem. After a comparison with a field they
// are that field's values, the commonest first, and elsewhere they are among the names. valuesOf may be nil.
func Complete(typed string, names []string, valuesOf func(path string) Values) (stem string, offers []Offer) {
	if found := unfinishedValue.FindStringSubmatch(typed); found != nil && valuesOf != nil {
		values, begun := valuesOf(found[1]), strings.ToLower(strings.TrimPrefix(found[2], `"`))
		for _, literal := range values.Commonest() {
			if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(literal, `"`)), begun) && literal != found[2] {
				offers = append(offers, Offer{literal, values[literal]})
			}
		}
		return strings.TrimSuffix(typed, found[2]), offers
	}
	word := unfinishedName.FindString(typed)
	stem = strings.TrimSuffix(typed, word)
	if strings.Count(stem, `"`)%2 == 1 || word == "" && strings.TrimSpace(stem) != "" || strings.HasSuffix(stem, "=") {
		return stem, nil
	}
	for _, name := range names {
		if offer := (Offer{Word: name}); strings.HasPrefix(name, word) && name != word && !slices.Contains(offers, offer) {
			offers = append(offers, offer)
		}
	}
	return stem, offers
}
