// Package secret finds credentials and card numbers in text, by the names that they stand under and by
// their own form. It knows nothing of messages: package mask applies it to them.
//
// Every message of a scan passes through it, so it reads a text once and uses no regular expression.
// A table of three-letter sequences says where a rule may apply, and only there is the rule tried.
package secret

import (
	"slices"
	"strings"
)

// Placeholder stands where a hidden value was.
const Placeholder = "***"

// Kind is what was found. Kinds can be joined with | into a set.
type Kind uint8

// The kinds.
const (
	// Credential is a password, a token or a key, or a card number under a card's name.
	Credential Kind = 1 << iota
	// CardNumber has an issuer's prefix and length, and passes its check digit. So does about one
	// in thirty other numbers of 16 digits, which only the rest of their message can tell apart.
	CardNumber
	// Address is an e-mail address.
	Address
	// ID is no secret, but a number that would pass for a CardNumber if it were not named as an id.
	ID
	// Encoded is no secret by itself, but base64 of a document, which may have some.
	Encoded
	// Structure is the bracket that opens an object or a list under a secret's name, or the start of
	// such a name where it is itself a value. What is secret there is for a reader of the syntax to say.
	Structure
	// Name is the start of a secret's name whose value was not found. A text with no find of any kind
	// has nothing for such a reader either.
	Name
)

// Span is the place of a find.
type Span struct {
	Start, End int
	Kind       Kind
}

// Find returns what s has of these kinds, in order. No two of its spans overlap.
func Find(s string, kinds Kind) []Span {
	f := finder{s: s, kinds: kinds}
	for at := 0; ; {
		var trigger uint8
		if at, trigger = nextTrigger(s, at); trigger == 0 {
			return f.found
		}
		at = max(f.try(at, trigger), at+1)
	}
}

// Hide puts the Placeholder in place of what s has of these kinds.
func Hide(s string, kinds Kind) string {
	found := Find(s, kinds)
	if found == nil {
		return s
	}
	var b strings.Builder
	done := 0
	for _, span := range found {
		b.WriteString(s[done:span.Start])
		b.WriteString(Placeholder)
		done = span.End
	}
	return b.String() + s[done:]
}

type finder struct {
	s     string
	kinds Kind
	found []Span
}

// add records a find, and returns its end. One that reaches back over earlier finds takes them in.
func (f *finder) add(start, end int, kind Kind) int {
	if f.kinds&kind == 0 || start >= end || f.s[start:end] == Placeholder {
		return 0
	}
	for n := len(f.found); n > 0 && f.found[n-1].End > start; n-- {
		start, end = min(start, f.found[n-1].Start), max(end, f.found[n-1].End)
		kind = min(kind, f.found[n-1].Kind)
		f.found = f.found[:n-1]
	}
	f.found = append(f.found, Span{start, end, kind})
	return end
}

// searchPart finds what there is in a part of the text that a rule is about to pass over.
func (f *finder) searchPart(start, end int) {
	if start >= end {
		return
	}
	for _, span := range Find(f.s[start:end], f.kinds) {
		f.add(start+span.Start, start+span.End, span.Kind)
	}
}

// A rule is tried where a text has its stem, in any case. It returns how far the text has been dealt
// with, or 0 if it has found nothing.
type rule struct {
	stem string
	try  func(f *finder, at int) (end int)
}

func allRules() []rule {
	rules := []rule{
		{"000", (*finder).card}, {"://", (*finder).url}, {`:\/`, (*finder).url}, {"\n\ta", (*finder).javaFrame},
		{"bearer", (*finder).bearer}, {"basic ", (*finder).basic}, {"private key", (*finder).privateKey},
		{"identified by", (*finder).sqlPassword}, {"curl ", (*finder).curlUser}, {"your ", (*finder).codeFirst},
	}
	for program, flag := range passwordFlags {
		rules = append(rules, rule{program, func(f *finder, at int) int { return f.afterFlag(at, flag) }})
	}
	for _, t := range tokenForms {
		rules = append(rules, rule{strings.ToLower(t.prefix), t.try})
	}
	for _, opening := range encodedOpenings {
		rules = append(rules, rule{strings.ToLower(opening), func(f *finder, at int) int { return f.encoded(at, opening) }})
	}
	for _, stem := range signInPaths {
		rules = append(rules, rule{stem, func(f *finder, at int) int { return f.linkToken(at, isSignInToken) }})
	}
	for _, stem := range actionPaths {
		rules = append(rules, rule{stem, func(f *finder, at int) int { return f.linkToken(at, isActionToken) }})
	}
	for _, stem := range callStems {
		rules = append(rules, rule{stem, (*finder).call})
	}
	for _, stem := range nameStems {
		rules = append(rules, rule{stem, (*finder).named})
	}
	return rules
}

// A byte's class has five bits. Letters of either case have one each, and all digits share one.
const (
	classBits   = 5
	digitClass  = 27
	colonClass  = 28
	slashClass  = 29
	symbolClass = 30
	breakClass  = 31
	// symbols are the marks of an address, of a password's hash and of a password itself.
	symbols = "@!#$%^&*?"
	// symbolTrigger is that of each sequence that starts with one of the symbols.
	symbolTrigger = 1
)

