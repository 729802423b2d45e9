package secret

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"
)

// Label is what the name of a field, a header or a parameter says of its value.
type Label uint8

// The labels.
const (
	// Plain says nothing, so the value is judged by its form alone.
	Plain Label = iota
	// Identifier names an id, an amount or a time. A long number under it is no card number.
	Identifier
	// Key names an id or a credential, as stripe_key and session_id do. Only the value can tell which.
	Key
	// Card names a card number, which is hidden even if it is mistyped.
	Card
	// Token names a credential, but is also the word for a coin, a parser's unit or a payment's approval.
	Token
	// Passcode is a Token under which a short number is no count or approval, but a one-time code.
	Passcode
	// Password names nothing but a secret.
	Password
	// Passwords names several secrets, or says how many there are.
	Passwords
)

// MayNameAnID reports whether a long number under the label is an id, and so no card's number.
func (l Label) MayNameAnID() bool { return l == Identifier || l == Key }

// endings are compared with a name that has lost its case and its separators, so "apikey" covers
// X-Api-Key, stripe.api_key and myApiKey.
var endings = map[Label][]string{
	Password: {
		"password", "passwd", "passphrase", "passcode", "pwd", "passwort", "kennwort", "contrasena", "motdepasse", "wachtwoord",
		"secret", "credential", "cookie", "jsessionid", "phpsessid", "seedphrase",
		"apikey", "secretkey", "privatekey", "privkey", "accesskey", "accountkey", "signingkey", "encryptionkey", "masterkey", "authkey",
		"appkey", "licensekey", "subscriptionkey", "sharedkey", "sessionkey", "hmackey", "sshkey", "functionskey", "secretkeybase",
		"accesstoken", "refreshtoken", "authtoken", "apitoken", "sessiontoken", "securitytoken",
		"cvv", "cvc", "securitycode", "recoverycode", "recoverycodes", "otpcode", "verificationcode", "secretanswer", "securityanswer", "mnemonic", "webhookkey",
		"dbpass", "userpass", "smtppass",
		"facode", "twofactorcode", "onetimecode", "smscode", "logincode", "signincode", "resetcode", "verifycode", "activationcode", "backupcode", "yourcode",
	},
	Passwords: {"passwords", "secrets", "credentials", "cookies", "apikeys", "backupcodes"},
	Passcode:  {"token"},
	Token:     {"tokens", "authorization", "authorisation", "authentication", "bearer", "jwt", "amzsignature", "googsignature", "sharedaccesssignature"},
	// These tokens only mark a place or a request, and this pass is a ticket.
	Plain: {
		"pagetoken", "nexttoken", "paginationtoken", "continuationtoken", "cursortoken", "synctoken", "resumetoken", "idempotencytoken",
		"cancellationtoken", "concurrencytoken", "correlationtoken", "requesttoken", "publickeytoken", "unexpectedtoken", "boardingpass",
		"locktoken", "leasetoken", "fencingtoken", "versiontoken", "deduplicationtoken",
	},
	Card: {"cardnumber", "cardnum", "cardno", "cardnr", "ccnumber", "ccnum", "creditcard"},
}

// words are too short to be endings, as "pin" would take "spin". Each must be a name's whole last word.
var words = map[string]Label{
	"pin": Password, "otp": Password, "totp": Password, "psk": Password, "pw": Password, "senha": Password,
	"pass": Token, "auth": Token, "sig": Token, "creds": Token,
	"card": Card, "cc": Card, "pan": Card,
}

// trailers say which copy of a secret a field has, or in what form, as in password_confirmation.
var trailers = []string{"confirmation", "confirm", "repeat", "again", "current", "plaintext", "plain", "value", "hash", "raw", "old", "new", "pem", "base", "header", "string"}

// identifiers are the last words of names whose numbers are no card's.
var identifiers = []string{
	"id", "ids", "identifier", "pk", "uid", "no", "nr", "num", "number", "numbers", "ref", "reference", "key", "code", "order", "orders", "invoice", "shipment", "parcel",
	"tracking", "transaction", "txn", "ticket", "booking", "customer", "user", "sku", "ean", "gtin", "upc", "barcode", "imei", "iccid", "serial",
	"seq", "sequence", "offset", "version", "snowflake", "nonce", "hash", "checksum", "trace", "span", "amount", "total", "balance", "price", "cents",
	"time", "timestamp", "ts", "at", "ms", "us", "ns", "micros", "nanos", "ticks",
}

const longestName = 40

// LabelOf says whether a name is that of a secret. It never returns Identifier: see Within.
func LabelOf(name string) Label {
	if label := judge(name).label; label != Identifier {
		return label
	}
	return Plain
}

// judgement is what a name says by itself. isBare marks one such as "number", which says nothing.
type judgement struct {
	name                 string
	label                Label
	isBare, mayHoldValue bool
}

// judgements is a cache, since the messages of a scan have the same few names over and over. A name has
// one place in it, which it takes from any other.
var (
	judgements [4096]atomic.Pointer[judgement]
	seed       = maphash.MakeSeed()
)

