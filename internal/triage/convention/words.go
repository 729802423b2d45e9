package convention

import (
	"slices"
	"strings"
)

// word is one word of a header's or a queue's name.
type word struct {
	// text is in lower case.
	text string
	// start and end are its place in the name.
	start, end int
}

// words are a name taken apart, so that x-error-message, ERROR_MESSAGE and errorMessage read alike.
type words []word

// appendWords splits name at punctuation and where its case changes, as in DLQ|Orders|V2.
func appendWords(all words, name string) words {
	start := 0
	for i := 0; i <= len(name); i++ {
		punctuation := i == len(name) || !inWord(name[i])
		if !punctuation && !beginsWord(name, i) {
			continue
		}
		if i > start {
			all = append(all, word{strings.ToLower(name[start:i]), start, i})
		}
		start = i
		if punctuation {
			start++
		}
	}
	return all
}

func isUpper(b byte) bool { return 'A' <= b && b <= 'Z' }
func isLower(b byte) bool { return 'a' <= b && b <= 'z' }
func inWord(b byte) bool  { return isUpper(b) || isLower(b) || '0' <= b && b <= '9' || b >= 0x80 }

func beginsWord(name string, i int) bool {
	return i > 0 && isUpper(name[i]) && (!isUpper(name[i-1]) || i+1 < len(name) && isLower(name[i+1]))
}

// shortestPart is the least that a word may be cut down to, so that a terror is no error.
const shortestPart = 3

// cut splits a word of ASCII letters in two.
func (w word) cut(at int) words {
	middle := min(w.start+at, w.end)
	return words{{w.text[:at], w.start, middle}, {w.text[at:], middle, w.end}}
}

// fromEnd returns the last word for 0, the one before it for 1, and "" where there is none.
func (w words) fromEnd(n int) string {
	if n >= len(w) {
		return ""
	}
	return w[len(w)-1-n].text
}

// has reports whether any word is one of these.
func (w words) has(these ...string) bool {
	return slices.ContainsFunc(w, func(each word) bool { return slices.Contains(these, each.text) })
}

// in returns the part of name that the words span.
func (w words) in(name string) string {
	if len(w) == 0 {
		return ""
	}
	return name[w[0].start:w[len(w)-1].end]
}

func oneOf(text string, these ...string) bool { return slices.Contains(these, text) }
