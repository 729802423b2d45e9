package secret

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const everything = Credential | CardNumber | Address

// What stands between « and » must be hidden, and nothing else. The tokens are made up, and their
// prefixes are in two pieces so that no scanner takes this file for a leak.
var marked = []string{
	`cannot parse host=db user=shop password=«HunterEB!pass» dbname=shop`,
	`Server=db;User Id=sa;Password=«two words»;Encrypt=true`, `Driver={x};PWD={«a;b»};`, `AccountName=a;AccountKey=«bXlrZXk+/w==»;Suffix=x`,
	`postgres://shop:«demo»@127.0.0.1:5432/shop`, `redis://:«p@ss/word»@cache:6379`, `"amqp:\/\/app:«pw»@mq\/"`, `jdbc:mysql://db/x?user=a&password=«a&b»&ssl=true`,
	`dial shop:«s3cret»@tcp(db:3306)/shop`, `jdbc:oracle:thin:scott/«tiger»@db:1521`, `https://«0123456789abcdef0123456789abcdef»@sentry.io/1`,
	`request was: Authorization: Bearer «demoSECRETtoken2»`, `{ Authorization: 'Bearer «demotoken»' }`,
	`headers={\"Authorization\": \"Basic «ZGVtbzpTRUNSRVQ=»\"}`, `sent Basic «ZGVtbzpTRUNSRVQ=» twice`, `authorization=«demoSECRETtoken5»`,
	`map[Authorization:[Token «9944b09199c62bcf»] Accept:[*/*]]`, "Authorization: Digest «username=\"a\", response=\"6629fae4\"»\nHost: x",
	"Cookie: «sid=abc; theme=dark»\r\nHost: x", `Set-Cookie: «sid=abc; HttpOnly» was refused`, `X-Api-Key: «k-93jf02jf0s8»`, `;jsessionid=«A1B2C3» gone`,
	`{"password":"«a \"b\" \\»","n":1}`, `"{\"password\":\"«a \\\"b»\"}"`, `{'pin': «1234», 'cvv': '«123»'}`, `{:password=>"«x»"}`, `{"password":"«cut short»`,
	`User(name=ann, password=«hunter», age=3)`, `{Name:ann Password:«hunter» Age:3}`, "db:\n  password: «hunter»\n", `[password] => «hunter»`, `user[password]=«hunter»&a=1`,
	`password=b'«x»'`, `token: Some("«abcdefgh»")`, `export DB_PASSWORD=«hunter»`, `mysql --password «hunter2» -h db`, `curl -s -u ann:«hunter» https://x`,
	`<wsse:Password Type="t">«hunter»</wsse:Password>`, `<password><![CDATA[«a<b»]]></password>`, `<add key="ApiKey" value="«x»"/>`, `<a password="«x»"/>`,
	`<p name="password">«hunter»</p>`, `a=1&user%5Bpassword%5D=«hunter»&b=2`, `Command 'mysql -uroot -p«hunter» shop' failed`, `redis-cli -h db -a «hunter» ping`,
	`{"name":"DB_PASSWORD","value":"«x»"}`, `{"key":"api.key","value":{"stringValue":"«x»"}}`, `[('password', '«Hunter22»')]`, "name=\"password\"\r\n\r\n«x y»\r\n--",
	"s:11:\"\x00*\x00password\";s:6:\"«hunter»\";", `Key (api_token)=(«abc») already exists`, `CREATE USER a IDENTIFIED BY '«x»'`, `WITH PASSWORD '«x»'`,
	`Wrong password «HunterKB!pass» for Zofia`, `invalid token «tokhbSECRETvalueXyzAbc»`, `Invalid API key: «a8f3k29dk3jf92kd»`, `bad CVV «123».`,
	`--where 'body.password == "«x»"' --set password=«hunter» --set 'db.secret:="«y»"'`, `['«ann.k@example.com»', '«Hunter2!pass»']`,
	`GET /v1?key=«a8f3k29dk3jf92kd»&q=1`, `?X-Amz-Signature=«0123456789abcdef»&sig=«abc%2Bdefgh»`, `https://hooks.slack.com/` + `services/«T000/B000/XXXXXXXXXXXXXXXX»`,
	`«sk_` + `live_4eC39HqLyjWDarjt»`, `«AKIA` + `IOSFODNN7EXAMPLE»`, `«ghp` + `_0123456789abcdefghijABCDEFGHIJ012345»`, `«xox` + `b-123456789012-abcdefABCDEF»`,
	`bad «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln».`, `hash «$2b$12$abcdefghijklmnopqrstuv.ABCDEFG» differs`,
	"-----BEGIN RSA PRIVATE" + " KEY-----«\nMIIEow\nAB==\n»-----END RSA PRIVATE KEY-----", `"-----BEGIN PRIVATE` + ` KEY-----«\nMIIE»"`,
	`failed (user: a, password: «hunter»)`, `user: a password: «hunter» host: b`, `Map(password -> «hunter»)`, `refresh_token is invalid: «a8f3k29dk3jf92kd»`,
	`on field 'password': rejected value [«short»]; codes`, "password\n  Too short [type=too_short, input_value='«abc»', input_type=str]",
	`"password" with value "«abc»" fails`, "[\"password\"]=>\n  string(3) \"«abc»\"", `shop:«hunter»@db:5432/shop`, `"pass":"«hunter2»"`, `ref «4111 1111 1111 1111»`,
	`declined «4111111111111111».`, `«4111 1111 1111 1111» 123`, `«5500-0000-0000-0004»`, `«3782 822463 10005»`, `card_number=«4111111111111112»`,
	`"card":{"number":«4242424242424242»}`, `to=«ann%40example.com»&cc=«Zoë.b+x@mail.example.co.uk».`,
	`400: {"field":"password","message":"too short, or weak","rejectedValue":"«abc»"}`, `{'field': 'pin', 'old': «1234», 'new': «4321»} {'new': 1}`,
	`Change(field=password, oldValue=«abc», newValue=«def»)`, `--parameters ParameterKey=DBPassword,ParameterValue=«hunter» --region eu`,
	`PDO->__construct('mysql:host=db;a=b', 'root', '«hunter»', Array)`, `Connector->createPdoConnection('pgsql:host=db', 'shop', '«hunter»')`,
	`mysqli_real_connect(Object(mysqli), 'db', 'root', '«hunter»', NULL)`, `ldap_bind(Resource id #5, 'cn=a,dc=b', '«hunter»')`, `Redis->auth('«hunter»')`,
	`getConnection(\"jdbc:mysql://a:«b»@db/x\", \"root\", \"«hunter»\")`, `AMQPStreamConnection->__construct('mq', 5672, 'app', '«hunter»')`,
	`smtp.login("ann", "«hunter»")`, `password_verify('«hunter»', 'x')`, `password must be longer, got "«tiny7x»"`, `command AUTH «r3d1sPw9» failed`,
	`/api/x?code=«AbCdEf123456GhIjKl789012MnOp==» 401`, `/data?q=Oslo&appid=«0f1e2d3c4b5a69788796a5b4c3d2e1f0»&units=metric`,
	`{"stripe_key":"«a8f3k29dk3jf92kdQ7x1»"}`, `MAILGUN_KEY=«0f1e2d3c4b5a69788796a5b4c3d2e1f0»`, `session=«r2t5uvjq435r4q7ib3vtdjq120»`, `"sessionId":"«1A530637289A03B07199A44E8D531427»"`,
	`GET https://example.com/reset-password/«a8f3k29dk3jf92kdQ7x1» 500`, `/accounts/reset/MQ/«c4k2x1-0f1e2d3c4b5a69788796a5b4»/`, `"\/verify-email\/«a8f3k29dk3jf92kdQ7x1»"`,
	`/password/reset/«550e8400-e29b-41d4-a716-446655440000»?x=1`,
	`{"token":"«482913»"}`, `mfa_code=«482913»`, `"2faCode":«482913»`, `Your one-time code is «482913».`, `«482913» is your Shop verification code`,
	`Duplicate entry '«4111111111111111»' for key 'cards.card_number'`, `{"pass":"«SUMMER-2024»"}`, `{"card":{"id":"«4242424242424242»"}}`,

	`{"name":"Trade Secret","orderValue":12.5}`, `{"name":"reset_password","to":"A-1042"}`, `Order->__construct('A-1042', 'EUR', 'express')`, `connect('db', 5432, 'shop')`,
	`?code=SUMMER2024SALE25&id=a8f3k29dk3jf92kdQ7x1&appid=550e8400-e29b-41d4-a716-446655440000`, `/orders/confirm/550e8400-e29b-41d4-a716-446655440000`, `/confirm/pi_3MtwBwLkdIwHu7ix28a3tqPa`,
	`"session_id":"550e8400-e29b-41d4-a716-446655440000"`, `cache_key=0f1e2d3c4b5a69788796a5b4c3d2e1f0 orderKey=a8f3k29dk3jf92kdQ7x1`, `duplicate key a8f3k29dk3jf92kdQ7x1`,
	`"shop_key":"01ARZ3NDEKTSV4RRFFQ69G5FAV"`, `shop_key=4111111111111111`, `status code 500123, zip_code=482913`, `{"max_tokens":128000,"authorization":"482913","per_token":0.000002}`,
	`Duplicate entry 4539578763621486 for key PRIMARY`, `No row with identifier 4556737586899855`, `repo:tag@sha256:9f86d081884c7d659a2f`, `{"cookies":12}`,
	`{"pass":"DAY-PASS-1042"}`, `{"lockToken":"550e8400-e29b-41d4-a716-446655440000"}`, `{"authorization":"AUTH-20240101-1"}`,
	`password: must not be blank`, `password authentication failed for user "shop"`, `Access denied (using password: YES)`, `password= user=a`,
	`invalid token: expired`, `Unexpected token '<' in JSON`, `token expired at 2026-01-02T03:04:05Z`, `Bearer authentication failed`, `Bearer realm="api"`,
	`secret "db-login" not found`, `{"required":["password","email"]}`, `{"password":null,"token":"","secret":false}`, `{"token":"USDC","max_tokens":4096}`,
	`"authorization":"approved"`, `"next_page_token":"a8f3k29dk3jf92kd"`, `routing_key=order.placed idempotency_key=a8f3k29dk3jf92kd`, `PublicKeyToken=b77a5c561934e089`,
	`sms.otp: 120 messages`, `reset-password  orders2  120`, `password_env = "PROD_PASSWORD"`, `queue password-reset.dlq: 12 messages`, `App\Token::refresh()`, `auth: java.net.UnknownHostException`, `use <password> here`,
	`http://host:8080/users?next=a@b`, `amqp://guest@mq.example.com/`, `rabbit@host`, `left-pad@1.3.0`, `Basic validation failed`, `["Order#12345","caf%C3%A9s1"]`,
	`order 4111111111111111 failed`, `{"orderId":4111111111111111}`, `ORD-4111111111111111`, `/orders/4111111111111111`, `0.4111111111111111`, `4111111111111112`,
	`1767225600000 1767225600000000 1767225600000000000`, `41111111-1111-1111-8111-411111111111`, `sk-550e8400-e29b-41d4-a716-446655440000`,
	`e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855`, `shipping=express mapping: 12345678`, "x\n\tat a.Token.key(Token.java:12)\n",
}

