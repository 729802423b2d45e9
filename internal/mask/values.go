package mask

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/jsontext"
)

const (
	// A value of distinctive bytes or more is hidden wherever it stands. A shorter one is hidden only
	// as a whole word, so that "Ann" leaves "Annotation" alone.
	distinctive = 8
	// A longer value than piece is kept in pieces. That bounds the search, and finds most of a value
	// that an error quotes only in part.
	piece = 64
	// A word of a value that is this long, such as the token after "Bearer", counts by itself.
	longWord = 16
)

// values are what the masks hid in one message, kept to find them where they recur.
type values struct {
	// folded has each in lower case, and lengths each length among them.
	folded  map[string]struct{}
	lengths []int
	// starts has a bit for the first two bytes of each. It rules out most places in a text at once.
	starts [64]uint64
}

// add keeps a value in each way that an error is likely to spell it.
func (v *values) add(value string) {
	value = strings.TrimSpace(value)
	if utf8.RuneCountInString(value) < 2 || value == Placeholder {
		return
	}
	v.addSpelling(value)
	if !strings.ContainsFunc(value, func(r rune) bool { return r >= utf8.RuneSelf || !isWordPart(r) }) {
		return
	}
	quoted := jsontext.AppendString(nil, value)
	inJSON := string(quoted[1 : len(quoted)-1])
	for _, spelling := range []string{
		inJSON, escapeUnicode(inJSON), strings.ReplaceAll(inJSON, "/", `\/`), url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
	} {
		v.addSpelling(spelling)
	}
	for word := range strings.FieldsSeq(value) {
		if len(word) >= longWord {
			v.addSpelling(word)
		}
	}
}

func escapeUnicode(s string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		if unit < utf8.RuneSelf {
			b = append(b, byte(unit))
		} else {
			b = fmt.Appendf(b, `\u%04x`, unit)
		}
	}
	return string(b)
}

func (v *values) addSpelling(s string) {
	if v.folded == nil {
		v.folded = map[string]struct{}{}
	}
	s = fold(s)
	length := min(len(s), piece)
	for start := 0; start < len(s); start += length {
		part := s[min(start, len(s)-length):][:length]
		v.folded[part] = struct{}{}
		word, bit := startBit(part)
		v.starts[word] |= bit
	}
	if !slices.Contains(v.lengths, length) {
		v.lengths = append(v.lengths, length)
	}
}

func startBit(s string) (word int, bit uint64) { return int(s[0] % 64), 1 << (s[1] % 64) }

// fold is lower case with every byte in its place, so that a match in it is a match in s.
func fold(s string) string {
	b := []byte(s)
	for i, r := range s {
		if lower := unicode.ToLower(r); lower != r && utf8.RuneLen(lower) == utf8.RuneLen(r) {
			utf8.EncodeRune(b[i:], lower)
		}
	}
	return string(b)
}

// hide puts the Placeholder in place of each value in s.
func (v *values) hide(s string) string {
	if len(v.folded) == 0 {
		return s
	}
	folded, isProse := fold(s), strings.Contains(s, " ")
	var out strings.Builder
	done := 0
	for i := 0; i+1 < len(s); i++ {
		if word, bit := startBit(folded[i:]); v.starts[word]&bit == 0 {
			continue
		}
		end := v.longestAt(folded, i, isProse)
		if end <= done {
			continue
		}
		// Values that overlap or touch, as the pieces of a long one do, get one placeholder.
		if i > done || done == 0 {
			out.WriteString(s[done:i])
			out.WriteString(Placeholder)
		}
		done = end
	}
	if done == 0 {
		return s
	}
	return out.String() + s[done:]
}

// longestAt returns the end of the longest value that starts at i, or 0.
func (v *values) longestAt(folded string, i int, isProse bool) (end int) {
	for _, length := range v.lengths {
		if i+length <= end || i+length > len(folded) {
			continue
		}
		found := folded[i : i+length]
		if _, ok := v.folded[found]; !ok {
			continue
		}
		if length >= distinctive || isWholeWord(folded, i, i+length) && (isProse || !mayBeChance(found)) {
			end = i + length
		}
	}
	return end
}

// mayBeChance is true of a value so short that another field or header may have it for its own reasons,
// as a count of 42 may beside an age of 42. Such a value is hidden only in a sentence.
func mayBeChance(value string) bool {
	return len(value) < 3 || len(value) < 4 && !strings.ContainsFunc(value, unicode.IsLetter)
}

func isWholeWord(s string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(s[:start])
	after, _ := utf8.DecodeRuneInString(s[end:])
	return !isWordPart(before) && !isWordPart(after)
}

// isWordPart is false of the scripts that are written without spaces, where any place may end a word.
func isWordPart(r rune) bool {
	const firstSuchScript = 0x0e00
	return r < firstSuchScript && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// assigned is what follows a field's name where a text gives its value: as JSON does, even in a
// string of JSON, as Python, Ruby and PHP print a map, as name=value, or as XML.
var assigned = regexp.MustCompile(`^(?:(?:\\*["']\s*:|\\*["']?\s*=>?)\s*(?:\\*"((?:[^"\\]|\\[^"\\])*)|'([^']*)|([^\s,;&"'(){}\[\]]+))|>([^<]+)</)`)

// addNamed keeps what a text gives as the value of a field with one of these names. An error that
// quotes a message can have values that the message no longer has, or that no path reaches.
func (v *values) addNamed(s string, names []string) {
	if len(names) == 0 {
		return
	}
	folded := fold(s)
	for _, name := range names {
		for end := 0; ; {
			i := strings.Index(folded[end:], name)
			if i < 0 {
				break
			}
			start := end + i
			end = start + len(name)
			if !isWholeWord(folded, start, end) {
				continue
			}
			if found := assigned.FindStringSubmatch(s[end:min(len(s), end+1024)]); found != nil {
				v.addUnlessKeyword(strings.Join(found[1:], ""))
			}
		}
	}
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

func (v *values) addUnlessKeyword(value string) {
	if !slices.Contains([]string{"null", "nil", "none", "true", "false"}, strings.ToLower(value)) {
		v.add(value)
	}
}
