package pattern

import (
	"strings"
)

// bareValue measures a value that has no digits or quotes to give it away. Only the words around
// it do, and only in a few set phrases. It returns 0 elsewhere.
func (m *masker) bareValue(c *cursor, word string, r role) int {
	if c.previous() != ' ' {
		return m.attachedValue(c, word, r)
	}
	rest, last := c.rest(), m.recent[0]
	after := rest[len(word):]
	switch {
	case len(word) == 1 && last.is(introducing) && (m.recent[1].is(complaining) || strings.HasPrefix(after, " is ") || c.afterColon() && endsClause(after)):
		return 1 // Unexpected token u in JSON
	case r&^(unit|calendar) != 0:
		return 0
	case consistsOf(word, isUpper) && hasAnyPrefix(after, aboutAValue):
		return len(word) // EURO is not a valid currency
	case m.endsWith("Duplicate key ") && strings.HasPrefix(after, " (attempted"):
		return len(word)
	case !last.is(introducing | typeName), isOrdinaryForm(word):
		return 0
	}
	name := rest[:nameLength(rest)]
	if last.is(party) && !last.is(capitalised) && !c.afterColon() && isFullName(name) {
		return len(name)
	}
	if !m.introducesBare(c, rest[len(name):]) || !last.is(party) && !hasDigit(name) && looksLikeCode(name) {
		return 0
	}
	return len(name)
}

// attachedValue measures a value that is joined to what comes before it.
func (m *masker) attachedValue(c *cursor, word string, r role) int {
	rest := c.rest()
	last := m.recent[0]
	before := c.text[:c.at]
	switch previous := c.previous(); {
	case previous == '=' && (last.is(introducing) && !last.is(naming|telling) || strings.HasSuffix(before, "'=")):
		return span(rest, func(b byte) bool { return !isSpace(b) && strings.IndexByte(`,;:()]}&"'`, b) < 0 }) // user=alice
	case previous == '.' && m.hasSaid("No enum constant ") && !strings.ContainsAny(rest, ". "):
		return len(rest)
	case previous == ':' && (last.is(introducing) || m.recent[1].is(keyed)) && r == 0 && len(before) > 1 && isLetter(before[len(before)-2]):
		return len(word) // A key in a cache: user:alice
	case previous == ':' && !strings.HasSuffix(before, "::") && hasAnyPrefix(rest[len(word):], aboutAValue):
		return len(word) // A symbol in Ruby.
	case previous == '(' && strings.HasPrefix(rest[len(word):], ")") && m.hasSaid(" for IDs "):
		return len(word) // Doctrine's keys: slug(alice)
	case strings.HasSuffix(before, " (") && last.is(value) && strings.HasPrefix(rest[1:], ")"):
		return 1 // at position 0 (a)
	}
	return 0
}

// introducesBare reports whether the words before the cursor and those after a name make it a value.
func (m *masker) introducesBare(c *cursor, after string) bool {
	last := m.recent[0]
	singledOut := m.recent[1].is(complaining | preposition)
	switch {
	case c.afterColon():
		// In Go's "parse input: garbled" the last word is the error, so a colon alone is not enough.
		isLabel := last.is(literal) && (last.is(capitalised) || singledOut || m.recent[2].is(complaining))
		converting := last.is(typeName) && m.hasSaid("convert")
		return endsClause(after) && (isLabel || converting || last.is(party) && singledOut || last.is(sought) && last.is(introducing))
	case last.is(sought):
		return false
	case last.is(party):
		return hasAnyPrefix(after, aboutAParty) || singledOut && endsClause(after)
	case last.is(literal):
		return singledOut && endsClause(after) || m.recent[1].is(preposition) && hasAnyPrefix(after, aboutAParty) || strings.HasPrefix(after, " of type ")
	}
	return false
}

func endsClause(after string) bool {
	return after == "" || after == "." || startsWithAny(after, ",;)=\n\r") || strings.HasPrefix(after, ". ")
}

// nameLength measures a name such as alice, j.doe, Europe/Oslo or Alice Smith.
func nameLength(s string) int {
	inName := func(b byte) bool { return inWord(b) || b == '.' || b == '/' || b >= 0x80 }
	const mostParts = 4
	length := span(s, inName)
	for range mostParts - 1 {
		rest := s[length:]
		goesOn := len(rest) > 2 && startsWithAny(rest, " '") && isUpper(rest[1]) && !isUpper(rest[2])
		if !goesOn || !isUpper(s[0]) || s[length-1] == '.' {
			break
		}
		length += 1 + span(rest[1:], inName)
	}
	return len(strings.TrimRight(s[:length], "."))
}

// isFullName reports whether a name has several words, none of which is common in errors.
func isFullName(name string) bool {
	for word := range strings.SplitSeq(name, " ") {
		if looksLikeCode(word) {
			return false
		}
	}
	return strings.Contains(name, " ")
}

// isOrdinaryForm reports whether a word ends as English nouns and verbs do, and names seldom.
func isOrdinaryForm(word string) bool {
	for _, ending := range [...]string{"tion", "sion", "ment", "ing", "ed", "ity", "ence", "ance", "ble", "ts", "ns", "ds", "ces", "ies", "ses", "ers", "ls"} {
		if strings.HasSuffix(word, ending) && len(word) > len(ending)+2 {
			return true
		}
	}
	return false
}
