package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"unicode/utf16"

	amqp "github.com/rabbitmq/amqp091-go"
)

// planted is a message with a secret in it.
type planted struct {
	shape, secret string
	amqp.Publishing
}

type planter struct {
	*rand.Rand
	all []planted
}

func (p *planter) from(alphabet string, length int) string {
	b := make([]byte, length)
	for i := range b {
		b[i] = alphabet[p.IntN(len(alphabet))]
	}
	return string(b)
}

const (
	digits       = "0123456789"
	capitals     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowerCase    = "abcdefghijklmnopqrstuvwxyz"
	alphanumeric = digits + capitals + lowerCase
)

func (p *planter) word() string  { return p.from(lowerCase, 11) }
func (p *planter) token() string { return p.from(alphanumeric, 17) + "7" + p.from(alphanumeric, 18) }
func (p *planter) password() string {
	return p.from(capitals, 1) + p.from(lowerCase, 7) + p.from(digits, 2) + "!" + p.from(lowerCase, 3)
}

// card passes its check digit.
func (p *planter) card() string {
	number, sum := "4"+p.from(digits, 14), 0
	for i, c := range number {
		n := int(c-'0') * (2 - i%2)
		sum += n/10 + n%10
	}
	return number + fmt.Sprint((10-sum%10)%10)
}

// plant adds a message in which the secret stands for each § of the error, the body and the headers.
func (p *planter) plant(shape, secret, failure, body string, headers ...string) *amqp.Publishing {
	fill := strings.NewReplacer("§", secret).Replace
	m := amqp.Publishing{MessageId: shape, Body: []byte(fill(body)), Headers: amqp.Table{}, DeliveryMode: amqp.Persistent}
	if failure != "" {
		m.Headers["x-exception-message"] = fill(failure)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		m.Headers[name] = fill(value)
	}
	p.all = append(p.all, planted{shape, secret, m})
	return &p.all[len(p.all)-1].Publishing
}

func inBase64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func inGzip(b []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(b) // A buffer takes all that it is given.
	_ = w.Close()
	return packed.Bytes()
}

// plantSecrets returns a message of each shape in which secrets are met, with new secrets for each seed.
func plantSecrets(seed uint64) []planted {
	p := &planter{Rand: rand.New(rand.NewPCG(seed, seed))}
	p.inFields()
	p.inFormats()
	p.inHeaders()
	p.inErrors()
	return p.all
}

func (p *planter) inFields() {
	p.plant("field", p.word(), "no login with §", `{"user":{"name":"ann","password":"§"}}`)
	p.plant("rejected", p.word(), "", `{"newPassword":"§"}`)
	p.plant("escaped-key", p.word(), "", `{"pass\u0077ord":"§"}`)
	p.plant("list", p.token(), "none of § works", `{"api_keys":["first-of-them","§"]}`)
	p.plant("object", p.word(), "§ was refused", `{"credentials":{"login":"ann","phrase":"§"}}`)
	p.plant("dotted-key", p.word(), "", `{"spring.datasource.password":"§"}`)
	p.plant("pairs", p.word(), "", `{"env":[{"value":"§","name":"DB_PASSWORD"}]}`)
	p.plant("sibling", p.word(), "§ is too weak", `{"errors":[{"rejectedValue":"§","field":"password"}]}`)
	p.plant("vendor-key", p.token(), "§ is revoked", `{"stripe_key":"§"}`)
	p.plant("reset-link", p.token(), "", `{"link":"https://example.com/reset-password/§"}`)
	p.plant("telemetry", p.token(), "", `{"attributes":[{"key":"http.request.header.authorization","value":{"stringValue":"§"}}]}`)
	p.plant("tuple", p.token(), "", `{"headers":[["Accept","*/*"],["X-Auth-Token","§"]]}`)
	p.plant("arguments", p.password(), "signup('ann', '§') failed", `[["ann","§"],{},{}]`, "task: shop.signup", "argsrepr: ['ann', '§']")
	p.plant("json-in-json", p.word(), "", `{"Message":"{\"client_secret\":\"§\"}"}`)
	p.plant("card-field", p.card(), "declined: §", `{"payment":{"card":{"expires":"12/30","number":"§"}}}`)
	p.plant("card-number", p.card(), "", `{"pan":§}`)
	p.plant("card-in-note", p.card(), "", `{"note":"please charge § today"}`)
	p.plant("url-field", p.word(), "", `{"callback":"https:\/\/shop:§@example.com\/hook"}`)
	p.plant("query", p.token(), "", `{"url":"https://example.com/a?b=1&access_token=§&c=2"}`)
	p.plant("prefix", "sk_"+"live_"+p.token(), "", `{"x":"§"}`)
	p.plant("private-key", p.token(), "", `{"x":"-----BEGIN PRIVATE`+` KEY-----\nMIIE§\nAB==\n-----END PRIVATE KEY-----\n"}`)
	p.plant("laravel", p.word(), "", `{"data":{"command":"O:6:\"Signup\":1:{s:11:\"\u0000*\u0000password\";s:11:\"§\";}"}}`)
	secret := p.word()
	p.plant("base64-field", secret, "bad value §", `{"data":"`+inBase64(`{"password":"`+secret+`"}`)+`"}`)
	secret = p.word()
	p.plant("gzip-field", secret, "", `{"data":"`+inBase64(string(inGzip([]byte(`{"password":"`+secret+`"}`))))+`"}`)
}

