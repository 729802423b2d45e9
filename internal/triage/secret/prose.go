package secret

import "strings"

// afterColon is for a name without quotes, after which a complaint is as likely as a value:
// "password: must not be blank". So a plain word counts only where it stands as a field's value does.
func (a assignment) afterColon(colon int) int {
	s := a.s
	at := skip(s, colon, isSpace)
	before := byteAt(s, skipBack(s, a.start, among(" \t-"))-1)
	after := byteAt(s, skipNear(s, at, inToken))
	isField := at == colon || among("\x00\n{,")(before) && among("\x00\r\n},")(after)
	// A password's name has no other meaning, so any word counts that no more words follow.
	next := skipNear(s, skipNear(s, at, inToken)+1, inName)
	isField = isField || a.isPassword() && (among("\x00\r\n},)];")(after) || after == ' ' && among(":=")(byteAt(s, next)))
	return a.value(at, func(v string) bool {
		return a.label.Hides(v) && (isField && !isVerdict(v) && !isClass(v) || a.looksLikeOne(v))
	})
}

// inProse takes the word after the name, as in "wrong password Hunter2 for ann" and "--token x".
func (a assignment) inProse(at int) int {
	s := a.s
	for _, link := range []string{"is ", "was ", "of ", "- ", "provided: ", "invalid: ", "expired: ", "revoked: ", "not found: ", "contains ", "startsWith "} {
		if strings.HasPrefix(s[at:], link) {
			at += len(link)
		}
	}
	isFlag := strings.HasPrefix(s[a.start:], "--")
	if !isFlag && a.mayNameAQueue() {
		return 0
	}
	if start, end := quoted(s, at); start > at {
		// Other secrets are often called by their own names: secret "db-login" not found.
		if isFlag || a.isPassword() || a.looksLikeOne(s[start:end]) {
			return a.ifHidden(start, end)
		}
		return 0
	}
	if a.label == Card {
		return a.value(at, nil)
	}
	return a.unquoted(at, func(v string) bool {
		return a.label.Hides(v) && (isFlag && v[0] != '-' && !all(v, isLetter) || a.looksLikeOne(v))
	})
}

// codeFirst finds the code in "482913 is your sign-in code", given the place of "your".
func (f *finder) codeFirst(at int) int {
	const near = 48
	before, found := strings.CutSuffix(f.s[:at], " is ")
	if !found {
		return 0
	}
	start := skipBack(before, len(before), isDigit)
	if what := strings.ToLower(f.s[at:min(len(f.s), at+near)]); isOneTimeCode(before[start:]) && (strings.Contains(what, "code") || strings.Contains(what, " otp")) {
		f.add(start, len(before), Credential)
	}
	return 0
}

// complaints are the words with which validators and dumps lead up to a field's value: Spring's,
// pydantic's, Joi's and PHP's var_dump.
var complaints = []struct {
	words  string
	within int
}{{"rejected value ", 8}, {"input_value=", 200}, {"with value ", 4}, {"string(", 24}, {", got ", 40}}

// inComplaint finds a value that stands some way after its name, which ends at end.
func (a assignment) inComplaint(end int) int {
	s := a.s
	for _, c := range complaints {
		between, _, found := strings.Cut(s[end:min(len(s), end+c.within+len(c.words))], c.words)
		if !found || strings.Count(between, "\n") > 1 {
			continue
		}
		at := end + len(between) + len(c.words)
		if byteAt(s, at) == '[' {
			return a.upTo(at+1, "]\n")
		}
		return a.ifHidden(quoted(s, skip(s, at, among("0123456789) "))))
	}
	return 0
}

// mayNameAQueue is true of a name such as reset-password or sms.otp, after which a count is no secret.
func (a assignment) mayNameAQueue() bool {
	return !strings.Contains(a.name, " ") && (strings.Contains(a.name, "-") || byteAt(a.s, a.start-1) == '.' && !strings.Contains(a.s[skipBack(a.s, a.start, inLogin):a.start], "body.")) &&
		!strings.EqualFold(lastWord(a.name), "key")
}

// looksLikeOne tells a value from the next word of a sentence.
func (a assignment) looksLikeOne(v string) bool {
	const shortest = 6
	switch word := strings.ToLower(lastWord(a.name)); {
	case word == "cvv" || word == "cvc" || word == "pin" || word == "otp" || word == "code" && all(v, isDigit):
		return len(v) >= 3 && all(v, isDigit) && !a.mayNameAQueue()
	case a.name == "AUTH": // Redis's command
		return len(v) >= shortest && some(v, isLower) && some(v, isDigit)
	case a.isPassword():
		return len(v) >= shortest && some(v, isLetter) && (some(v, isDigit) || some(v[:len(v)-1], among(symbols))) && !isPath(v) || looksGenerated(v)
	}
	return looksGenerated(v) || LooksLikePassword(v)
}

// looksGenerated is true of a long word in which letters and digits, or the two cases, are mixed as
// in no name that a programmer would write.
func looksGenerated(v string) bool {
	const shortest = 12
	if len(v) < shortest || !all(v, inToken) || isPath(v) {
		return false
	}
	changes, capitalsInARow := 0, 0
	for i := 1; i < len(v); i++ {
		if isAlphanumeric(v[i-1]) && isAlphanumeric(v[i]) && isDigit(v[i-1]) != isDigit(v[i]) {
			changes++
		}
		if isUpper(v[i-1]) && isUpper(v[i]) {
			capitalsInARow++
		}
	}
	return !isClass(v) && (changes >= 2 || changes+capitalsInARow >= 3 && some(v, isLower) && !strings.Contains(v, "."))
}

func isClass(v string) bool {
	return strings.HasSuffix(v, "Exception") || strings.HasSuffix(v, "Error")
}

// isPath is true of a file's name, a URL, an address and a date.
func isPath(v string) bool {
	return strings.HasPrefix(v, "/") || strings.Contains(v, "://") || isAddress(v) || len(v) > 10 && v[4] == '-' && v[7] == '-' && all(v[:4], isDigit)
}
