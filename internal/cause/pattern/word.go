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
	m.keep(word)
	if r.is(counted) && isLower(word[0]) && m.recent[0].is(value) && c.previous() == ' ' && !strings.HasPrefix(after, "(s)") {
		m.keep("s")
	}
	m.rememberWord(word, r)
	return len(word)
}

func (m *masker) rememberWord(word string, r role) {
	switch {
	case r.is(filler):
	case strings.EqualFold(word, "name") && (m.recent[0].is(naming) || m.recent[0].is(value) && m.recent[1].is(schemaNaming)):
		m.remember(naming) // In `column name "x"` and `column 4, name "x"` the column decides.
	case m.recent[0].is(introducing) && strings.EqualFold(word, "key"):
		m.remember(0) // "The given key 'x'" is as likely to be data as a name.
	case word == "key" && bytes.HasSuffix(m.out, []byte("entry "+Placeholder+" for key")):
		m.remember(naming | schemaNaming) // MySQL's word for an index.
	case word == "Key" && bytes.HasSuffix(m.out, []byte("added. Key")):
		m.remember(introducing | literal) // .NET's dictionary names the key that it has already.
	case m.recent[0].is(literal|naming) && word == "for":
		m.remember(naming | preposition) // no value for "total", no handler for "refund"
	case m.recent[0].is(ownsCode) && strings.EqualFold(word, "code"):
		m.remember(introducing | literal)
	case word == "found" && bytes.HasSuffix(m.out, []byte("not found")):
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
	parts, readable, scraps := 0, 0, 0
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
		rest = strings.TrimPrefix(rest[len(part):], "_")
	}
	return parts >= 2 && readable > 0 && scraps <= 2 && len(word) > 3*parts && !hasRandomCase(word)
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

// bareValue measures a value that has no digits or quotes to give it away. Only the words around
// it do, and only in a few set phrases. It returns 0 elsewhere.
func (m *masker) bareValue(c *cursor, word string, r role) (length int) {
	rest, last := c.rest(), m.recent[0]
	switch {
	case c.previous() == '=' && last.is(introducing) && !last.is(naming|telling):
		return span(rest, func(b byte) bool { return !isSpace(b) && strings.IndexByte(`,;:()]}&"'`, b) < 0 }) // user=alice
	case c.previous() == '.' && bytes.Contains(m.out, []byte("No enum constant ")) && !strings.ContainsAny(rest, ". "):
		return len(rest)
	case c.previous() == ':' && last.is(introducing) && r == 0 && c.at > 1 && isLetter(c.text[c.at-2]):
		return len(word) // A key in a cache: user:alice
	case len(word) == 1 && c.at > 1 && c.text[c.at-2:c.at] == " (" && strings.HasPrefix(rest[1:], ")") && last.is(value):
		return 1 // at position 0 (a)
	case c.previous() != ' ':
		return 0
	case len(word) == 1 && last.is(introducing) && m.recent[1].is(complaining):
		return 1 // Unexpected token u in JSON
	case !last.is(introducing|typeName), r&^(unit|calendar) != 0, isOrdinaryForm(word):
		return 0
	}
	length = nameLength(rest)
	after := rest[length:]
	ends := after == "" || startsWithAny(after, ",;)=\n\r") || after == "." || strings.HasPrefix(after, ". ")
	var isValue bool
	switch {
	case c.afterColon():
		converting := last.is(typeName) && bytes.Contains(m.out, []byte("convert"))
		notFound := last.is(sought) && last.is(introducing)
		isValue = ends && (last.is(literal) || last.is(party) && m.recent[1].is(complaining|preposition) || converting || notFound)
	case last.is(sought):
	case last.is(party):
		isValue = hasAnyPrefix(after, aboutAParty) || ends && m.recent[1].is(complaining|preposition)
	case last.is(literal):
		isValue = m.recent[1].is(complaining) && ends || m.recent[1].is(preposition) && (ends || hasAnyPrefix(after, aboutAParty))
	}
	if !isValue {
		return 0
	}
	return length
}

// nameLength measures a name such as alice, j.doe, Europe/Oslo or Alice Smith.
func nameLength(s string) int {
	inName := func(b byte) bool { return inWord(b) || b == '.' || b == '/' || b >= 0x80 }
	length := span(s, inName)
	if rest := s[length:]; isUpper(s[0]) && s[length-1] != '.' && len(rest) > 2 && rest[0] == ' ' && isUpper(rest[1]) && !isUpper(rest[2]) {
		length += 1 + span(rest[1:], inName)
	}
	return len(strings.TrimRight(s[:length], "."))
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
