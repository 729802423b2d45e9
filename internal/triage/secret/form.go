package secret

import (
	"encoding/base64"
	"strings"
)

// tokenForm is a credential that its issuer marks with a prefix.
type tokenForm struct {
	prefix string
	// least is the fewest bytes that follow the prefix.
	least int
	// inURL marks a prefix that is a part of a webhook's address, and stays readable.
	inURL bool
}

var tokenForms = func() (forms []tokenForm) {
	for least, prefixes := range map[int][]string{
		10: {"sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-", "sk-proj-", "sk-ant-"},
		16: {"AKIA", "ASIA", "glpat-", "glrt-", "github_pat_", "GOCSPX-", "ya29.", "sq0atp-", "sq0csp-", "AGE-SECRET-KEY-", "xkeysib-", "dckr_pat_"},
		20: {"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "hvs.", "shpat_", "shpss_", "dop_v1_", "lin_api_", "glsa_", "sntrys_", "PMAK-", "NRAK-", "ATATT"},
		30: {"AIza", "sk-", "npm_", "hf_", "SG.", "pypi-", "dapi"},
	} {
		for _, prefix := range prefixes {
			forms = append(forms, tokenForm{prefix: prefix, least: least})
		}
	}
	for _, prefix := range []string{"hooks.slack.com/services/", "discord.com/api/webhooks/", "webhook.office.com/webhookb2/", "api.telegram.org/bot"} {
		forms = append(forms, tokenForm{prefix, 20, true})
	}
	return forms
}()

func (t tokenForm) try(f *finder, at int) int {
	s, body := f.s, at+len(t.prefix)
	if !strings.HasPrefix(s[at:], t.prefix) || !startsWord(s, at) {
		return 0
	}
	if t.inURL {
		return f.unquoted(body, func(v string) bool { return len(v) >= t.least })
	}
	hasDots := strings.HasSuffix(t.prefix, ".")
	inThis := func(c byte) bool { return inName(c) || hasDots && c == '.' }
	rest := s[body:skipNear(s, body, inThis)]
	switch {
	case len(rest) < t.least:
		return 0
	case t.prefix == "AKIA" || t.prefix == "ASIA":
		if len(rest) != t.least || some(rest, func(c byte) bool { return !isUpper(c) && !isDigit(c) }) {
			return 0
		}
	case t.least == 30 && (!looksGenerated(rest) || strings.Count(rest, "-") >= 4 && !some(rest, isUpper)):
		return 0 // So short a prefix also starts ordinary names, and ids such as sk-<UUID>.
	}
	return f.add(at, skipBack(s, skip(s, body, inThis), among(".")), Credential)
}

// encodedOpenings are what base64 makes of the starts of JSON, XML, gzip and serialised PHP.
var encodedOpenings = []string{"eyJ", "eyA", "ewo", "W3s", "W1s", "PD94", "H4sI", "Tzo", "YTo"}

// encoded finds a JSON Web Token, or else a document in base64.
func (f *finder) encoded(at int, opening string) int {
	const shortest = 12
	s := f.s
	if !strings.HasPrefix(s[at:], opening) || !startsWord(s, at) {
		return 0
	}
	if token := s[at:skip(s, at, func(c byte) bool { return inName(c) || c == '.' })]; opening == "eyJ" && len(token) >= 2*shortest {
		if token = strings.TrimRight(token, "."); strings.Count(token, ".") >= 2 || strings.Contains(token, ".eyJ") {
			return f.add(at, at+len(token), Credential)
		}
	}
	end := skip(s, at, inBase64)
	if end-at >= shortest {
		f.add(at, end, Encoded)
	}
	return end
}

func (f *finder) bearer(at int) int {
	const shortest = 8
	start := at + len("bearer ")
	if strings.HasPrefix(f.s[start-1:], "%20") {
		start += len("20")
	} else if !among(" +")(byteAt(f.s, start-1)) {
		return 0
	}
	end := max(skipBack(f.s, skip(f.s, start, inToken), among(".")), start)
	// A sentence goes on with a word, "Bearer authentication", and a challenge with a parameter.
	if v := f.s[start:end]; len(v) < shortest || all(v[1:], isLower) && len(v) < 16 || isQuote(byteAt(f.s, end)) && v[len(v)-1] == '=' && all(v[:len(v)-1], isLower) {
		return 0
	}
	return f.add(start, end, Credential)
}

func (f *finder) basic(at int) int {
	start := at + len("basic ")
	end := skip(f.s, start, inBase64)
	login, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(f.s[start:end], "="))
	if err != nil || !strings.Contains(string(login), ":") || some(string(login), func(c byte) bool { return c < ' ' }) || all(f.s[start+1:end], isLower) {
		return 0
	}
	return f.add(start, end, Credential)
}

