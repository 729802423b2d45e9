package secret

import "strings"

// nameStems has a part of each name that LabelOf knows. A test holds the two together.
var nameStems = []string{
	"pass", "pwd", "pw=", "kennwort", "contrasena", "wachtwoord", "senha", "secret", "code", "seedphrase", "cred", "cookie", "sess",
	"key", "token", "auth", "bearer", "jwt", "sig", "cvv", "cvc", "pin", "otp", "psk", "card", "ccn", "cc_", "pan", "securityanswer", "security_answer", "mnemonic", "seed_phrase",
}

// named finds the value that a text gives for a secret's name, one of whose stems is at at.
func (f *finder) named(at int) int {
	s := f.s
	start, end := skipBack(s, at, inName), skipNear(s, at, inName)
	name := s[start:end]
	if strings.EqualFold(name, "key") || strings.EqualFold(name, "code") {
		name = s[skipBack(s, max(start-1, 0), inName):end] // As in "API key" and "one-time code".
	}
	label := LabelOf(name)
	if label == Plain {
		return 0
	}
	if label == Card {
		s = s[:min(len(s), end+reach)] // No long value is one, so none is read.
	}
	a := assignment{finder: f, s: s, label: label, name: name, start: start}
	found := len(f.found)
	if done := a.after(end); len(f.found) > found {
		return done
	}
	if label == Key {
		return 0
	}
	f.add(at, at+1, Name)
	return a.inComplaint(end)
}

// assignment is a secret's name in a text, and the search for its value.
type assignment struct {
	*finder
	// s is as much of the text as the value can be in.
	s     string
	label Label
	name  string
	start int
}

// leaveToReader marks a Structure. Most messages have the name of a Key, and an id under it, so those are spared the walk.
func (a assignment) leaveToReader(at int) {
	if a.label != Key {
		a.add(at, at+1, Structure)
	}
}

// after tells the syntax by what follows the name, which ends at end.
func (a assignment) after(end int) int {
	s := a.s
	at := skipQuote(s, end)
	isQuoted := at > end
	if byteAt(s, at) == ']' { // user[password]=x, and PHP's [password] => x
		at++
	} else if hasPrefixFold(s[at:], "%5d") { // The same in a form's body.
		at += len("%5d")
	}
	next := skip(s, at, isSpace)
	rest := s[next:]
	switch {
	case strings.HasPrefix(rest, ")=("): // PostgreSQL's Key (token)=(x)
		return a.upTo(next+len(")=("), ")")
	case isQuoted && (strings.HasPrefix(rest, ";s:") || strings.HasPrefix(rest, ";i:")): // Serialised PHP
		return a.serialised(next + len(";"))
	case a.isTag():
		return a.element(end)
	case strings.HasPrefix(rest, "-> "): // Scala's map
		return a.value(next+len("-> "), a.label.Hides)
	case strings.HasPrefix(rest, "::"):
		return 0
	case strings.HasPrefix(rest, "="), strings.HasPrefix(rest, "!="), strings.HasPrefix(rest, ":="), strings.HasPrefix(rest, "+="), strings.HasPrefix(rest, "+:="):
		operator := skip(s, next, among("=!:+>"))
		if next == at && isSpace(byteAt(s, operator)) && s[next:operator] == "=" {
			return 0 // It is empty, and what follows is the next field.
		}
		return a.value(skip(s, operator, isSpace), a.label.Hides)
	case strings.HasPrefix(rest, ":") && isQuoted && !isLower(byteAt(s, skip(s, next+1, isSpace))):
		return a.value(skip(s, next+1, among(" \t\r\n")), a.label.Hides)
	case strings.HasPrefix(rest, ":"):
		return a.afterColon(next + 1)
	case isQuoted && strings.HasPrefix(rest, ">"): // <p name="password">x</p>
		return a.element(at)
	case isQuoted:
		return a.pair(next)
	case strings.HasPrefix(rest, ","): // Change(field=password, newValue=x)
		return a.siblings(next)
	case next == end+1:
		return a.inProse(next)
	}
	return 0
}

