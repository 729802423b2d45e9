package filter

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

var reader = &letter.Reader{Conventions: new(convention.Set), Decoder: new(payload.Decoder)}

var dead = &message.Message{
	Exchange: "dlx", RoutingKey: "dead",
	Properties: message.Properties{MessageID: "M-17", ContentType: "application/json"},
	Headers: message.Table{
		"tenant": message.Int16(7), "ratio": message.Float32(0.1), "region": message.Bytes("EU-West"),
		"x-exception-message": message.String("Call timed out"),
		"x-death": message.Array{message.Table{
			"queue": message.String("billing"), "reason": message.String("rejected"), "count": message.Int64(2),
			"exchange": message.String("orders"), "routing-keys": message.Array{message.String("order.placed")},
			"time": message.Timestamp(time.Now().Add(-time.Hour).Unix()),
		}},
	},
	Body: []byte(` {"amount":150.50,"n":3,"ledger":9007199254740993,"huge":18446744073709551615,"name":"Zoë","none":null,"paid":false,
		"a.b":1,"*":2,"at":"2026-01-31T14:00:00+01:00","tags":["x","y"],"items":[{"sku":"A","qty":1},{"sku":"B"}]}`),
}

func verdict(t *testing.T, source string, l *letter.Letter) Verdict {
	t.Helper()
	f, err := Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	return f.Test(l)
}

// Times without a zone are local, and a machine in UTC would not show that.
func init() { time.Local = time.FixedZone("east", 3*60*60) }

func TestVerdicts(t *testing.T) {
	for want, sources := range map[Verdict][]string{
		Match: {
			`origin == "billing" && body.amount > 100 && error contains "timed out" && age < duration("2h")`,
			`id == "` + dead.ID().String() + `"`, `exchange == "orders" and routing_key startsWith 'order.'`,
			`reason == "rejected" && deaths == 2 && replays == 0 && size > 10`, `message_id matches "^M-[0-9]+$"`,
			`body.ledger == 9007199254740993`, `body.ledger > 9007199254740992.0`, `body.huge == 18446744073709551615`,
			`body.name != "é" && body.huge - 1 == 18446744073709551614`, `body.ledger % 10 == 3`, `body.n == 3.0`, `body.amount == 150.5`,
			`body.n / 2 == 1.5`, `body.n > -1`, `body.n in 1..3`, `body.n in ["a", 3]`, `origin not in ["a"]`,
			`headers.tenant == 7`, `headers["ratio"] == 0.1`, `lower(headers.region) == "eu-west"`, `headers["x-death"][0].count == 2`,
			`body.x == 1 || body.n == 3`, `body.n == 3 || body.x == 1`, `body.x == nil`, `body.none == null`, `body.n != nil`,
			`"tenant" in headers`, `"none" in body`, `"x" not in headers`, `type == ""`, `(body.x ?? 5) == 5`, `!body.paid`,
			`body["a.b"] == 1`, `body["*"] == 2`, `body.items[-1].sku == "B"`, `body?.items[0].qty == 1`, `body.tags contains "y"`,
			`body.tags == ["x", "y"]`, `any(body.items, .qty == 1)`, `count(body.tags, # != "x") == 1`, `len(body.name) == 3`,
			`age > "30m" && age < "1d"`, `now() - failed_at > "30m"`, `failed_at > now() - duration("2h")`, `body.at == date("2026-01-31 16:00")`,
			`kind(body.n) == "number" && kind(body.name) == "text" && kind(body.paid) == "bool" && kind(body.none) == "null"`,
			`kind(body.tags) == "array" && kind(body) == "object" && kind(body.x.y) == "absent" && kind(headers.region) == "text"`,
			`any(body.items, kind(.qty) == "absent")`, `cause == "Call timed out" && root_error == error && root_type == nil && stack == nil`,
			`problem == nil && timestamp == nil && message_type == nil`,
			`text contains "Zoë"`, `int("12") == 12`, `string(body.n) == "3"`,
		},
		NoMatch: {
			`body.ledger == 9007199254740992`, `body.ledger == 9007199254740993.0`, `body.huge == 18446744073709551614`,
			`body.x == 1 && body.n == 4`, `"x" in headers`, `body.x != nil`, `body.paid`, `all(body.items, .qty == 2)`, `body.n in []`,
		},
		Lacking: {
			`body.x == 1`, `body.x != 1`, `!(body.x == 1)`, `body.name > 3`, `body.n == "3"`, `body.n != "3"`, `body.x not in [1]`,
			`body.x == 1 || body.n == 4`, `body.x == 1 && body.n == 3`, `body.n.deeper == 1`, `body.tags[2] == "z"`, `offset >= 0`,
			`headers.x contains "a"`, `type != "a"`, `all(body.items, .qty == 1)`, `body.n / 0 > 1`, `body.n % 0 == 1`, `body.name`,
			`body.items.sku == "A"`,
		},
	} {
		for _, source := range sources {
			if got := verdict(t, source, reader.Read(dead)); got != want {
				t.Errorf("%s: got verdict %d, want %d", source, got, want)
			}
		}
	}
}