// privateKey takes all between a PEM block's first line and its last, or what there is of a cut one.
func (f *finder) privateKey(at int) int {
	s := f.s
	start := skip(s, at, func(c byte) bool { return isUpper(c) || c == ' ' })
	if !strings.HasPrefix(s[start:], "-----") || !strings.Contains(s[max(at-len("BEGIN ENCRYPTED "), 0):at], "BEGIN ") {
		return 0
	}
	start += len("-----")
	key, _, _ := strings.Cut(s[start:], "-----")
	return f.add(start, start+skip(key, 0, func(c byte) bool { return inBase64(c) || among(" \t\r\n\\:,.")(c) }), Credential)
}

func (f *finder) sqlPassword(at int) int {
	start, end := quoted(f.s, skip(f.s, at+len("identified by"), isSpace))
	return f.add(start, end, Credential)
}

// curlUser finds the password of curl's -u name:password.
func (f *finder) curlUser(at int) int {
	line := f.s[at:skipNear(f.s, at, func(c byte) bool { return c != '\n' })]
	for _, flag := range []string{" -u ", " --user "} {
		if _, login, found := strings.Cut(line, flag); found {
			if colon := skip(login, 0, func(c byte) bool { return c != ':' && c != ' ' }); byteAt(login, colon) == ':' {
				f.unquoted(at+len(line)-len(login)+colon+1, Password.Hides)
			}
		}
	}
	return 0 // What stands before the flag has not been searched.
}

// passwordFlags are the flags under which programs take a password, though neither name says so.
var passwordFlags = map[string]string{"mysql": " -p", "mariadb": " -p", "sshpass": " -p ", "redis-cli": " -a ", "sqlcmd": " -P ", "mongo": " -p "}

// afterFlag finds the value of a flag on the rest of a command's line.
func (f *finder) afterFlag(at int, flag string) int {
	line := f.s[at:skipNear(f.s, at, func(c byte) bool { return c != '\n' })]
	if _, value, found := strings.Cut(line, flag); found {
		f.unquoted(skipQuote(f.s, at+len(line)-len(value)), Password.Hides)
	}
	return 0 // What stands before the flag has not been searched.
}

func inLogin(c byte) bool { return c > ' ' && c != '"' && c != '<' && c != '>' && c != '`' }

