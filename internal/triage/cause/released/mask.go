package released

import (
	"net/http"
	"strconv"
	"strings"
)

// There is one placeholder for everything, since a hex id can by chance look like a number.
const placeholder = "<*>"

// mask replaces the parts of an error that vary from message to message, and keeps status codes.
func mask(text string) string {
	text = blankEmails(text[:min(len(text), 16*maxText)])
	out := make([]byte, 0, 128)
	// before holds the two words before this one, nearest first.
	var before [2]string
	masking := false
	for text != "" && len(out) < maxText {
		gap, word, rest := nextWord(text)
		varies := isVariable(word) && !isCode(word, before, rest) ||
			masking && strings.HasPrefix(gap, ":") && !strings.Contains(gap, " ") && isHex(word) // in an IPv6 address
		switch {
		case !varies:
			out = append(append(out, gap...), word...)
		case !masking || strings.Trim(gap, " .,:/") != "":
			// Neighbours merge, so that a date, an address or a list is one placeholder.
			out = append(append(out, gap...), placeholder...)
		}
		if text, masking = rest, varies; word != "with" && word != "of" && word != "is" && word != "was" {
			before = [2]string{word, before[0]}
		}
	}
	return strings.ToValidUTF8(string(out[:min(len(out), maxText)]), "")
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }
func isUpper(b byte) bool { return b >= 'A' && b <= 'Z' }
func inWord(b byte) bool {
	return b >= 'a' && b <= 'z' || isUpper(b) || isDigit(b) || b == '-' || b == '_' || b == '+'
}

func isHex(s string) bool {
	for i := range len(s) {
		if b := s[i]; !isDigit(b) && (b|0x20 < 'a' || b|0x20 > 'f') {
			return false
		}
	}
	return s != ""
}

func nextWord(text string) (gap, word, rest string) {
	start := 0
	for start < len(text) && !inWord(text[start]) {
		start++
	}
	end := start
	for end < len(text) && inWord(text[end]) {
		end++
	}
	return text[:start], text[start:end], text[end:]
}

// blankEmails turns each e-mail address into a digit, which is then masked like any other.
func blankEmails(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	inAddress := func(r rune) bool { return r >= 0x80 || inWord(byte(r)) || r == '.' || r == '%' }
	var out strings.Builder
	for {
		head, tail, found := strings.Cut(text, "@")
		if !found {
			return out.String() + text
		}
		kept, rest := strings.TrimRightFunc(head, inAddress), strings.TrimLeftFunc(tail, inAddress)
		domain := strings.TrimRight(tail[:len(tail)-len(rest)], ".")
		if kept != head && strings.Contains(domain, ".") {
			out.WriteString(kept + "0")
			text = tail[len(domain):]
		} else {
			out.WriteString(head + "@")
			text = tail
		}
	}
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	calendar = wordSet("Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec AM PM")
	// terms have digits in them and yet name one thing.
	terms = wordSet("s3 ec2 x509 utf8 utf-8 utf-16 base64 sha1 sha256 md5 oauth2 ipv4 ipv6 int16 int32 int64 uint32 uint64 " +
		"float32 float64 psycopg2 urllib3 boto3 sqlite3 e11000 4xx 5xx")
	// Any short code counts after one of codeWords, and an HTTP error status after one of statusWords.
	codeWords   = wordSet("errno sqlstate statuscode status_code errorcode error_code")
	codeKinds   = wordSet("status error exit response reply")
	statusWords = wordSet("http https status code error returned responded response answered replied got received failed")
)

func isVariable(word string) bool {
	digits, capitals := 0, 0
	for i := range len(word) {
		if isDigit(word[i]) {
			digits++
		} else if isUpper(word[i]) {
			capitals++
		}
	}
	if strings.HasSuffix(word, "Exception") || strings.HasSuffix(word, "Error") {
		return false
	}
	if digits > 0 {
		return !strings.HasPrefix(word, "ORA-") && (digits == len(word) || len(word) > 8 || !terms[strings.ToLower(word)])
	}
	// A random id can lack digits by chance: ORD-KQZWXA, cus_NffrFeUfNV, deadbeef.
	cut := strings.LastIndexAny(word, "-_")
	tail := word[cut+1:]
	switch {
	case len(tail) < 6:
		return len(word) <= 3 && capitals > 0 && calendar[word]
	case isHex(tail):
		return true
	case cut > 0 && word[cut] == '-' && capitals == len(word)-1:
		return true
	case cut > 0 && !isUpper(word[0]):
		return capitals >= 2 && len(tail) >= 10
	}
	return cut < 0 && len(word) >= 16 && 3*capitals >= len(word) && capitals < len(word)
}

// isCode reports whether a number says which error this is, as in "HTTP 503" or "errno 111".
func isCode(word string, before [2]string, rest string) bool {
	if len(word) > 5 || !isDigit(word[len(word)-1]) {
		return false
	}
	previous := strings.ToLower(before[0])
	if codeWords[previous] || previous == "code" && codeKinds[strings.ToLower(before[1])] {
		return true
	}
	status, _ := strconv.Atoi(word)
	if status < 300 || status > 599 {
		return false
	}
	if previous == "http" || previous == "status" || previous == "1" && before[1] == "1" { // HTTP/1.1
		return true
	}
	phrase := http.StatusText(status)
	rest = strings.TrimLeft(rest, " :()[]-")
	return phrase != "" && (statusWords[previous] && !strings.HasPrefix(rest, "bytes") && !strings.HasPrefix(rest, "ms") ||
		strings.HasPrefix(rest, phrase) || strings.HasPrefix(rest, "Client Error") || strings.HasPrefix(rest, "Server Error"))
}
