package rules

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
)

var word = regexp.MustCompile(`[a-z][a-z0-9]*`)

// Draft writes the rule that would handle a cause in some queues from now on. clue, if set, is a filter that
// narrows it. The cause is untrusted text, and stays a string in the filter and in the file.
func Draft(queues []string, g cause.Group, clue string) string {
	where := "cause == " + strconv.Quote(g.Cause)
	// A cause that was cut short to be shown, or that is no plain text, is still known by its id.
	if strings.HasSuffix(g.Cause, "…") || text.Line(g.Cause) != g.Cause {
		where = "group == " + strconv.Quote(g.ID)
		if len(g.GroupIDs) > 0 {
			where = `group in ["` + strings.Join(g.GroupIDs, `", "`) + `"]`
		}
	}
	if g.Unexplained && g.Origin != "" {
		where += " && origin == " + strconv.Quote(g.Origin) // Another consumer's rejects are another cause.
	}
	if clue != "" {
		where += " && (" + clue + ")"
	}
	words := strings.Join(word.FindAllString(strings.ToLower(g.Cause), 3), "-")
	name := strings.TrimPrefix(strings.TrimSuffix(words[:min(len(words), 40)], "-")+"-"+g.ID[:4], "-")
	quoted := make([]string, len(queues))
	for i, queue := range queues {
		quoted[i] = basicString(queue)
	}
	return fmt.Sprintf(`[[rules]]
name = %q
queues = [%s]
where = %s
action = "replay"  # or park, discard or leave
backoff = ["1m", "10m", "1h"]
then = "park"
canary = 5
`, name, strings.Join(quoted, ", "), literalString(where))
}

// literalString is the TOML string that is easiest to read for a text with double quotes in it.
func literalString(s string) string {
	if strings.Contains(s, "'") || text.Line(s) != s {
		return basicString(s)
	}
	return "'" + s + "'"
}

func basicString(s string) string {
	quoted := []byte{'"'}
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			quoted = append(quoted, '\\', byte(r))
		case text.Unsafe(r, 0):
			quoted = fmt.Appendf(quoted, `\u%04X`, r)
		default:
			quoted = append(quoted, string(r)...)
		}
	}
	return string(quoted) + `"`
}
