package pattern

import "strings"

// role is what a word says about its neighbours. A word can have several.
type role uint32

const (
	// naming words come before a name in the program or its schema: column "total".
	naming role = 1 << iota
	// schemaNaming words do so surely enough that the name stays whatever digits it has.
	schemaNaming
	// introducing words come before data: value "abc".
	introducing
	// party words come before someone's name, which need not be in quotes: user alice.
	party
	// literal words come before data that need not be in quotes, given a colon or a complaint: invalid value: abc.
	literal
	// complaining words say that the thing after them was not accepted: unknown currency XYZ.
	complaining
	// telling words come before an error's own text, in quotes: details = "deadline exceeded".
	telling
	// coding words come before an error code: errno 111.
	coding
	// answering words come before an HTTP status: responded 503.
	answering
	// unit words belong to the number before them: 30 seconds.
	unit
	// counted words are singular after 1 and plural otherwise: 1 attempt.
	counted
	calendar
	// typeName words name a type, and can have a size that tells two columns apart: varchar(40).
	typeName
	// term words have digits in them and yet name one thing: sha256.
	term
	// filler words stand between a word and its value: status was 503.
	filler
	// ordinary words are common in errors, and so are not taken for anybody's name.
	ordinary
	// numbered words are fields that a record has several of: line1, line2.
	numbered
	// ownsCode words have a code that is data, and no error's: zip code 10115.
	ownsCode
	// sought marks a word that "not found" has followed.
	sought
	capitalised
	preposition
	httpMethod
	// keyed words come before the key of a cache: HSET cart:alice.
	keyed
	// formatting words come before the form that a value should have had: pattern "^[A-Z]+$".
	formatting
	// code marks a status or error code that was kept, and value one that was masked.
	code
	value
)

func (r role) is(oneOf role) bool { return r&oneOf != 0 }

var vocabulary = func() map[string]role {
	roles := map[string]role{}
	for r, words := range map[role]string{
		naming | schemaNaming: `column columns field fields constraint table relation property properties attribute attributes parameter param
			argument arguments index member variable method function class module bean procedure sequence trigger`,
		naming: `key keys type types path object model entity schema database collection queue exchange topic channel route event
			action command task job actor handler service header element tag enum constant symbol namespace template view config setting
			option flag scope permission role operation operator reading setting invoke because expected expecting required missing
			encoding charset codec format state status transition association struct of instance assembly package dependency
			policy rule step version feature algorithm scheme protocol keyword endpoint chain into circuitbreaker breaker bulkhead ratelimiter validating consumer listener subscriber mapping converter`,
		introducing: `token entry data text character char near contains values params parameters payload body content record row
			got received actual found given message_id parsing parse convert number date time timestamp login address
			phone file directory bucket blob host hostname order product item account coupon promo voucher zip postal
			discount verification title subject slug map`,
		introducing | literal: `value string input literal id uuid guid identifier name sku currency country locale timezone iban url uri email username filename`,
		introducing | party:   `user customer tenant client recipient sender owner merchant`,
		complaining:           `invalid unknown unsupported unrecognized unrecognised bad illegal malformed unexpected such duplicate`,
		telling:               `message msg error err reason detail details desc description cause exception occurred failed panic response said`,
		coding: `code errno sqlstate statuscode status_code errorcode error_code errcode err_code hresult error status state exit
			reply-code sqlcode substatus subcode resultcode responsecode signal`,
		answering: `http https status statuscode code error returned responded response answered replied reply got received failed success
			unexpected smtp upstream`,
		unit: `ns us ms s sec secs second seconds millis millisecond milliseconds m min mins minute minutes h hour hours day days b byte bytes
			kb mb gb kib mib gib eur usd gbp chf jpy cad aud sek nok dkk pln inr brl cny utc gmt cet cest est edt pst pdt z`,
		counted:  `attempt time item row record message error character argument element try connection unit result violation`,
		calendar: `mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec am pm monday tuesday wednesday thursday friday saturday sunday january february march april june july august september october november december`,
		typeName: `int integer long short float double decimal numeric number str string bool boolean bytes list dict tuple array object
			nonetype null nil undefined datetime date bigint varchar nvarchar varying char varchar2`,
		term: `s3 ec2 x509 utf8 utf-8 utf-16 utf8mb4 latin1 latin-1 iso-8859-1 base64 sha1 sha256 sha512 md5 oauth2 ipv4 ipv6 int8 int16 int32 int64
			uint8 uint16 uint32 uint64 float32 float64 psycopg2 urllib3 boto3 sqlite3 mysql2 db2 neo4j auth0 http2 h2 log4j k8s i18n 2fa 3ds 4xx 5xx
			hs256 rs256 es256 tlsv1 sslv3 varchar2 iso8601 rfc3339 v1 v2 v3 v4 v5`,
		numbered: `line address addr street phone field level step tier option name email phase stage`,
		ownsCode: `zip postal post promo promotion coupon voucher discount verification confirmation tracking product item sku order account
			user customer country currency area airport character char`,
		formatting:  `pattern regex regexp expression format layout match`,
		filler:      `is was the a an named called`,
		preposition: `for with`,
		keyed:       `get set setex del incr expire hget hset hgetall lpush rpush sadd zadd lock`,
		httpMethod:  `get post put patch delete head`,
		ordinary: `not no null nil none undefined empty blank too length size range profile session group password secret credential
			balance card cart wallet plan contact limit quota lookup search query cache store repository api sync update create insert
			save load fetch link list info history image avatar photo invoice contract agent language level tier region site domain
			certificate timeout eof overflow underflow mismatch conflict absent unset true false has does did cannot can could must should
			in on at to from by or and here again prefix suffix syntax pair rate amount price total report import export auth access
			signup request check pool context ledger mandate license licence consent gateway portal stream provider
			quantity qty city street items tax vat weight method status category payment shipping billing created updated age`,
	} {
		for word := range strings.FieldsSeq(words) {
			roles[word] |= r
		}
	}
	return roles
}()