// skipQuote passes over a quotation mark, however often it has been escaped.
func skipQuote(s string, at int) int {
	if mark := skipNear(s, at, among(`\`)); isQuote(byteAt(s, mark)) {
		return mark + 1
	}
	return at
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// value takes what stands at at, in quotes or not. isSecret judges a value without quotes.
func (a assignment) value(at int, isSecret func(string) bool) int {
	s := a.s
	if among("{[")(byteAt(s, at)) {
		a.leaveToReader(at)
	}
	// A list's first item, Python's bytes, Rust's and Scala's option, and ODBC's braces.
	for _, opening := range []string{"[", "b", "Some("} {
		if after := at + len(opening); strings.HasPrefix(s[at:], opening) && skipQuote(s, after) > after {
			at = after
		}
	}
	if start, end := quoted(s, at); start > at {
		return a.ifHidden(start, end)
	}
	switch c := byteAt(s, at); {
	case c == '{' && byteAt(s, at-1) == '=' && !some(s[at:skipNear(s, at, func(c byte) bool { return c != '}' })], among(`"':`)):
		return a.upTo(at+1, "}")
	case c == '[' && isAlphanumeric(byteAt(s, at+1)) && a.isHeader(): // As Go and Java print a header's values.
		return a.upTo(at+1, "]")
	case c == '`' && byteAt(s, at-1) == '=':
		return a.upTo(at+1, "`\n")
	case c == '{' || c == '[' || c == '(':
		return 0
	case a.label == Card:
		return a.ifHidden(at, skipBack(s, skipNear(s, at, inCardNumber), among(" -")))
	case a.isCookie() && strings.Contains(s[at:skipNear(s, at, inToken)], "="):
		return a.add(at, cookiesEnd(s, at), Credential)
	}
	if word := skipNear(s, at, inName); isScheme(s[at:word]) && byteAt(s, word) == ' ' {
		if sign := skipNear(s, word+1, isLetter); a.isHeader() && byteAt(s, sign) == '=' && (isQuote(byteAt(s, sign+1)) || inName(byteAt(s, sign+1))) {
			return a.upTo(word+1, "\r\n") // Digest, OAuth and AWS list parameters.
		}
		return a.unquoted(word+1, func(v string) bool { return !isBlank(v) && (!all(v, isLower) || a.label.Hides(v)) })
	}
	if a.isInConnectionString() && !some(s[at:skipNear(s, at, func(c byte) bool { return c != ';' })], among("\"'\n")) && strings.Contains(s[at:min(len(s), at+reach)], ";") {
		return a.upTo(at, ";")
	}
	return a.unquoted(at, isSecret)
}

func (a assignment) isPassword() bool {
	word := lastWord(a.name)
	return !a.mayNameAQueue() && (len(word) > len("pass") && hasPrefixFold(word, "pass") || strings.EqualFold(word, "pwd"))
}

func (a assignment) isCookie() bool { return hasPrefixFold(lastWord(a.name), "cookie") }

func (a assignment) isHeader() bool {
	return a.isCookie() || hasPrefixFold(lastWord(a.name), "authori")
}

// isInConnectionString is true after a semicolon, where only the next one ends a value.
func (a assignment) isInConnectionString() bool { return byteAt(a.s, a.start-1) == ';' }

// isScheme knows the words that stand before the credentials in an Authorization header.
func isScheme(word string) bool {
	switch strings.ToLower(word) {
	case "bearer", "basic", "token", "digest", "negotiate", "ntlm", "oauth", "apikey", "api-key", "key", "jwt", "bot", "dpop", "ssws", "hmac",
		"sharedkey", "sharedaccesssignature", "aws", "aws4-hmac-sha256":
		return true
	}
	return false
}

// WithoutScheme returns the credentials of an Authorization header's value, and any other text as it is.
func WithoutScheme(value string) string {
	if scheme, credentials, found := strings.Cut(value, " "); found && isScheme(scheme) {
		return credentials
	}
	return value
}

func cookiesEnd(s string, at int) int {
	for {
		at = skip(s, at, func(c byte) bool { return c > ' ' && !isQuote(c) && c != '\\' })
		if byteAt(s, at-1) != ';' || byteAt(s, at) != ' ' {
			return at
		}
		at++
	}
}

// quoted returns the inside of the string that opens at at, or twice at. One that is never closed
// ends with its line. A quote closes it only if it is escaped no more than the opening one.
func quoted(s string, at int) (start, end int) {
	start = skipQuote(s, at)
	if start == at {
		return at, at
	}
	mark, escapes := s[start-1], start-1-at
	for end = start; end < len(s) && s[end] != '\n'; end++ {
		if s[end] != mark {
			continue
		}
		// Each level of quoting doubles the backslashes before a quote, and adds one.
		if n := end - max(skipBack(s, end, among(`\`)), start); n < escapes || n%(2*escapes+2) == escapes {
			return start, end - min(n, escapes)
		}
	}
	return start, end
}

func (a assignment) ifHidden(start, end int) int {
	if end <= start || !a.label.Hides(a.s[start:end]) {
		return 0
	}
	return a.add(end-len(WithoutScheme(a.s[start:end])), end, Credential)
}

func (a assignment) upTo(start int, stops string) int {
	return a.ifHidden(start, skip(a.s, start, func(c byte) bool { return strings.IndexByte(stops, c) < 0 }))
}

// unquoted takes a value that ends at a space. Punctuation within it is a part of it, as passwords have
// any, unless the next field starts there.
func (f *finder) unquoted(start int, isSecret func(string) bool) int {
	if !isSecret(f.s[start:unquotedEnd(f.s[:min(len(f.s), start+reach)], start)]) {
		return 0
	}
	return f.add(start, unquotedEnd(f.s, start), Credential)
}

func unquotedEnd(s string, start int) int {
	inNextName := func(c byte) bool { return inName(c) || c == '.' || c == ' ' }
	end := start
	for ; end < len(s) && s[end] > ' ' && s[end] != '"' && s[end] != '`'; end++ {
		c := s[end]
		startsField := (c == '&' || c == ';' || c == ',') && among("=:[")(byteAt(s, skipNear(s, end+1, inNextName)))
		if startsField || c == '\\' && among(`nr"\`)(byteAt(s, end+1)) || c == '<' && byteAt(s, end+1) == '/' {
			break
		}
	}
	return max(skipBack(s, end, among(`.,;:')]}>`)), start)
}

// serialised takes s:6:"secret" or i:1234.
func (a assignment) serialised(at int) int {
	digits := skip(a.s, at+len("s:"), isDigit)
	if a.s[at] == 'i' {
		return a.ifHidden(at+len("i:"), digits)
	}
	return a.ifHidden(quoted(a.s, min(digits+len(":"), len(a.s))))
}

func (a assignment) isTag() bool {
	start := a.start
	if byteAt(a.s, start-1) == ':' {
		start = skipBack(a.s, start-1, inName)
	}
	return byteAt(a.s, start-1) == '<'
}

// element takes the text of the XML element whose name ends at end.
func (a assignment) element(end int) int {
	s := a.s
	start := skipNear(s, end, func(c byte) bool { return c != '>' && c != '<' }) + 1
	if byteAt(s, start-1) != '>' {
		return 0
	}
	if inside, isData := strings.CutPrefix(s[start:], "<![CDATA["); isData {
		text, _, _ := strings.Cut(inside, "]]>")
		return a.ifHidden(len(s)-len(inside), len(s)-len(inside)+len(text))
	}
	stop := skip(s, start, func(c byte) bool { return c != '<' })
	if rest := s[stop:]; !strings.HasPrefix(rest, "</") && !strings.HasPrefix(rest, `<\/`) || strings.TrimSpace(s[start:stop]) == "" {
		return 0
	}
	return a.ifHidden(start, stop)
}