func judge(name string) *judgement {
	name = name[max(len(name)-longestName, 0):]
	place := &judgements[maphash.String(seed, name)%uint64(len(judgements))]
	if j := place.Load(); j != nil && j.name == name {
		return j
	}
	j := &judgement{
		name: strings.Clone(name), label: secretLabel(name),
		isBare:       isAmong([]string{"number", "no", "num", "value"}, name),
		mayHoldValue: isValueKey(name) || isAmong(looseValueKeys, name),
	}
	switch {
	case j.label != Plain:
	case isKeyName(name):
		j.label = Key
	case isIdentifier(name):
		j.label = Identifier
	}
	place.Store(j)
	return j
}

func secretLabel(name string) Label {
	var room [longestName]byte
	letters := room[:0]
	for i := range len(name) {
		if isLetter(name[i]) {
			letters = append(letters, name[i]|' ')
		}
	}
	if label, found := byEnding(letters); found {
		return label
	}
	if word := lastWord(name); len(word) <= len("creds") && len(word) <= len(letters) {
		if label := words[string(letters[len(letters)-len(word):])]; label != Plain {
			return label
		}
	}
	for _, trailer := range trailers {
		if rest := len(letters) - len(trailer); rest > 2 && letters[rest] == trailer[0] && string(letters[rest:]) == trailer {
			label, _ := byEnding(letters[:rest])
			return label
		}
	}
	return Plain
}

// byEnding takes the longest ending that fits, so that "accesstoken" and "pagetoken" outvote "token".
func byEnding(letters []byte) (_ Label, found bool) {
	for start := range letters {
		if label, found := labelOfEnding[string(letters[start:])]; found {
			return label, true
		}
	}
	return Plain, false
}

var labelOfEnding = func() map[string]Label {
	labels := map[string]Label{}
	for label, names := range endings {
		for _, name := range names {
			labels[name] = label
		}
	}
	return labels
}()

// lastWord is that of a name in any style: "id" of order_id, orderId, orderID and ORDER-ID2.
func lastWord(name string) string {
	end := len(name)
	for end > 0 && !isLetter(name[end-1]) {
		end--
	}
	start := end
	for start > 0 && isLower(name[start-1]) {
		start--
	}
	if start < end && start > 0 && isUpper(name[start-1]) {
		return name[start-1 : end]
	}
	for start > 0 && isUpper(name[start-1]) {
		start--
	}
	return name[start:end]
}

// Within is the label of a field in an object that has the name parent. A bare "number" or "value" is
// of whatever its parent is, so card.number is a card's and order.number is not.
func Within(parent, name string) Label {
	j := judge(name)
	switch {
	case j.isBare:
		return judge(parent).label
	case name == "id" && judge(parent).label == Card:
		return Plain // Some systems take a card's number for its id.
	}
	return j.label
}

func isIdentifier(name string) bool {
	word := lastWord(name)
	if lower := strings.ToLower(name); strings.Contains(lower, "card") || strings.Contains(lower, "account") && !strings.EqualFold(word, "id") {
		return false
	}
	return isAmong(identifiers, word)
}

// Hides reports whether the whole of a value is a secret, given that it stands under this label.
func (l Label) Hides(value string) bool {
	switch {
	case l < Key || isBlank(value):
		return false
	case l == Key:
		return looksLikeKey(value)
	case l == Card:
		digits := len(value) - strings.Count(value, " ") - strings.Count(value, "-")
		return digits >= fewestCardDigits && digits <= mostCardDigits && all(value, inCardNumber)
	case l == Passwords:
		return len(value) > len("999") || !all(value, isDigit)
	case l == Passcode && isOneTimeCode(value):
		return true
	case l == Token || l == Passcode:
		const shortest, longestCount = 8, 12
		if isReference(value) || isDecimal(value) {
			return false
		}
		if len(value) > len("ERC20") && some(value, isDigit) && some(value, isLetter) {
			return true
		}
		return len(value) >= shortest && !isVerdict(value) && (len(value) > longestCount || !all(value, isDigit))
	}
	return true
}

// isBlank is true of what stands for a missing or a hidden value. It may be why a message failed.
func isBlank(value string) bool {
	const longest = len("[redacted]")
	return strings.Trim(value, "*… ") == "" || len(value) <= longest && slices.Contains(blanks, strings.ToLower(value))
}

var blanks = []string{"null", "nil", "<nil>", "none", "undefined", "true", "false", "yes", "no", "[filtered]", "[redacted]", "<*>"}

func isVerdict(value string) bool { return isAmong(verdicts, value) }

// verdicts are what a program says of a credential, or of a payment's authorization.
var verdicts = []string{
	"required", "missing", "invalid", "expired", "malformed", "empty", "incorrect", "mismatch", "revoked", "denied", "failed", "unknown",
	"approved", "declined", "rejected", "accepted", "pending", "captured", "authorized", "unauthorized", "forbidden", "disabled", "optional",
}

// IsNamedIn reports whether data of an unknown format has the name of a password or a token in it. Its
// value may then be anywhere. In a binary format a name is often followed by a length that reads as a
// letter, so it is not asked to be a whole word.
func IsNamedIn(data string) bool {
	data = strings.ToLower(strings.ToValidUTF8(data, " "))
	return slices.ContainsFunc(telltales, func(name string) bool { return strings.Contains(data, name) })
}

var telltales = []string{"password", "passwd", "passphrase", "secret", "token", "apikey", "api_key", "private_key", "privatekey", "authorization", "cookie"}