var classes = func() (of [256]uint8) {
	for c := range byte(26) {
		of['a'+c], of['A'+c] = c+1, c+1
	}
	for class, members := range map[uint8]string{digitClass: "0123456789", colonClass: ":", slashClass: `/\`, symbolClass: symbols, breakClass: "\n\t"} {
		for _, c := range []byte(members) {
			of[c] = class
		}
	}
	return of
}()

func sequence(a, b, c byte) uint {
	return uint(classes[a])<<(2*classBits) | uint(classes[b])<<classBits | uint(classes[c])
}

// triggers has, for each sequence of three classes, its place in rulesOf, or 0.
var (
	triggers [1 << (3 * classBits)]uint8
	rulesOf  [][]rule
)

// The tables cannot be filled where they are declared, since some of the rules search with them.
func init() {
	rulesOf = make([][]rule, symbolTrigger+1)
	for _, r := range allRules() {
		trigger := &triggers[sequence(r.stem[0], r.stem[1], r.stem[2])]
		if *trigger == 0 {
			*trigger = uint8(len(rulesOf))
			rulesOf = append(rulesOf, nil)
		}
		rulesOf[*trigger] = append(rulesOf[*trigger], r)
	}
	for rest := range 1 << (2 * classBits) {
		triggers[symbolClass<<(2*classBits)|rest] = symbolTrigger
	}
}

// nextTrigger is the loop that every byte goes through.
func nextTrigger(s string, from int) (at int, trigger uint8) {
	if from+2 >= len(s) {
		return 0, 0
	}
	window := sequence(0, s[from], s[from+1])
	for i := from + 2; i < len(s); i++ {
		window = window<<classBits | uint(classes[s[i]])
		if trigger := triggers[window%uint(len(triggers))]; trigger != 0 {
			return i - 2, trigger
		}
	}
	return 0, 0
}

func (f *finder) try(at int, trigger uint8) (end int) {
	if trigger == symbolTrigger {
		return f.symbol(at)
	}
	for _, r := range rulesOf[trigger] {
		// The table has matched the first three bytes.
		if hasPrefixFold(f.s[at+3:], r.stem[3:]) {
			if end = r.try(f, at); end > 0 {
				return end
			}
		}
	}
	return 0
}

// javaFrame passes over a frame of a stack trace. Those are most of the bytes that failures have, and
// name only classes and files.
func (f *finder) javaFrame(at int) int {
	if !strings.HasPrefix(f.s[at:], "\n\tat ") {
		return 0
	}
	if length := strings.IndexByte(f.s[at+1:], '\n'); length > 0 && f.s[at+length] == ')' {
		return at + 1 + length
	}
	return 0
}

// hasPrefixFold takes a prefix in lower case.
func hasPrefixFold(s, prefix string) bool {
	if len(s) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if c := s[i]; c != prefix[i] && (!isUpper(c) || c|' ' != prefix[i]) {
			return false
		}
	}
	return true
}

var nameBytes = func() (is [256]bool) {
	for c := range is {
		is[c] = isAlphanumeric(byte(c)) || c == '_' || c == '-'
	}
	return is
}()

func isLower(c byte) bool        { return c-'a' < 26 }
func isUpper(c byte) bool        { return c-'A' < 26 }
func isLetter(c byte) bool       { return isLower(c | ' ') }
func isDigit(c byte) bool        { return c-'0' < 10 }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
func isSpace(c byte) bool        { return c == ' ' || c == '\t' }
func inName(c byte) bool         { return nameBytes[c] }
func inBase64(c byte) bool       { return inName(c) || c == '+' || c == '/' || c == '=' }
func inToken(c byte) bool        { return inBase64(c) || c == '.' || c == '~' || c == '%' || c == '|' }

func among(set string) func(byte) bool {
	return func(c byte) bool { return strings.IndexByte(set, c) >= 0 }
}

func all(s string, is func(byte) bool) bool { return skip(s, 0, is) == len(s) }

func some(s string, is func(byte) bool) bool { return slices.ContainsFunc([]byte(s), is) }

// skip returns the first place from at on whose byte is not so.
func skip(s string, at int, is func(byte) bool) int {
	for at < len(s) && is(s[at]) {
		at++
	}
	return at
}

// reach bounds how far a rule looks around its stem for a name or a short value, so that no text
// takes more than linear time.
const reach = 256

// skipNear is skip within reach.
func skipNear(s string, at int, is func(byte) bool) int {
	return skip(s[:min(len(s), at+reach)], at, is)
}

// skipBack returns where the bytes that are so, and end at at, start. It stays within reach.
func skipBack(s string, at int, is func(byte) bool) int {
	for first := max(at-reach, 0); at > first && is(s[at-1]); {
		at--
	}
	return at
}

// byteAt is 0 outside s.
func byteAt(s string, at int) byte {
	if at < 0 || at >= len(s) {
		return 0
	}
	return s[at]
}

// startsWord allows for an escaped line break or a URL's escape just before the word.
func startsWord(s string, at int) bool {
	return !isAlphanumeric(byteAt(s, at-1)) || byteAt(s, at-2) == '\\' || byteAt(s, at-3) == '%'
}