func (p *planter) inFormats() {
	p.plant("xml", p.word(), "§ is wrong", `<?xml version="1.0"?><login><user>ann</user><password>§</password></login>`)
	p.plant("xml-attribute", p.word(), "", `<login user="ann" password="§"/>`).ContentType = "text/xml"
	p.plant("yaml", p.word(), "", "db:\n  password: §\n").ContentType = "application/yaml"
	p.plant("toml", p.word(), "", "api_key = '§'\n").ContentType = "application/toml"
	p.plant("form", p.word(), "", "user=ann&password=§&next=1").ContentType = "application/x-www-form-urlencoded"
	p.plant("csv", p.word(), "", "user,password\nann,§\n").ContentType = "text/csv"
	p.plant("http", p.token(), "", "GET / HTTP/1.1\r\nCookie: a=1; session=§\r\n\r\n")
	p.plant("cut-json", p.word(), "", `{"n":1,"password":"§`).ContentType = "application/json"
	p.plant("msgpack", p.word(), "not §", "\x81\xa8password\xab§").ContentType = "application/msgpack"
	p.plant("pickle", p.word(), "", "\x80\x04}\x94\x8c\x08password\x94\x8c\x0b§\x94s.")
	p.plant("protobuf", "ghp"+"_"+p.token(), "", "\x08\x01\x12\x28§").ContentType = "application/x-protobuf"
	p.plant("symfony", p.word(), "", `O:5:\"Login\":1:{s:15:\"\0Login\0password\";s:11:\"§\";}`)
	m := p.plant("symfony-base64", p.word(), "", `O:5:\"Login\":1:{s:8:\"password\";s:11:\"§\";}`)
	m.Body = []byte(inBase64(string(m.Body)))
	m = p.plant("gzip", p.word(), "cannot use §", `{"password":"§"}`)
	m.Body = inGzip(m.Body)
	m = p.plant("utf-16", p.word(), "", "\ufeff"+`{"password":"§"}`)
	wide := utf16.Encode([]rune(string(m.Body)))
	m.Body = nil
	for _, unit := range wide {
		m.Body = append(m.Body, byte(unit), byte(unit>>8))
	}
}

func (p *planter) inHeaders() {
	p.plant("bearer", p.token(), "rejected § at the gate", "{}", "Authorization: Bearer §")
	p.plant("api-key", p.word(), "", "{}", "X-Api-Key: §")
	p.plant("cookie", p.token(), "no session §", "{}", "cookie: theme=dark; sid=§")
	p.plant("json-header", p.word(), "", "{}", `x-context: {"user":{"password":"§"}}`)
	p.plant("jwt", p.token(), "", "{}", "x-user: eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.§")
	secret := p.word()
	p.plant("basic", secret, "ann has not §", "{}", "Proxy-Authorization: Basic "+inBase64("ann:"+secret))
	secret = p.word()
	p.plant("table", secret, "", "{}").Headers["context"] = amqp.Table{"db": amqp.Table{"secret": secret}}
	secret = p.token()
	p.plant("correlation", secret, "", `{"reset_token":"§"}`).CorrelationId = secret
	secret = p.token()
	p.plant("message-id", secret, "", `{"reset_token":"§"}`).MessageId = "reset-" + secret
}

