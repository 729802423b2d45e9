package source

import (
	"regexp"
	"strings"
)

// globPart is one of a glob's wildcards, or a character that a backslash makes plain.
var globPart = regexp.MustCompile(`(?s)\\.|\*|\?|\[[!^]?[^\[\]]+\]`)

// IsGlob reports whether a name has a wildcard: * for any text, ? for one character, or [a-c] for one
// of those.
func IsGlob(name string) bool {
	for _, part := range globPart.FindAllString(name, -1) {
		if part[0] != '\\' {
			return true
		}
	}
	return false
}

// compileGlob is not path.Match, whose * stops at the / that many queues have in their names.
func compileGlob(glob string) *regexp.Regexp {
	glob = strings.ToValidUTF8(glob, "\uFFFD")
	var pattern strings.Builder
	done := 0
	for _, at := range globPart.FindAllStringIndex(glob, -1) {
		pattern.WriteString(regexp.QuoteMeta(glob[done:at[0]]))
		pattern.WriteString(translate(glob[at[0]:at[1]]))
		done = at[1]
	}
	return regexp.MustCompile(`(?s)^` + pattern.String() + regexp.QuoteMeta(glob[done:]) + `$`)
}

func translate(part string) string {
	switch part[0] {
	case '*':
		return ".*"
	case '?':
		return "."
	case '\\':
		return regexp.QuoteMeta(part[1:])
	}
	members, negation := part[1:len(part)-1], ""
	if members[0] == '!' || members[0] == '^' {
		members, negation = members[1:], "^"
	}
	class := "[" + negation + regexp.QuoteMeta(members) + "]"
	if _, err := regexp.Compile(class); err != nil {
		return regexp.QuoteMeta(part) // A range that runs backwards, such as [z-a], stands for itself.
	}
	return class
}