func TestWhatIsHidden(t *testing.T) {
	for _, c := range marked {
		var plain, want strings.Builder
		for i, part := range strings.Split(strings.ReplaceAll(c, "»", "«"), "«") {
			plain.WriteString(part)
			want.WriteString([]string{part, Placeholder}[i%2])
		}
		got := Hide(plain.String(), everything)
		if got != want.String() {
			t.Errorf("\n got %q\nwant %q", got, want.String())
		}
		if again := Hide(got, everything); again != got {
			t.Errorf("hidden twice, %q becomes %q", got, again)
		}
	}
}

func TestEveryNameIsFoundInText(t *testing.T) {
	names := []string{"X-Api-Key", "dbPassword2", "password_confirmation", "user.pin", "PRIVATE_KEY_BASE64"}
	for _, label := range []Label{Passwords, Password, Passcode, Token, Card} {
		names = append(names, endings[label]...)
	}
	for word := range words {
		names = append(names, word)
	}
	for _, name := range names {
		if got := Hide(name+"=1234567890123456", Credential); got != name+"=***" {
			t.Error(got)
		}
	}
}

func TestAnyTextGivesSpansInOrder(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var s string
		for range 3 {
			c := strings.NewReplacer("«", "", "»", "").Replace(rapid.SampledFrom(marked).Draw(r, "case"))
			start := rapid.IntRange(0, len(c)).Draw(r, "start")
			s += c[start:rapid.IntRange(start, len(c)).Draw(r, "end")]
		}
		checkSpans(r, s)
	})
	for _, c := range marked {
		c = strings.NewReplacer("«", "", "»", "").Replace(c)
		for i := range len(c) {
			checkSpans(t, c[:i])
			checkSpans(t, c[i:])
		}
	}
}

