package secret

import "strings"

// Some names and places hold an id in one message and a credential in the next: stripe_key beside
// cache_key, ?code= for a coupon or for a login. There the form of the value decides.

// ordinaryKeys are the words before "key" that make it the key of a record, besides the identifiers.
var ordinaryKeys = []string{
	"idempotency", "idempotence", "dedup", "dedupe", "deduplication", "unique", "primary", "foreign", "natural", "business", "external", "lookup",
	"partition", "shard", "sharding", "routing", "binding", "ordering", "sort", "range", "row", "record", "entity", "item", "product", "tenant",
	"cache", "redis", "lock", "object", "s", "blob", "file", "storage", "image", "document", "content", "message", "event", "job", "task", "group",
	"batch", "correlation", "aggregate", "request", "payment", "public", "pub", "publishable",
}

func isKeyName(name string) bool {
	rest, word := splitLast(name)
	if strings.EqualFold(word, "key") {
		return some(rest, isLetter) && all(name, inPath) && !isAmong(ordinaryKeys, lastWord(rest)) && !isAmong(identifiers, lastWord(rest))
	}
	if strings.EqualFold(word, "id") {
		rest, word = splitLast(rest)
	}
	return isAmong([]string{"session", "sessionid"}, word) && !strings.EqualFold(lastWord(rest), "checkout")
}

// inPath is true of the bytes of a field's name, with those of its parents.
func inPath(c byte) bool { return inName(c) || c == '.' || c == '/' }

// looksLikeKey is looksGenerated without the forms that ids have: a UUID, a ULID, a coupon's capitals, and
// short parts that a program has joined.
func looksLikeKey(v string) bool {
	const shortest, longEnoughInParts = 16, 24
	if len(v) < shortest || hasUUID(v) {
		return false
	}
	if v = strings.ReplaceAll(v, `\/`, "/"); !looksGenerated(v) || !some(v, isLower) && !all(v, isHex) {
		return false
	}
	for at := 0; at < len(v); at++ {
		start := at
		if at = skip(v, at, isAlphanumeric); at-start >= shortest {
			return true
		}
	}
	return len(v) >= longEnoughInParts && some(v, isUpper)
}

func isHex(c byte) bool { return isDigit(c) || c|' '-'a' < 6 }

func hasUUID(v string) bool {
	for at := 0; at+len("00000000-0000-0000-0000-000000000000") <= len(v); at++ {
		if u := v[at:]; u[8] == '-' && u[13] == '-' && u[18] == '-' && u[23] == '-' && all(u[:8], isHex) && all(u[24:36], isHex) {
			return true
		}
	}
	return false
}

// isReference is true of a number with a prefix, such as ORD-1042 or DAY-PASS-7. A longer word with
// one number, such as SUMMER-2024, is as likely a password.
func isReference(v string) bool {
	const longestPrefix = 4
	number := skip(v, 0, func(c byte) bool { return isUpper(c) || c == '-' })
	if number < 2 || number == len(v) || v[number-1] != '-' || !all(v[number:], func(c byte) bool { return isDigit(c) || c == '-' }) {
		return false
	}
	return number-1 <= longestPrefix || strings.Count(v, "-") > 1
}

func isDecimal(v string) bool {
	whole, fraction, found := strings.Cut(v, ".")
	return found && all(whole, isDigit) && all(fraction, isDigit)
}

func isOneTimeCode(v string) bool { return len(v) >= 6 && len(v) <= 8 && all(v, isDigit) }

// keyParameters are the names under which APIs and sign-in links take a credential, though none says so.
var keyParameters = []string{"code", "oobcode", "appid", "app_id", "sid", "ticket", "signature", "hmac", "invite", "reset"}

// parameter looks at the parameter of a query that follows the ? or the & at at.
func (f *finder) parameter(at int) int {
	end := skipNear(f.s, at+1, inName)
	switch name := f.s[at+1 : end]; {
	case byteAt(f.s, end) != '=':
	case strings.EqualFold(name, "key"):
		return f.unquoted(end+1, looksGenerated) // Many an API's key is a UUID.
	case isAmong(keyParameters, name):
		return f.unquoted(end+1, looksLikeKey)
	}
	return 0
}

var (
	// signInPaths start the part of a link's path after which any token gives an account away, even a UUID.
	signInPaths = []string{"/reset-pass", "/reset_pass", "/resetpass", "/password", "/forgot", "/magic", "/set-pass"}
	// actionPaths start one that the id of an order may follow as well.
	actionPaths = []string{"/reset", "/recover", "/verif", "/confirm", "/activat", "/invit", "/email-", "/token"}
)

// linkToken finds the token in one of the two parts of a path that follow the part whose slash is at at. A
// user's id or another word may stand between them.
func (f *finder) linkToken(at int, isToken func(string) bool) int {
	s := f.s
	end := skipNear(s, at+1, inName)
	for range 2 {
		start := skipNear(s, end, among(`\/`))
		if byteAt(s, start-1) != '/' {
			break
		}
		end = skipBack(s, skipNear(s, start, func(c byte) bool { return inToken(c) && c != '/' }), among("."))
		if end > start && isToken(s[start:end]) {
			return f.add(start, end, Credential)
		}
	}
	return 0
}

func isSignInToken(v string) bool { return hasUUID(v) || isActionToken(v) }

// isActionToken leaves an id that says what it is of, as pi_3MtwBwLkdIwHu7ix28a3tqPa does.
func isActionToken(v string) bool {
	const longestPrefix = 5
	prefix := skip(v, 0, isLower)
	return looksLikeKey(v) && (prefix < 2 || prefix > longestPrefix || byteAt(v, prefix) != '_')
}
