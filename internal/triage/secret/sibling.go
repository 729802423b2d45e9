package secret

import (
	"slices"
	"strings"
)

// An object can stand for a field, with the field's name under one key and its value under another, as
// validation errors, audit events and lists of settings do: {"field": "password", "rejectedValue": "x"}.

var (
	// fieldKeys are the last words of keys whose value is surely the name of a field.
	fieldKeys = []string{"field", "property", "attribute", "column", "param", "parameter", "setting", "header", "variable", "loc"}
	// nameKeys are those of keys that may as well name an event, a product or a page.
	nameKeys = []string{"name", "key", "path", "pointer", "type", "label"}
	// looseValueKeys hold a field's value beside one of fieldKeys, and anything at all elsewhere.
	looseValueKeys = []string{"old", "new", "from", "to", "before", "after", "previous", "current", "input", "actual", "given", "received", "rejected"}
	// amounts are the words before "value" that make it a sum of money, besides the identifiers.
	amounts = []string{"net", "gross", "unit", "item", "cart", "tax", "face", "market", "discount"}
)

func isAmong(words []string, word string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return len(w) == len(word) && strings.EqualFold(w, word) })
}

// splitLast returns the last word of a name, and what stands before that.
func splitLast(name string) (rest, word string) {
	word = lastWord(name)
	return name[:strings.LastIndex(name, word)], word
}

func isValueKey(key string) bool {
	rest, word := splitLast(key)
	return isAmong([]string{"value", "values", "val"}, word) && !isAmong(amounts, lastWord(rest)) && !isIdentifier(rest)
}

// NamesField reports whether a key may hold the name of a field whose value is in a sibling.
func NamesField(key string) bool {
	word := lastWord(key)
	return isAmong(fieldKeys, word) || isAmong(nameKeys, word)
}

// MayHoldValue reports whether a key may hold the value of a field that a sibling names.
func MayHoldValue(key string) bool { return judge(key).mayHoldValue }

// BySibling is the label that the field key: name gives to its sibling under valueKey.
func BySibling(key, name, valueKey string) Label {
	rest, word := splitLast(key)
	isField := isAmong(fieldKeys, word) || isAmong(fieldKeys, lastWord(rest)) && isAmong(nameKeys, word)
	label := Within("", name)
	switch {
	case isField && MayHoldValue(valueKey):
		return label
	case !isAmong(nameKeys, word) || !isValueKey(valueKey):
		return Plain
	case label < Password && !isAmong([]string{"name", "key", "path"}, word):
		return Plain // The value of {"type": "token"} is an amount of a coin.
	}
	return label
}

// pair is for a name in quotes that is itself a value: of an object that stands for a field, of XML's
// attribute, of a form's part, or in a tuple.
func (a assignment) pair(at int) int {
	s := a.s
	if strings.HasPrefix(s[at:], "\r\n\r\n") {
		return a.upTo(at+len("\r\n\r\n"), "\r\n")
	}
	if at < len(s) {
		a.leaveToReader(a.start) // Its value may be in an earlier field too.
	}
	start, end := quoted(s, skip(s, at, among(", \t\r\n")))
	if byteAt(s, at) == ',' && end > start && byteAt(s, skipQuote(s, end)) != ':' && a.looksLikeOne(WithoutScheme(s[start:end])) {
		return a.ifHidden(start, end)
	}
	return a.siblings(at)
}

// siblings goes through the fields that follow the one whose value is the secret's name, which ends at at.
func (a assignment) siblings(at int) (done int) {
	const mostFields = 8
	s := a.s
	keyEnd := skipBack(s, skipBack(s, a.start, inPath), among(" \t\"'\\:=>["))
	key := s[skipBack(s, keyEnd, inName):keyEnd]
	for range mostFields {
		start := skipQuote(s, skipNear(s, at, among(", \t\r\n")))
		end := skipNear(s, start, inName)
		sign := skipNear(s, skipQuote(s, end), isSpace)
		if end == start || !among(":=")(byteAt(s, sign)) {
			break
		}
		sibling := s[start:end]
		at = skipNear(s, sign+1, among("> \t"))
		if !strings.EqualFold(sibling, "value") && BySibling(key, a.name, sibling) < Key {
			at = valueEnd(s, at)
			continue
		}
		if byteAt(s, at) == '{' { // OpenTelemetry's {"stringValue": "x"}
			at = skip(s, min(skipNear(s, at, func(c byte) bool { return c != ':' })+1, len(s)), isSpace)
		}
		a.searchPart(max(done, a.start+len(a.name)), start)
		done = max(done, a.value(at, a.label.Hides), start)
		at = max(valueEnd(s, at), skipQuote(s, done))
	}
	return done
}

// valueEnd returns the place after a short value, in quotes or not.
func valueEnd(s string, at int) int {
	s = s[:min(len(s), at+reach)]
	if start, end := quoted(s, at); start > at {
		return skipQuote(s, end)
	}
	return skip(s, at, func(c byte) bool { return !among(",})\n")(c) })
}
