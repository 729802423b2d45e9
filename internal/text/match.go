package text

import (
	"path"
	"regexp"
	"strings"
)

var (
	wildcard = regexp.MustCompile(`(?s)^(?:\\.|[^\\])*?(?:[*?]|\[[^\[\]]+\])`)
	// For path.Match a * stops at the / that many queues have in their names, and only ^ negates a class.
	forPathMatch = strings.NewReplacer("/", "\x00", `\[`, `\[`, "[!", "[^")
	onlyStars    = strings.NewReplacer(`\`, `\\`, "[", `\[`, "?", `\?`)
)

// IsGlob reports whether a name has a wildcard: * for any text, ? for one character, or [a-c] for one
// of those. A backslash makes the next character plain.
func IsGlob(name string) bool { return wildcard.MatchString(name) }

// Matches reports whether a name is the glob itself, or fits it. In a malformed glob, such as one with an
// open bracket, only * is a wildcard.
func Matches(glob, name string) bool {
	plain := strings.ReplaceAll(name, "/", "\x00")
	fits, err := path.Match(forPathMatch.Replace(glob), plain)
	if err != nil {
		fits, _ = path.Match(forPathMatch.Replace(StarsOnly(glob)), plain) // That cannot be malformed.
	}
	return fits || glob == name
}

// StarsOnly returns the glob for a pattern whose only wildcard is *.
func StarsOnly(pattern string) string { return onlyStars.Replace(pattern) }
