package mask

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/triage/secret"
)

const (
	// A value of distinctive bytes or more is hidden wherever it stands. A shorter one is hidden only
	// as a whole word, so that "Ann" leaves "Annotation" alone.
	distinctive = 8
	// A word of a value that is this long, such as the token after "Bearer", counts by itself.
	longWord = 16
	// A value of more words than this is a sentence, and no person's or street's name.
	mostNameWords = 4
)

// values are what the masks hid in one message, kept to find them where they recur. All are folded.
type values struct {
	// exact has them as they are, and loose the distinctive ones bare.
	exact, loose dictionary
	// properNouns are the words of a value such as "Ann Lee".
	properNouns dictionary
	// heads has the entries of loose by how they begin, to find one that has been cut short.
	heads map[string][]string

	// unpacked counts the bytes that compressed fields have been unpacked to.
	unpacked int

	// keepShape replaces each masked value by one of its own type, field by field, so that a consumer
	// can still read the message. Otherwise the Placeholder stands for the whole of it.
	keepShape bool
	// kinds are those that the built-in masks hide, and builtIn is what they have learnt of the message.
	kinds secret.Kind
	builtIn
}

func (v *values) isEmpty() bool { return v.exact.isEmpty() }

// add keeps a value, and those parts of it that would give a person away by themselves.
func (v *values) add(value string) {
	value = strings.TrimSpace(value)
	if utf8.RuneCountInString(value) < 2 || value == Placeholder {
		return
	}
	v.addSpelling(value)
	if plain, origins := unescape(value); origins != nil {
		v.addSpelling(strings.TrimSpace(plain))
	}
	if len(value) >= distinctive && len(value) <= piece {
		v.exact.add(fold(base64.RawStdEncoding.EncodeToString([]byte(value))))
	}
	// A mailbox that is a plain word, as in billing@example.com, would hide that word in every error.
	if mailbox, _, isAddress := strings.Cut(value, "@"); isAddress && strings.ContainsAny(mailbox, "._0123456789") {
		v.exact.add(fold(mailbox))
	}
	words := strings.Fields(value)
	for _, word := range words {
		word = strings.TrimRight(word, ",.")
		switch {
		case len(words) == 1, word == words[0] && secret.WithoutScheme(value) != value:
		case len(word) >= longWord:
			v.addSpelling(word)
		case len(words) <= mostNameWords && len(word) >= 3 && isCapitalised(word):
			v.properNouns.add(fold(word))
		}
	}
}

func (v *values) addUnlessKeyword(value string) {
	if !slices.Contains([]string{"null", "nil", "none", "true", "false"}, strings.ToLower(value)) {
		v.add(value)
	}
}

func (v *values) addSpelling(s string) {
	s = fold(s)
	v.exact.add(s)
	s = bare(s)
	if len(s) < distinctive || v.loose.has(s) {
		return
	}
	v.loose.add(s)
	if v.heads == nil {
		v.heads = map[string][]string{}
	}
	v.heads[s[:distinctive]] = append(v.heads[s[:distinctive]], s)
}

func isCapitalised(s string) bool {
	first, _ := utf8.DecodeRuneInString(s)
	return unicode.IsUpper(first)
}

// hide puts the Placeholder in place of each value in s. Values that overlap or touch get one.
func (v *values) hide(s string) string {
	var hidden []bool
	mark := func(start, end int) {
		if hidden == nil {
			hidden = make([]bool, len(s))
		}
		for i := start; i < end; i++ {
			hidden[i] = true
		}
	}
	v.findForms(s, mark)
	v.recallFor(s)
	// Both are searched, since what looks like an escape may be none, as in LIKE '%ada@example.com'.
	v.find(s, mark)
	if !v.isEmpty() || v.kinds != 0 && hasEscapedSyntax(s) {
		if plain, origins := unescape(s); origins != nil {
			markPlain := func(start, end int) { mark(int(origins[start]), int(origins[end])) }
			v.findForms(plain, markPlain)
			v.find(plain, markPlain)
		}
	}
	if hidden == nil {
		return s
	}
	var out strings.Builder
	for i, inValue := 0, false; i < len(s); {
		_, size := utf8.DecodeRuneInString(s[i:])
		wasInValue := inValue
		inValue = slices.Contains(hidden[i:i+size], true)
		switch {
		case !inValue:
			out.WriteString(s[i : i+size])
		case !wasInValue:
			out.WriteString(Placeholder)
		}
		i += size
	}
	return out.String()
}

// find calls found with the place of each value in s.
func (v *values) find(s string, found func(start, end int)) {
	if v.isEmpty() {
		return
	}
	folded, isProse := fold(s), strings.Contains(s, " ")
	for start, end := range v.exact.in(folded) {
		if end-start >= distinctive || isWholeWord(folded, start, end) && (isProse || !mayBeChance(folded[start:end])) {
			found(start, end)
		}
	}
	for start, end := range v.properNouns.in(folded) {
		// After a dot it is a part of a class's name, such as java.lang.Long.
		if isProse && isWholeWord(folded, start, end) && isCapitalised(s[start:]) && !strings.HasSuffix(s[:start], ".") {
			found(start, end)
		}
	}
	if v.loose.isEmpty() || len(s) < distinctive {
		return
	}
	var origins []int32
	for start, end := range v.loose.in(bare(folded)) {
		if origins == nil {
			origins = bareOrigins(folded)
		}
		found(int(origins[start]), int(origins[end-1])+1)
	}
	v.findCutShort(folded, found)
}

// cutMarks follow the start of a text that was too long to quote.
var cutMarks = []string{"...", "…", "[truncated"}

// findCutShort finds the start of a value before one of the cutMarks.
func (v *values) findCutShort(folded string, found func(start, end int)) {
	for _, mark := range cutMarks {
		offset := 0
		for before := range strings.SplitSeq(folded, mark) {
			cut := offset + len(before)
			if cut == len(folded) {
				break
			}
			from := max(offset, cut-2*piece)
			letters, origins := bare(folded[from:cut]), bareOrigins(folded[from:cut])
			for i := 0; i+distinctive <= len(letters); i++ {
				beginsSo := func(value string) bool { return strings.HasPrefix(value, letters[i:]) }
				if slices.ContainsFunc(v.heads[letters[i:i+distinctive]], beginsSo) {
					found(from+int(origins[i]), from+int(origins[len(origins)-1])+1)
				}
			}
			offset = cut + len(mark)
		}
	}
}

// mayBeChance is true of a value so short that another field or header may have it for its own reasons,
// as a count of 42 may beside an age of 42. Such a value is hidden only in a sentence.
func mayBeChance(value string) bool {
	return len(value) < 3 || len(value) < 4 && !strings.ContainsFunc(value, unicode.IsLetter)
}

var wordOrName = regexp.MustCompile(`([\pL\pN][\pL\pN@._+-]+[\pL\pN])("\s*:)?`)

// addWords keeps every word of a body in which the masked fields cannot be found, since any might be
// one. The names of JSON fields are left out.
func (v *values) addWords(body []byte) {
	const most = 256 << 10
	for _, found := range wordOrName.FindAllSubmatch(body[:min(len(body), most)], -1) {
		if len(found[2]) == 0 {
			v.addUnlessKeyword(string(found[1]))
		}
	}
}