func TestNamesForTheRootAndThePlace(t *testing.T) {
	inVhost := *reader
	inVhost.Vhost = "shop"
	l := inVhost.Read(&message.Message{
		Queue: "orders.dlq", Body: []byte(`{"cut":`),
		Properties: message.Properties{ContentType: "application/json", Timestamp: time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)},
		Headers: message.Table{
			"__TypeId__": message.String("shop.Order"), "x-original-exchange": message.String("shop"), "x-exception-message": message.String("could not save"),
			"x-exception-stacktrace": message.String("a.Outer: could not save\n\tat a.B.c(B.java:1)\nCaused by: java.sql.SQLException: no row 17\n\tat a.D.e(D.java:2)"),
		},
	})
	for _, source := range []string{
		`error == "could not save"`, `root_error == "no row 17"`, `root_type == "java.sql.SQLException"`, `stack contains "D.java"`,
		`cause == "java.sql.SQLException: no row <*>"`, `len(group) == 10`, `queue == "orders.dlq"`, `vhost == "shop"`,
		`timestamp == "2026-01-31 14:00Z"`, `problem contains "line 1"`, `message_type == "shop.Order"`,
	} {
		if got := verdict(t, source, l); got != Match {
			t.Errorf("%s: got verdict %d", source, got)
		}
	}
}