// roleOf looks a word up in any case.
func roleOf(word string) role {
	var lower [16]byte
	if len(word) > len(lower) {
		return roleByEnding(word)
	}
	for i := range len(word) {
		lower[i] = word[i]
		if isUpper(word[i]) {
			lower[i] += 'a' - 'A'
		}
	}
	if r := vocabulary[string(lower[:len(word)])]; r != 0 {
		return r
	}
	return roleByEnding(word)
}

func roleByEnding(word string) role {
	switch {
	case strings.HasSuffix(word, "Error"), strings.HasSuffix(word, "Exception"):
		return telling | answering
	case strings.HasSuffix(word, "_id"), strings.HasSuffix(word, "Id"), strings.HasSuffix(word, "ID"), strings.HasSuffix(word, "_value"):
		return introducing | literal | capitalised
	}
	return 0
}

var (
	// onlyAboutAName is what follows the name of a field, a type or a variable, and never a value.
	onlyAboutAName = []string{
		" is required", " is a required", " is missing", " is null", " is undefined", " is not defined", " is not a function", " is not set",
		" is mandatory", " was unexpected", " were unexpected", " field", " property", " column", " table", " header", " parameter", " argument",
		" attribute", " constraint", " tag", " codec", " threw ",
	}
	// aboutAName is what follows a name more often than a value.
	aboutAName = append([]string{
		" is not allowed", " is empty", " must ", ": must ", " should ", " cannot be ", " can't be ", " may not ", " has no ", " doesn't have ",
		" failed", " fails ", " not supported between", " expected", " object", " key", "=",
	}, onlyAboutAName...)
	// aboutAValue is what follows a piece of data.
	aboutAValue = []string{
		" is not a valid", " is not valid", " is not of type", " is not one of", " is not a '", " does not match", " is too ", " is an invalid",
		" could not be parsed", " was not recognized", " was not in a correct",
	}
	// aboutAParty is what follows the name of a user or a customer.
	aboutAParty = []string{" not found", " was not found", " does not ", " doesn't ", " already ", " exists", " is ", " has ", ": "}
)