// Text comes from anybody who can publish, so no order of the rules' own words may upset them.
func TestAnyOrderOfStemsAndSignsGivesSpansInOrder(t *testing.T) {
	pieces := strings.Split(`"|'|\|\"| |  |:|=|=>|,|;|&|?|@|<|>|</|[|]|{|}|(|)|)=(|;s:|;i:|-|--|.|/|%40|%20|a|A1|4111|value|Bearer |Digest |<![CDATA[|-----|BEGIN |$2a$|@tcp(| -u |`+"\n|\r\n\r\n", "|")
	var stems []string
	for _, r := range allRules() {
		stems = append(stems, r.stem, strings.ToUpper(r.stem))
	}
	names := []string{"password", "card", "token", "cookie", "Authorization", "key", "eyJ", "field", "newValue", "a_key", "code", "123456 is "}
	random := rand.New(rand.NewPCG(1, 1))
	for range 300_000 {
		var s string
		for range 1 + random.IntN(8) {
			list := [][]string{pieces, pieces, pieces, pieces, stems, names}[random.IntN(6)]
			s += list[random.IntN(len(list))]
		}
		checkSpans(t, s)
	}
}

func FuzzFind(f *testing.F) {
	for _, c := range marked {
		f.Add(strings.NewReplacer("«", "", "»", "").Replace(c))
	}
	f.Fuzz(func(t *testing.T, s string) { checkSpans(t, s) })
}

