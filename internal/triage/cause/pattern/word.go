package pattern

import (
	"bytes"
	"strings"
)

// word writes a word, a number or a code.
func (m *masker) word(c *cursor) int {
	rest := c.rest()
	word := rest[:span(rest, inWord)]
	if length := m.code(c, word); length > 0 {
		return length
	}
	after, r := rest[len(word):], roleOf(word)
	if length := m.bareValue(c, word, r); length > 0 {
		m.variable()
		m.remember(value)
		return length
	}
	switch {
	case isLiteralPrefix(word) && startsWithAny(after, `'"`):
		return len(word) // The prefix of a string literal goes with it.
	case r.is(unit) && m.recent[0].is(value) && m.afterVariable():
		m.variable()
		return len(word)
	case m.varies(c, word, r):
		m.variable()
		m.remember(value)
		return len(word)
	}
	isSingular := r.is(counted) && isLower(word[0]) && m.afterVariable() && !strings.HasPrefix(after, "(s)") && !startsWithAny(after, "=")
	m.keep(word)
	if isSingular || word == "error" && m.endsWith(Placeholder+" validation error") {
		m.keep("s")
	}
	if isUpper(word[0]) {
		r |= capitalised
	}
	m.rememberWord(word, r)
	return len(word)
}

func (m *masker) rememberWord(word string, r role) {
	switch {
	case r.is(filler):
	case strings.EqualFold(word, "name") && (m.recent[0].is(naming) || m.recent[0].is(value) && m.recent[1].is(schemaNaming)):
		m.remember(naming) // In `column name "x"` and `column 4, name "x"` the column decides.
	case word == "id" && m.endsWith("type id"):
		// The id of a type is its name.
	case m.recent[0].is(introducing) && strings.EqualFold(word, "key"):
		m.remember(0) // "The given key 'x'" is as likely to be data as a name.
	case word == "key" && m.endsWith("entry "+Placeholder+" for key"):
		m.remember(naming | schemaNaming) // MySQL's word for an index.
	case word == "Key" && m.endsWith("added. Key"):
		m.remember(introducing | literal | capitalised) // .NET's dictionary names the key that it has already.
	case m.recent[0].is(literal|naming) && word == "for":
		m.remember(naming | preposition) // no value for "total", no handler for "refund"
	case m.recent[0].is(ownsCode) && strings.EqualFold(word, "code"):
		m.remember(introducing | literal)
	case word == "found" && m.endsWith("not found"):
		m.recent = [3]role{m.recent[1] | sought} // In "user not found: x" the user decides.
	default:
		m.remember(r)
	}
}

// varies reports whether a word is an id, a number or a part of a date.
func (m *masker) varies(c *cursor, word string, r role) bool {
	after := c.rest()[len(word):]
	switch {
	case r.is(calendar):
		return isUpper(word[0]) && (m.afterVariable() || startsWithAny(strings.TrimLeft(after, " ,"), "0123456789") || isDateAhead(after))
	case r.is(term | telling):
		return false
	case c.previous() == ':' && bytes.HasSuffix(bytes.TrimRight(m.out, ":"), []byte(Placeholder)) && consistsOf(word, isHexDigit):
		return true // A group of an IPv6 or a MAC address.
	case !hasDigit(word):
		return looksRandom(word)
	case isNumberedName(word):
		return false
	}
	if m.recent[0].is(schemaNaming) && isLetter(word[0]) && !consistsOf(word, isHexOrDash) {
		return false
	}
	last := word[strings.LastIndexByte(word, '-')+1:]
	if !isLetter(word[0]) || !isNumberedWord(last) || hasDigit(word[:len(word)-len(last)]) {
		return true
	}
	isField := roleOf(last[:span(last, isLetter)]).is(numbered) || c.previous() == '.' && c.at > 1 && isLetter(c.text[c.at-2])
	return !isField && !m.recent[0].is(naming) && !hasAnyPrefix(after, aboutAName)
}

func isLiteralPrefix(word string) bool { return word == "b" || word == "u" || word == "N" }

func hasDigit(s string) bool { return span(s, func(b byte) bool { return !isDigit(b) }) < len(s) }

func isHexOrDash(b byte) bool { return isHexDigit(b) || b == '-' }

// isDateAhead is for a weekday, which a month can follow: Fri Dec 25.
func isDateAhead(after string) bool {
	after = strings.TrimLeft(after, " ,")
	return roleOf(after[:span(after, inWord)]).is(calendar)
}

// isNumberedWord reports whether a word is letters and then a digit or two, as address2 and user42 are.
func isNumberedWord(word string) bool {
	letters := span(word, isLetter)
	return letters >= 2 && len(word)-letters <= 2 && consistsOf(word[letters:], isDigit) && !consistsOf(word, isHexDigit)
}

// isNumberedName reports whether a word is an identifier that merely has a digit in it, such as
// address_line1, OrderPlacedV2 or orders_v2_pkey. It is made of several readable parts, and its
// digits are few and attached to one of them. A number that stands alone, as in worker_3, is a value.
func isNumberedName(word string) bool {
	parts, readable, scraps, numbers := 0, 0, 0, 0
	for rest := word; rest != ""; parts++ {
		capitals := span(rest, isUpper)
		letters := capitals + span(rest[capitals:], isLower)
		digits := span(rest[letters:], isDigit)
		part := rest[:letters+digits]
		switch {
		case roleOf(part).is(term):
		case letters == 0 || digits > 2, capitals > 1 && letters > capitals && digits > 0:
			return false
		case letters == 1 && digits > 0 && rest[0]|0x20 != 'v', letters > 2 && !strings.ContainsAny(part, "aeiouyAEIOUY"):
			return false
		case letters >= 4 || letters == 3 && !consistsOf(part, isHexDigit):
			readable++
		default:
			scraps++
		}
		numbers += min(digits, 1)
		rest = strings.TrimPrefix(rest[len(part):], "_")
	}
	return parts >= 2 && readable > 0 && scraps <= 2 && numbers <= 2 && len(word) > 3*parts && !hasRandomCase(word)
}

// looksRandom spots an id that lacks digits by chance: ORD-KQZWXA, cus_NffrFeUfNV, deadbeef.
func looksRandom(word string) bool {
	const shortest = 6
	if len(word) < shortest {
		return false
	}
	cut := max(strings.LastIndexByte(word, '-'), strings.LastIndexByte(word, '_'))
	tail := word[cut+1:]
	switch {
	case len(tail) < shortest:
		return false
	case consistsOf(tail, isHexDigit):
		return true
	case cut > 0 && word[cut] == '-' && consistsOf(word[:cut], isUpper) && consistsOf(tail, isUpper):
		return cut <= 4
	}
	return len(tail) >= 10 && hasRandomCase(tail)
}

// hasRandomCase reports whether capitals and small letters alternate faster than in camel case.
func hasRandomCase(word string) bool {
	humps, small := 0, 0
	for i := range len(word) {
		if isLower(word[i]) {
			small++
		} else if isUpper(word[i]) && i > 0 && !isUpper(word[i-1]) && word[i-1] != '_' {
			humps++
		}
	}
	return humps >= 2 && 2*small < 5*(humps+1)
}
