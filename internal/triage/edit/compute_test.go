package edit

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

func computing(args ...string) Spec { return Spec{Compute: args} }
func renamed(args ...string) Spec   { return Spec{Rename: args} }

func TestAComputedValueIsExact(t *testing.T) {
	const before = `{ "price":19.99, "big":9007199254740993,"fine":0.12345678901234567890, "total":10.50,"text":"10,50","o":{"b": 1.0,"a":2},"v":`
	for expression, want := range map[string]string{
		`body.price * 100`:                    `1999`,
		`int(body.price * 100)`:               `1999`,
		`0.1 + 0.2`:                           `0.3`,
		`body.big + 2`:                        `9007199254740995`,
		`body.big / 100`:                      `90071992547409.93`,
		`float(string(body.big))`:             `9007199254740993`,
		`body.big * body.big`:                 `81129638414606699710187514626049`,
		`body.fine * 10`:                      `1.234567890123456789`,
		`string(body.fine)`:                   `"0.1234567890123456789"`,
		`body.absent ?? body.total`:           `10.50`,
		`-body.total % 4`:                     `-2.5`,
		`10 / 3 * 3`:                          `10`,
		`1 / 3`:                               `0.3333333333333333`,
		`round(1.005, 2)`:                     `1.01`,
		`round(body.total)`:                   `11`,
		`float(replace(body.text, ",", "."))`: `10.50`,
		`float("+.5")`:                        `0.5`,
		`body.o`:                              `{"b": 1.0,"a":2}`,
		`[body.price > 1, nil, "<\"é"]`:       `[true,null,"<\"é"]`,
		`headers`:                             `{"tenant":7}`,
		`now() - duration("1h")`:              `"2026-01-31T11:00:00Z"`,
	} {
		m := withBody(before + "0 }\n")
		m.Headers = message.Table{"tenant": message.Int32(7)}
		if got := string(edited(t, computing("v="+expression), m).Body); got != before+want+" }\n" {
			t.Errorf("%s: got %s, want %s", expression, strings.TrimPrefix(got, before), want)
		}
	}
}

func TestComputingAndRenamingLeaveEveryOtherByte(t *testing.T) {
	for _, c := range []struct {
		spec       Spec
		body, want string
	}{
		{computing("cents=body.amount*100"), `{"amount":10.50 }`, `{"amount":10.50,"cents":1050 }`},
		{computing("amounts+=[body.amount]"), `{"amount":1}`, `{"amount":1,"amounts":[1]}`},
		{computing("a=body.a+1", "b=body.a*2"), `{"a":1}`, `{"a":2,"b":4}`},
		{renamed("ledger=account"), invoice, strings.Replace(invoice, "ledger", "account", 1)},
		{renamed(`["a\"="]=b`), `{"a\"=" : 1.0,"z":1}`, `{"b" : 1.0,"z":1}`},
		{renamed("l[*].q=l[*].qty"), `{"l":[{"q":1,"z":2},{"qty":3},{"q":4}]}`, `{"l":[{"qty":1,"z":2},{"qty":3},{"qty":4}]}`},
		{renamed("zip=to.zip"), `{"zip":1.50,"n":1e3}`, `{"n":1e3,"to":{"zip":1.50}}`},
		{renamed("a=a.value"), `{"a":1}`, `{"a":{"value":1}}`},
		{renamed("job.a=job.b"), `{"job":"a:1:{s:1:\"a\";i:1;}"}`, `{"job":"a:1:{s:1:\"b\";i:1;}"}`},
		{Spec{Rename: []string{"amt=amount"}, Compute: []string{"amount=body.amount*2", "was=body.old"}, Unset: []string{"old"}},
			`{"amt":2,"old":1}`, `{"amount":4,"was":1}`},
	} {
		if got := string(edited(t, c.spec, withBody(c.body)).Body); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.spec, got, c.want)
		}
	}
}

func TestAnEditWithNoAnswerSaysWhy(t *testing.T) {
	const body = `{"amount":"secret","zero":0,"none":null,"tiny":1e-999999}`
	for want, spec := range map[string]Spec{
		"there is no body.amuont (did you mean body.amount?)":     computing("x=(body.other ?? 1) + body.amuont"),
		"body.amount * 100 has no answer, where body.amount is t": computing("x=body.amount * 100"),
		"float(body.amount) has no answer":                        computing("x=1 + float(body.amount)"),
		"1 / body.zero divides by zero":                           computing("x=1 / body.zero"),
		"where body.none is null":                                 computing("x=string(body.none)"),
		"body.tiny + 1 has no answer":                             computing("x=body.tiny + 1"),
		"the message has no origin":                               computing("x=body.zero == 0 ? origin : 1"),
		"an item of the list has no value":                        computing("x=[body.y]"),
		"(did you mean body.amount?); to add it, write += for =":  computing("amuont=1"),
		"+= only adds a field":                                    computing("zero+=1"),
		"unknown name amount":                                     computing("x=amount * 2"),
		"write path=expression":                                   computing("x"),
		"body.none is there already":                              renamed("zero=none"),
		"there is no body.y":                                      renamed("y=z"),
		"only the last name can differ":                           renamed("l[*].a=b"),
	} {
		if _, err := patchFor(t, spec, withBody(body)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v, want %q", spec, err, want)
		}
	}
}

func TestAHeaderIsComputedAndTheBodyLeftAlone(t *testing.T) {
	const body = `{"region":"eu","tenant":7}`
	m := edited(t, computing("headers.x-stream-filter-value=body.region", "headers.tenant = body.tenant + 1"), withBody(body))
	if m.Headers["x-stream-filter-value"] != message.String("eu") || m.Headers["tenant"] != message.Int64(8) || string(m.Body) != body {
		t.Errorf("got %v and %s", m.Headers, m.Body)
	}
}