func TestABodyPastTheBudgetIsNeverJudged(t *testing.T) {
	deep := `{"x":` + strings.Repeat("[", 600) + strings.Repeat("]", 600) + "}"
	l := reader.Read(&message.Message{Properties: message.Properties{ContentType: "application/json"}, Body: []byte(deep)})
	for source, want := range map[string]Verdict{
		`body.x == nil`: Lacking, `kind(body.x) == "absent"`: Lacking, `(body.x ?? 0) == 0`: Lacking, `partial && problem != nil`: Match,
	} {
		if got := verdict(t, source, l); got != want {
			t.Errorf("%s: got verdict %d, want %d", source, got, want)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for source, want := range map[string]string{
		``:                           "empty",
		`origen == "a"`:              "did you mean origin?",
		`messageId == "a"`:           "did you mean message_id?",
		`origin == billing`:          `write "billing" for text`,
		`amount > 1`:                 "body.amount",
		`origin = "a"`:               "compare with ==",
		`origin == "a" AND size > 1`: "&&",
		`origin == “a”`:              "straight quotes",
		`headers.x-retry == 1`:       `headers["x-name"]`,
		`age < 2h`:                   `duration("2h")`,
		`age < 2`:                    `duration("2h")`,
		`age < duration("2 hours")`:  "is not a duration",
		`failed_at > 2026-01-31`:     "date(",
		`size > "1"`:                 "without quotes",
		`"timeout" in error`:         `error contains "timeout"`,
		`body contains "a"`:          `text contains "a"`,
		`body.items[*].sku == "A"`:   "any(",
		`body.items.0 == "A"`:        "brackets",
		`error.contains("a")`:        "as an operator",
		`error matches "("`:          "missing closing )",
		`error matches "\d"`:         "backquotes",
		`origin`:                     "not a condition",
		`not origin == "a"`:          "in brackets",
		`size >`:                     "ends too soon",
		`kind(body.n) == "string"`:   "one of text, number",
		`violates("nowhere.json")`:   "nowhere.json",
		`timed out`:                  "mentions(",
		`lowr(origin) == "a"`:        "did you mean lower?",
	} {
		if _, err := Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %.300v, want %q", source, err, want)
		}
	}
}

func TestAFilterOnHeadersNeverDecodes(t *testing.T) {
	// Without a decoder, decoding this body would panic.
	m := dead.Clone()
	m.Properties.ContentType = "application/x-protobuf"
	l := (&letter.Reader{Conventions: reader.Conventions}).Read(m)
	if verdict(t, `headers.tenant == 7 && origin == "billing" || body.n == 1`, l) != Match {
		t.Error("no match")
	}
}

func TestTextOfABrokenBodyIsItsBytes(t *testing.T) {
	m := dead.Clone()
	m.Body = m.Body[:60]
	if verdict(t, `text contains "\"ledger\":9007199254740993" && body == nil`, reader.Read(m)) != Match {
		t.Error("no match")
	}
}

func TestSearch(t *testing.T) {
	for input, want := range map[string]Verdict{
		"": Match, "TIMED zoË eu-west m-17": Match, `"timed out"`: Match, `"out timed"`: NoMatch, "timed absent": NoMatch,
		"9007199254740993": Match, "error in billing": NoMatch, dead.ID().String()[:8]: Match, `a\"b` + "\x1b\xff": NoMatch,
		`body.n == 3`: Match, `not body.paid`: Match, "size": NoMatch,
	} {
		if got := verdict(t, Search(input), reader.Read(dead)); got != want {
			t.Errorf("%q as %s: got verdict %d, want %d", input, Search(input), got, want)
		}
	}
	for _, slip := range []string{`origin = "a"`, `origen == "a"`, `body.amount >`, `eror contains "a"`} {
		if got := Search(slip); got != slip {
			t.Errorf("%s became %s", slip, got)
		}
	}
}

func TestKeys(t *testing.T) {
	for source, want := range map[string]string{
		"body.ledger": "9007199254740993", "headers.region": "EU-West", "[origin, body.n]": "[billing, 3]",
		`body.amount > 100 ? "big" : "small"`: "big", "body.tags": `["x","y"]`, "body.x": "",
	} {
		key, err := CompileKey(source, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := key.Of(reader.Read(dead)); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %t", source, got, ok)
		}
	}
}

func TestEveryCompletionIsPresent(t *testing.T) {
	var paths []string
	for _, f := range Fields(reader.Read(dead)) {
		paths = append(paths, f.Path)
		if f.Literal != "" && verdict(t, f.Path+" == "+f.Literal, reader.Read(dead)) != Match {
			t.Errorf("%s is not %s", f.Path, f.Literal)
		}
	}
	for _, want := range []string{"body.items[0].sku", `body["a.b"]`, `headers["x-death"]`} {
		if !slices.Contains(paths, want) {
			t.Errorf("%s is not among %q", want, paths)
		}
	}
	for _, path := range paths {
		if path != "body.none" && verdict(t, path+" != nil", reader.Read(dead)) != Match {
			t.Errorf("%s is absent", path)
		}
	}
}

func BenchmarkBodyFilterAgainstFullParse(b *testing.B) {
	m := dead.Clone()
	m.Body = []byte(`{"items":[` + strings.Repeat(`{"sku":"A-1234","qty":12,"price":10.50},`, 24) + `{}],"amount":150}`)
	b.Run("filter", func(b *testing.B) {
		f, _ := Compile("body.amount > 100")
		for b.Loop() {
			f.Test(reader.Read(m))
		}
	})
	b.Run("json.Unmarshal", func(b *testing.B) {
		for b.Loop() {
			_ = json.Unmarshal(m.Body, new(map[string]any))
		}
	})
}

func TestSerialisedPHPHasFields(t *testing.T) {
	for body, source := range map[string]string{
		`{"data":{"command":"O:1:\"J\":1:{s:6:\"\u0000*\u0000qty\";i:3;}"}}`: `body.data.command.qty == 3 && body.data.command startsWith "O:1"`,
		`O:1:\"J\":1:{s:6:\"\0J\0qty\";i:3;}`:                                `body.qty == 3 && body["@class"] == "J" && text startsWith "O:1"`,
	} {
		if got := verdict(t, source, reader.Read(&message.Message{Body: []byte(body)})); got != Match {
			t.Errorf("%s on %s: %v", source, body, got)
		}
	}
}
