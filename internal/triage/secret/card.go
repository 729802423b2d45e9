package secret

import "strings"

const fewestCardDigits, mostCardDigits = 13, 19

// issuers has the ranges of the first four digits that the card networks use, with the lengths of
// their numbers. No time since 1970 in milliseconds or less starts so, until the year 2040.
var issuers = []struct{ first, last, shortest, longest int }{
	{4000, 4999, 16, 16}, {4000, 4999, 13, 13}, {4000, 4999, 19, 19}, // Visa
	{5100, 5599, 16, 16}, {2221, 2720, 16, 16}, // Mastercard
	{3400, 3499, 15, 15}, {3700, 3799, 15, 15}, // American Express
	{6011, 6011, 16, 19}, {6440, 6599, 16, 19}, // Discover, RuPay
	{3000, 3059, 14, 16}, {3600, 3699, 14, 16}, {3800, 3999, 14, 16}, // Diners Club
	{3528, 3589, 16, 19},                                             // JCB
	{6200, 6299, 16, 19},                                             // UnionPay
	{2200, 2204, 16, 16},                                             // Mir
	{5018, 5020, 16, 19}, {6304, 6304, 16, 19}, {6759, 6763, 16, 19}, // Maestro
}

// card looks at the number that starts at at. It may be in groups, with a space or a dash between them.
func (f *finder) card(at int) int {
	s := f.s
	first := skip(s, at, isDigit)
	// A number that goes on from a word, a fraction or a UUID is a part of that.
	before := byteAt(s, at-1)
	if s[at] < '2' || s[at] > '6' || !startsWord(s, at) || (before == '.' || before == '-') && isDigit(byteAt(s, at-2)) {
		return first
	}
	if f.kinds&(CardNumber|ID) == 0 || first-at != 4 && first-at < fewestCardDigits {
		return first
	}
	var room [mostCardDigits]byte
	digits, separator := room[:0], byteAt(s, first)
	for start, end := at, first; end-start >= 3 && len(digits)+end-start <= mostCardDigits; start, end = end+1, skip(s, end+1, isDigit) {
		digits = append(digits, s[start:end]...)
		after := byteAt(s, end)
		goesOn := isLetter(after) || (after == '.' || after == '-') && isDigit(byteAt(s, end+1))
		if !goesOn && isCardNumber(digits) {
			if isPrinted := separator == ' ' && end > first; !isPrinted && (namedAsID(s, at) || isPrimaryKey(s[end:])) {
				return max(f.add(at, end, ID), end)
			}
			return max(f.add(at, end, CardNumber), end)
		}
		if after != separator || separator != ' ' && separator != '-' {
			break
		}
	}
	return first
}

func isCardNumber(digits []byte) bool {
	if len(digits) < fewestCardDigits {
		return false
	}
	sum, prefix := 0, 0
	for i, c := range digits {
		n := int(c - '0')
		if i < 4 {
			prefix = 10*prefix + n
		}
		if (len(digits)-i)%2 == 0 {
			n = 2*n%10 + n/5
		}
		sum += n
	}
	for _, r := range issuers {
		if prefix >= r.first && prefix <= r.last && len(digits) >= r.shortest && len(digits) <= r.longest {
			return sum%10 == 0
		}
	}
	return false
}

// namedAsID looks at the two words before a number, as in "order 4…", ORD-4…, /orders/4… and "order": {"number": 4….
func namedAsID(s string, at int) bool {
	between := among(" \t\"'\\:=#/()[{>-_")
	end := skipBack(s, at, between)
	start := skipBack(s, end, inName)
	parentEnd := skipBack(s, start, func(c byte) bool { return between(c) || c == '.' })
	parent, name := s[skipBack(s, parentEnd, inName):parentEnd], s[start:end]
	if LabelOf(name) == Card || LabelOf(parent) == Card && (strings.EqualFold(name, "id") || !strings.EqualFold(lastWord(name), "id")) {
		return false
	}
	isPrefix := end == at-1 && (s[end] == '-' || s[end] == '_') && start < end
	return isPrefix || Within(parent, name).MayNameAnID()
}

// isPrimaryKey looks at what follows a number, for MySQL's "Duplicate entry '4…' for key 'orders.PRIMARY'".
func isPrimaryKey(after string) bool {
	key, found := strings.CutPrefix(after[skipQuote(after, 0):], " for key ")
	start := skipQuote(key, 0)
	key = key[start:skipNear(key, start, inPath)]
	return found && strings.HasSuffix(key, "PRIMARY") && !strings.Contains(key, "card")
}

func inCardNumber(c byte) bool { return isDigit(c) || c == ' ' || c == '-' }