func checkSpans(t rapid.TB, s string) {
	done := 0
	for _, span := range Find(s, everything|ID|Encoded|Structure|Name) {
		if span.Start < done || span.End <= span.Start || span.End > len(s) {
			t.Fatalf("%q has %v after %d", s, span, done)
		}
		done = span.End
	}
}

func TestNoTextTakesQuadraticTime(t *testing.T) {
	for _, piece := range []string{
		"token", "token=", "token:a,", `token:\"`, "<token>", "card=", "sk-", "eyJ", "eyJ.", "@", "a://", "4111 ", "bearer ", "basic ", "curl ", "-key ", "token ",
		"auth=(", "card)=(", "pin a", "$2a", "card='", "<card><![CDATA[", "?key=", "card={", "login(", "login('a','", "field=pin,", `"field":"pin",`, "/reset", "&code=",
	} {
		start := time.Now()
		Find(strings.Repeat(piece, 200_000/len(piece)), everything)
		if took := time.Since(start); took > 5*time.Second {
			t.Errorf("%q took %s", piece, took)
		}
	}
}

func BenchmarkFind(b *testing.B) {
	body := strings.Repeat(`{"order_id":"A-10442","customer":{"name":"Ann Lee","email":"ann@example.com"},"amount":129.95,"at":"2026-01-02T03:04:05Z","shipping":"express"}`, 8)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		Find(body, Credential|CardNumber)
	}
}