// url finds the password in scheme://name:password@host, or a token in place of both. People leave a
// password's @ and / unescaped, which is often the very error, so it goes on to the last @ before the path.
func (f *finder) url(at int) int {
	s := f.s
	start := skip(s, at+1, among(`/\`))
	if byteAt(s, at) != ':' || strings.Count(s[at:start], "/") != 2 || !strings.Contains(s[start:min(len(s), start+reach)], "@") {
		return 0
	}
	rest := s[start:skipNear(s, start, inLogin)]
	sign := strings.IndexByte(rest, '@')
	if sign < 0 {
		return 0
	}
	host := rest[sign : sign+skip(rest[sign:], 0, func(c byte) bool { return c != '/' && c != ',' && c != '?' && c != '\'' })]
	login := rest[:sign+strings.LastIndexByte(host, '@')]
	if !some(rest[len(login):sign+len(host)], among(".:")) && strings.Count(rest, "://") == 0 {
		login = rest[:strings.LastIndexByte(rest, '@')] // What looked like a host may be more of the password.
	}
	name, password, hasPassword := strings.Cut(login, ":")
	port := skip(password, 0, isDigit)
	switch {
	case some(name, among("/?#[,")), hasPassword && port > 0 && among(`/?,\`)(byteAt(password, port)):
		return 0 // The @ is in the path or the query.
	case hasPassword:
		return f.add(start+len(name)+1, start+len(login), Credential)
	case len(name) >= 20 && looksGenerated(name):
		return f.add(start, start+len(name), Credential)
	}
	return 0
}

// symbol tries the rules that start from one of the symbols.
func (f *finder) symbol(at int) int {
	s := f.s
	switch rest := s[at:]; {
	case strings.HasPrefix(rest, "@tcp("), strings.HasPrefix(rest, "@unix("): // Go's MySQL driver: name:password@tcp(host)
		return f.loginBefore(at, ":")
	case rest[0] == '@' && strings.Contains(s[skipBack(s, at, inLogin):at], "jdbc:oracle:"):
		return f.loginBefore(at, "/")
	case rest[0] == '@' && hasPort(rest[1:]) && !strings.Contains(s[skipBack(s, at, inLogin):at], "//"): // name:password@host:5432
		if end := f.loginBefore(at, ":"); end > 0 {
			return end
		}
	case rest[0] == '?' || rest[0] == '&':
		if end := f.parameter(at); end > 0 {
			return end
		}
	case strings.HasPrefix(rest, "$2a$"), strings.HasPrefix(rest, "$2b$"), strings.HasPrefix(rest, "$2y$"), strings.HasPrefix(rest, "$argon2"):
		return f.add(at, skip(s, at, func(c byte) bool { return inToken(c) || c == '$' || c == ',' && isLetter(byteAt(s, at+1)) }), Credential)
	}
	return max(f.address(at), f.argument(at))
}

func hasPort(host string) bool {
	colon := skipNear(host, 0, inDomain)
	end := skipNear(host, colon+1, isDigit)
	return colon > 0 && byteAt(host, colon) == ':' && end > colon+1 && end-colon <= len(":65535") && !isLetter(byteAt(host, end))
}

func (f *finder) loginBefore(at int, separator string) int {
	if _, password, found := strings.Cut(f.s[skipBack(f.s, at, inLogin):at], separator); found {
		return f.add(at-len(password), at, Credential)
	}
	return 0
}

// argument finds a password that is an item of a list, as a task's positional arguments are.
func (f *finder) argument(at int) int {
	s := f.s
	// No password has the signs of a URL, so the search ends at the first.
	inItem := func(c byte) bool { return c > ' ' && !isQuote(c) && c != '\\' && c != '/' && c != '=' }
	start, end := skipBack(s, at, inItem), skipNear(s, at, inItem)
	if !isQuote(byteAt(s, start-1)) || skipQuote(s, end) == end {
		return 0
	}
	before := byteAt(s, skipBack(s, start-1, among("\\ \t\r\n"))-1)
	after := byteAt(s, skip(s, skipQuote(s, end), among(" \t\r\n")))
	if !among("[(,")(before) || !among(",)]")(after) || !LooksLikePassword(s[start:end]) {
		return 0
	}
	return f.add(start, end, Credential)
}

// LooksLikePassword is true of what a password policy asks for: letters, a digit and a symbol in one
// word. The symbols that ids, addresses and URLs have do not count.
func LooksLikePassword(v string) bool {
	const shortest, longest = 8, 64
	if len(v) < shortest || len(v) > longest || !some(v, among(symbols)) || some(v, among(" /:={}()[]<>")) || isAddress(v) {
		return false
	}
	onlyNumbered := strings.Count(v, "#") == 1 && all(v[strings.IndexByte(v, '#')+1:], isDigit) && !some(v, among("@!$%^&*?"))
	onlyEscaped := !some(v, among("@!#$^&*?")) && among("0123456789ABCDEF")(byteAt(v, strings.IndexByte(v, '%')+1))
	return some(v, isLower) && some(v, isDigit) && (some(v, isUpper) || strings.Contains(v, "!")) && !onlyNumbered && !onlyEscaped && !strings.Contains(v, Placeholder)
}

func inMailbox(c byte) bool { return inName(c) || c == '.' || c == '+' || c == '%' || c >= 0x80 }
func inDomain(c byte) bool  { return isAlphanumeric(c) || c == '-' || c == '.' || c >= 0x80 }

// address finds the e-mail address whose @ is at at, which may be escaped for a URL.
func (f *finder) address(at int) int {
	if f.kinds&Address == 0 {
		return 0
	}
	start, end := addressAround(f.s, at)
	return f.add(start, end, Address)
}

func addressAround(s string, at int) (start, end int) {
	domain := at + 1
	if strings.HasPrefix(s[at:], "%40") {
		domain = at + len("%40")
	} else if s[at] != '@' {
		return 0, 0
	}
	start, end = skipBack(s, at, inMailbox), skipBack(s, skipNear(s, domain, inDomain), among(".-"))
	dot := strings.LastIndexByte(s[domain:max(end, domain)], '.')
	// In a URL, what stands before the @ is a login, and what follows it a host.
	isLogin := strings.HasSuffix(s[:start], "://")
	if start == at || dot < 1 || end-domain-dot < 3 || some(s[domain+dot:end], isDigit) || isLogin {
		return 0, 0
	}
	if byteAt(s, start-1) == '\\' && among("nrt")(s[start]) {
		start++
	}
	return start, end
}

func isAddress(v string) bool {
	at := strings.IndexByte(v, '@')
	if at < 0 {
		return false
	}
	start, end := addressAround(v, at)
	return start == 0 && end == len(v)
}
