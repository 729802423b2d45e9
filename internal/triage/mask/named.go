package mask

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/acemq/acemq-tui/internal/triage/secret"
)

// unquoted is a character of a value that has no quotes around it.
const unquoted = `[^\s,;&"'(){}\[\]]`

// assignments are what can follow a field's name where a text gives its value. The first that matches
// counts, and its groups together are the value.
var assignments = []*regexp.Regexp{
	// In quotes: as JSON has it, even in a string of JSON, and as Python, Ruby and PHP print a map.
	regexp.MustCompile(`^(?:\\*["']\s*:|\\*["']?\]?\s*[!+:]{0,2}=[=>]?)\s*(?:\\*"((?:[^"\\]|\\[^"\\])*)|'([^']*))`),
	// PostgreSQL's Key (email)=(ann@example.com).
	regexp.MustCompile(`^\)=\(([^)]+)`),
	// Without quotes it goes on over capitals and digits, as in name=Ann Lee, but not into the next field's name.
	regexp.MustCompile(`^(?:\\*["']\s*:|\\*["']?\s*=>?)\s*(?:(` + unquoted + `+(?: [\p{Lu}\d][\pL\d-]*)*)(?:$|[^\pL\d=:-]))`),
	// An XML element.
	regexp.MustCompile(`^(?:\s[^<>]*)?>(?:<!\[CDATA\[(.+?)\]\]>|([^<]+)</)`),
	// After a plain colon a complaint is as likely as a value, so it must be an address or a long number.
	regexp.MustCompile(`^:\s*(?:(` + unquoted + `+@` + unquoted + `+)|(\+?\d[\d -]{4,}\d))`),
}

// withScheme is a value of two words, which is one value if the first is such as "Bearer".
var withScheme = regexp.MustCompile(`^\\*["']?\s*(?::|=>?)\s*\[?\\*["']?([\w-]+ [^\s,;"'\\\])}]+)`)

// addNamed keeps what a text gives as the value of a field with one of these names. An error that
// quotes a message can have values that the message no longer has, or that no path reaches.
func (v *values) addNamed(s string, names []string) {
	if len(names) == 0 {
		return
	}
	v.addAssigned(s, names)
	if plain, origins := unescape(s); origins != nil {
		v.addAssigned(plain, names)
	}
}

func (v *values) addAssigned(s string, names []string) {
	const longest = 1024
	folded := fold(s)
	for _, name := range names {
		for _, end := range endsOf(name, folded) {
			rest := s[end:min(len(s), end+longest)]
			if found := withScheme.FindStringSubmatch(rest); found != nil && secret.WithoutScheme(found[1]) != found[1] {
				v.add(secret.WithoutScheme(found[1]))
				continue
			}
			for _, assignment := range assignments {
				if found := assignment.FindStringSubmatch(rest); found != nil {
					v.addUnlessKeyword(strings.Join(found[1:], ""))
					break
				}
			}
		}
	}
}

// endsOf returns where a name ends, each time that a text has it. The name can have a * in it.
func endsOf(name, folded string) (ends []int) {
	known := slices.MaxFunc(strings.Split(name, "*"), func(a, b string) int { return len(a) - len(b) })
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }
	for end := 0; known != ""; {
		i := strings.Index(folded[end:], known)
		if i < 0 {
			break
		}
		start := end + i
		end = start + len(known)
		if known != name {
			start = len(strings.TrimRightFunc(folded[:start], inName))
			end = len(folded) - len(strings.TrimLeftFunc(folded[end:], inName))
		}
		if isWholeWord(folded, start, end) && matchesName(name, folded[start:end]) {
			ends = append(ends, end)
		}
	}
	return ends
}