func (p *planter) inErrors() {
	for _, c := range [][3]string{
		{"libpq", p.password(), "cannot parse host=db user=shop password=§ dbname=shop"},
		{"dsn", p.word(), "could not connect to postgres://shop:§@db:5432/shop"},
		{"ado", p.word(), "SqlException: Server=db;User Id=sa;Password=§;Encrypt=true"},
		{"mysql", p.word(), "dial shop:§@tcp(db:3306)/shop: timeout"},
		{"pdo", p.word(), "#0 /app/db.php(9): PDO->__construct('mysql:host=db', 'root', '§')"},
		{"axios", p.token(), "401 with headers { Authorization: 'Bearer §' }"},
		{"go-struct", p.word(), "invalid {User:ann Password:§ Age:3}"},
		{"record", p.word(), "java.lang.IllegalStateException: Login[user=ann, password=§]\n\tat a.B.c(B.java:1)\n\tat a.B.d(B.java:2)"},
		{"ruby", p.word(), `bad params {:user=>"ann", :password=>"§"}`},
		{"sentence", p.token(), "Incorrect API key provided: §."},
		{"aws", "AKIA" + p.from(capitals+digits, 16), "InvalidAccessKeyId: § does not exist"},
		{"webhook", p.token(), "POST https://hooks.slack.com/" + "services/T01/B01/§ gave 404"},
		{"card-in-error", p.card(), "cannot charge § twice"},
		{"dotnet-json", p.word(), `body was {\u0022password\u0022:\u0022§\u0022}`},
		{"html", p.word(), `<p>{&quot;password&quot;:&quot;§&quot;}</p>`},
	} {
		p.plant(c[0], c[1], c[2], `{"order":1}`)
	}
	secret := p.password()
	p.plant("url-escaped", secret, "GET /login?next="+url.QueryEscape("/a?password="+url.QueryEscape(secret)), "{}")
	secret = p.card()
	p.plant("card-in-groups", secret, fmt.Sprintf("refused %s %s %s %s", secret[:4], secret[4:8], secret[8:12], secret[12:]), "{}")
}

// ordinaryOrder has ids and amounts of many forms, and no secret. Every one of its order numbers would pass for a card's.
func (p *planter) ordinaryOrder(n int) (m amqp.Publishing, values []string) {
	const hex = "0123456789abcdef"
	uuid := func() string {
		return strings.Join([]string{p.from(hex, 8), p.from(digits, 4), "4" + p.from(digits, 3), "8" + p.from(digits, 3), p.from(hex, 12)}, "-")
	}
	order := p.card()
	fields := map[string]any{
		[]string{"order_id", "orderNumber", "invoice_no", "reference", "order"}[n%5]: order,
		"id": uuid(), "session_id": uuid(), "idempotency_key": p.token(), "next_page_token": p.token(), "sha256": p.from(hex, 64), "commit": p.from(hex, 40),
		"tracking": "4" + p.from(digits, 12+n%7), "snowflake": json.Number("1" + p.from(digits, 18)), "ean": "40" + p.from(digits, 11),
		"amount": json.Number("4" + p.from(digits, 3) + "." + p.from(digits, 2)), "ratio": json.Number("0." + p.card()), "total_cents": json.Number(p.card()),
		"created": json.Number(fmt.Sprint(1767225600000000 + p.Int64N(1e12))), "at": fmt.Sprintf("2026-01-02T03:04:%02d.%sZ", n%60, p.from(digits, 9)),
		"charge": "ch_" + p.from(alphanumeric, 24), "ulid": p.from(digits+capitals, 26), "label": "ORD-" + p.card(), "auth_code": p.from(digits+capitals, 6),
		"link": "https://example.com/orders/" + p.card() + "?page=2", "key": "orders/" + uuid() + ".pdf", "token": "USDC", "authorization_id": p.token(),
	}
	for _, value := range fields {
		values = append(values, fmt.Sprint(value))
	}
	items := []string{p.card(), p.card()}
	fields["parcel_ids"], fields["shipment"] = items, map[string]any{"carrier": "post", "number": items[0]}
	m.Body, _ = json.Marshal(fields)
	m.MessageId, m.CorrelationId = p.card(), uuid()
	failure, trace := "cannot ship "+order+" for "+fmt.Sprint(fields["amount"]), "00-"+p.from(hex, 32)+"-"+p.from(hex, 16)+"-01"
	m.Headers = amqp.Table{"x-exception-message": failure, "traceparent": trace}
	return m, append(values, items[0], items[1], m.MessageId, m.CorrelationId, failure, trace)
}
