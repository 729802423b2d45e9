package clue_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/format/schema"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/clue"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
)

const start = 1798167600

var reader = &letter.Reader{Conventions: &convention.Set{}, Decoder: &payload.Decoder{}}

type object = map[string]any

// draft is a message that a test can still spoil.
type draft struct {
	body    object
	raw     string
	headers message.Table
	kind    string
	origin  string
	at      int64
}

func healthy(n int) []*draft {
	r := rand.New(rand.NewPCG(1, uint64(n)))
	drafts := make([]*draft, n)
	for i := range drafts {
		items := make([]any, 1+r.IntN(3))
		for j := range items {
			items[j] = object{"sku": fmt.Sprint("S", r.IntN(900)), "qty": 1 + r.IntN(9)}
		}
		body := object{
			"id": fmt.Sprint("ORD-", i), "total": float64(r.IntN(90000)) / 100, "currency": []string{"EUR", "EUR", "USD", "GBP"}[r.IntN(4)],
			"customer": object{"id": r.IntN(5000), "email": fmt.Sprintf("c%d@example.com", i)}, "items": items, "rush": r.IntN(9) == 0,
			"prices": object{fmt.Sprint("S", r.IntN(900)): 1},
		}
		if r.IntN(10) < 8 {
			body["note"] = []any{"ring twice", "", nil}[r.IntN(3)]
		}
		if r.IntN(10) < 2 {
			body["company"] = "Acme"
		}
		headers := message.Table{"tenant": message.Int32(r.IntN(12)), "service": message.String("checkout"), "trace": message.String(fmt.Sprint(r.Uint64()))}
		drafts[i] = &draft{body: body, headers: headers, origin: "billing", at: start + r.Int64N(86400)}
	}
	return drafts
}

func (d *draft) message() *message.Message {
	body, _ := json.Marshal(d.body)
	if d.body == nil {
		body = []byte(d.raw)
	}
	m := &message.Message{Properties: message.Properties{ContentType: "application/json", Type: d.kind}, Headers: d.headers.Clone(), Body: body}
	m.Headers["x-death"] = message.Array{message.Table{
		"queue": message.String(d.origin), "reason": message.String("rejected"), "count": message.Int64(1), "time": message.Timestamp(d.at),
	}}
	return m
}

// found is a clue with the places of the messages that its filter selects.
type found struct {
	text    string
	selects []int
}

// investigate returns the clues of the largest group, and checks each count against its filter over all the messages.
func investigate(t *testing.T, r *letter.Reader, drafts []*draft, standard clue.Standard) (clues []found) {
	t.Helper()
	tally, letters := cause.NewTally(nil), make([]*letter.Letter, len(drafts))
	tally.CompareWith(standard)
	for i, d := range drafts {
		letters[i] = r.Read(d.message())
		tally.Add(letters[i])
	}
	for _, c := range tally.Groups()[0].Clues {
		where, err := filter.Compile(c.Where)
		if err != nil {
			t.Fatal(err)
		}
		f := found{text: c.Text}
		for i, l := range letters {
			if where.Test(l) == filter.Match {
				f.selects = append(f.selects, i)
			}
		}
		if len(f.selects) != c.Count {
			t.Errorf("%q counts %d, and %s selects %d", c.Text, c.Count, c.Where, len(f.selects))
		}
		clues = append(clues, f)
	}
	return clues
}

// fault spoils the messages from first up to end, and should give a clue with these words.
type fault struct {
	first, end int
	words      string
	spoil      func(*draft)
}

func expectFaults(t *testing.T, drafts []*draft, standard clue.Standard, faults ...fault) {
	t.Helper()
	for _, f := range faults {
		for _, d := range drafts[f.first:f.end] {
			f.spoil(d)
		}
	}
	clues := investigate(t, reader, drafts, standard)
	for _, f := range faults {
		i := slices.IndexFunc(clues, func(c found) bool { return strings.Contains(c.text, f.words) })
		if i < 0 {
			t.Errorf("no clue says %q", f.words)
			continue
		}
		if got := clues[i].selects; len(got) != f.end-f.first || got[0] != f.first || got[len(got)-1] != f.end-1 {
			t.Errorf("%q selects %v, want %d to %d", clues[i].text, got, f.first, f.end-1)
		}
		clues = slices.Delete(clues, i, i+1)
	}
	for _, c := range clues {
		t.Errorf("a clue too many, for %d: %s", len(c.selects), c.text)
	}
}

func set(name string, value any) func(*draft) { return func(d *draft) { d.body[name] = value } }

func unset(names ...string) func(*draft) {
	return func(d *draft) {
		for _, name := range names {
			delete(d.body, name)
		}
	}
}

func cut(d *draft) { d.body, d.raw = nil, `{"id": "ORD-1", "total": 1` }

func lastItem(d *draft) object {
	items := d.body["items"].([]any)
	return items[len(items)-1].(object)
}

func TestFourFaultsGiveFourClues(t *testing.T) {
	for _, size := range []int{5, 60, 150} {
		t.Run(fmt.Sprint(size, " of each"), func(t *testing.T) {
			drafts := healthy(650)
			for _, d := range drafts[600:] { // The same faults in another group must not be selected.
				d.origin, d.body["total"], d.body["customer"] = "shipping", "1", nil
			}
			expectFaults(t, drafts, clue.Standard{},
				fault{0, size, "does not parse as JSON", cut},
				fault{150, 150 + size, "body.total is text, and a number in", set("total", "12.50")},
				fault{300, 300 + size, "body.currency is missing", unset("currency")},
				fault{450, 450 + size, "body.customer is null", set("customer", nil)},
			)
		})
	}
}

func TestHealthyVarietyGivesNoClue(t *testing.T) {
	for n := 590; n < 602; n++ {
		expectFaults(t, healthy(n), clue.Standard{})
	}
}

func TestAFieldThatMayBeOptionalRanksLast(t *testing.T) {
	drafts := healthy(600)
	for i, d := range drafts {
		if i%10 < 7 {
			d.body["phone"] = "555"
		}
		if i < 30 {
			unset("currency")(d)
		}
	}
	if clues := investigate(t, reader, drafts, clue.Standard{}); len(clues) != 2 || !strings.HasPrefix(clues[1].text, "body.phone") {
		t.Errorf("got %v", clues)
	}
}

func TestXMLBesideJSONIsNotOfTheWrongKind(t *testing.T) {
	tally := cause.NewTally(nil)
	for i := range 90 {
		m := &message.Message{Body: fmt.Appendf(nil, `{"total":%d}`, i)}
		if i%3 == 0 {
			m.Properties.ContentType, m.Body = "application/xml", fmt.Appendf(nil, "<total>%d</total>", i)
		}
		if i%6 == 0 {
			m.Body = fmt.Appendf(nil, "<order>%s</order>", m.Body)
		}
		tally.Add(reader.Read(m))
	}
	if clues := tally.Groups()[0].Clues; len(clues) > 0 {
		t.Errorf("got %v", clues)
	}
}

func TestKindsOfClue(t *testing.T) {
	for _, f := range []fault{
		{0, 40, "body.currency is empty", set("currency", "")},
		{0, 40, "body.items is an empty array", set("items", []any{})},
		{0, 40, "body.items[*].qty is text", func(d *draft) { lastItem(d)["qty"] = "2" }},
		{0, 40, "body.items[*].sku is missing", func(d *draft) { delete(lastItem(d), "sku") }},
		{0, 40, "body.currency and body.total are missing", unset("currency", "total")},
		{0, 3, "too large or too deep", func(d *draft) { d.body, d.raw = nil, strings.Repeat("[", 600)+strings.Repeat("]", 600) }},
		{0, 40, "the body is empty", func(d *draft) { d.body = nil }},
		{0, 40, "body is an array, and an object in", func(d *draft) { d.body, d.raw = nil, "[1]" }},
		{0, 90, "in 510 others; the type is v2", func(d *draft) { d.kind, d.body["total"] = "v2", "1" }},
		{0, 500, `headers.tenant is 77 in 83%`, func(d *draft) { d.headers["tenant"] = message.Int64(77) }},
		{0, 600, "the type is order.placed", func(d *draft) { d.kind = "order.placed" }},
		{0, 90, "the type is shop.Refund", func(d *draft) { d.headers["__TypeId__"] = message.String("shop.Refund") }},
		{0, 40, "headers.service is missing", func(d *draft) { delete(d.headers, "service") }},
		{0, 40, "headers.tenant is text, and a number in", func(d *draft) { d.headers["tenant"] = message.String("7") }},
		{0, 200, "a burst: they failed within", func(d *draft) { d.at = start + 90_000 + d.at%120 }},
	} {
		t.Run(f.words, func(t *testing.T) { expectFaults(t, healthy(600), clue.Standard{}, f) })
	}
}

func TestADateInAnotherForm(t *testing.T) {
	dated := func(n int) []*draft {
		drafts := healthy(n)
		for i, d := range drafts {
			d.body["due"] = fmt.Sprintf("2026-12-%02dT09:00:00Z", 1+i%28)
		}
		return drafts
	}
	for _, standard := range []clue.Standard{{}, {Good: goodProfile(dated(500))}} {
		expectFaults(t, dated(600), standard)
		expectFaults(t, dated(600), standard,
			fault{0, 40, "body.due is text of another form", set("due", "25/12/2026")},
			fault{50, 70, "body.due is a date like", set("due", "2026-12-25")},
		)
	}
}

func TestATypeIsNotBlamedForTheFieldsOfAnother(t *testing.T) {
	drafts := healthy(600)
	for i, d := range drafts {
		d.kind = "order"
		if i >= 550 {
			d.kind, d.body = "refund", object{"id": d.body["id"], "reason": "late"}
		}
	}
	expectFaults(t, drafts, clue.Standard{},
		fault{0, 30, "body.currency is missing", unset("currency")}, fault{0, 550, "the type is order", func(*draft) {}})
}

func TestArgumentsOfATaskAreToldApart(t *testing.T) {
	drafts := healthy(600)
	for i, d := range drafts {
		d.headers = message.Table{"task": message.String("shop.charge"), "id": message.String("1"), "lang": message.String("py")}
		d.body, d.raw = nil, fmt.Sprintf(`[[%d, "EUR"], {"total": 5}, {"chain": null}]`, i)
	}
	expectFaults(t, drafts, clue.Standard{}, fault{0, 20, "body[0][0] is text", func(d *draft) { d.raw = `[["7", "EUR"], {"total": 5}, {"chain": null}]` }})
}

func goodProfile(drafts []*draft) *clue.Profile {
	good := clue.NewGoodProfile()
	for _, d := range drafts {
		good.Add(reader.Read(d.message()))
	}
	return good
}

func TestComparisonWithGoodMessages(t *testing.T) {
	like := clue.Standard{Good: goodProfile(healthy(500))}
	expectFaults(t, healthy(600), like)
	expectFaults(t, healthy(600), like,
		fault{0, 600, "body.total is text here, and a number in all 500 good messages", set("total", "12.50")},
		fault{0, 590, "body.rush is missing here, and present in all 500 good messages", unset("rush")},
		fault{100, 130, `body.currency is "EURO" here`, set("currency", "EURO")},
		fault{200, 240, "body.wrap is present here, and in none of 500", set("wrap", true)},
		fault{300, 310, "body.items[*].qty is negative here", func(d *draft) { lastItem(d)["qty"] = -1 }},
	)
}

func loadSchema(t *testing.T, source string) *schema.Schema {
	path := filepath.Join(t.TempDir(), "order's schema.json")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := schema.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestComparisonWithASchema(t *testing.T) {
	standard := clue.Standard{Schema: loadSchema(t, `{"required": ["currency"], "properties": {"total": {"type": "number"},
		"currency": {"enum": ["EUR", "USD", "GBP"]}, "items": {"items": {"properties": {"qty": {"minimum": 1}}}}}}`)}
	expectFaults(t, healthy(600), standard)
	expectFaults(t, healthy(600), standard,
		fault{0, 500, "body.total is text, and the schema wants a number", set("total", "12.50")},
		fault{10, 20, "body.currency is missing, and the schema requires it", unset("currency")},
		fault{30, 50, `body.currency is none of the schema's ["EUR","USD","GBP"]`, set("currency", "EURO")},
		fault{60, 90, "body.items[*].qty is below the schema's minimum of 1", func(d *draft) { lastItem(d)["qty"] = 0 }},
		fault{590, 600, "does not parse", cut},
	)
}

func TestMaskedValuesStayOutOfClues(t *testing.T) {
	masked := *reader
	masked.Mask, _ = mask.New([]string{"tenant"}, []string{"customer", "currency"})
	drafts := healthy(600)
	for i, d := range drafts[:550] {
		d.headers["tenant"], d.body["currency"] = message.String("secret"), "secret"
		if i < 50 {
			d.body["customer"], d.body["total"] = nil, "1"
		}
	}
	for _, standard := range []clue.Standard{{}, {Good: goodProfile(healthy(500))}} {
		if clues := investigate(t, &masked, drafts, standard); len(clues) != 1 || !strings.Contains(clues[0].text, "body.total is text") {
			t.Errorf("got %v", clues)
		}
	}
}

func TestCluesAreTheSameInAnyOrder(t *testing.T) {
	drafts := healthy(3000)
	for i, d := range drafts[:900] {
		[]func(*draft){cut, set("total", "1"), unset("currency")}[i%3](d)
		d.at = start + int64(i%700)
	}
	clues := func() []clue.Clue {
		tally := cause.NewTally(nil)
		for _, d := range drafts {
			tally.Add(reader.Read(d.message()))
		}
		return tally.Groups()[0].Clues
	}
	want := clues()
	rand.New(rand.NewPCG(2, 2)).Shuffle(len(drafts), reflect.Swapper(drafts))
	if got := clues(); len(want) != 4 || !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

// Whatever the bodies are like, investigate must find that each filter selects its count.
func TestEveryFilterSelectsItsCount(t *testing.T) {
	keys := []string{"a", "in", "not", "nil", "a.b", "a b", "*", "#", "0", "é", `q\"`, `\\`, "@this", "", `\u0061`, "type", `\n`, "12345678901234567890"}
	scalars := []string{`1`, `1.0`, `-3`, `1e999`, `"x"`, `"it's \"so\""`, `""`, `null`, `true`, `[]`, `{}`}
	var value func(r, rare *rand.Rand, depth int) string
	value = func(r, rare *rand.Rand, depth int) string {
		var parts []string
		shape, text := r.IntN(3), scalars[r.IntN(len(scalars))]
		for range r.IntN(5) * min(depth, 1) * min(shape, 1) {
			part := value(r, rare, depth-1)
			if shape == 2 {
				part = `"` + keys[r.IntN(len(keys))] + `":` + part
			}
			if rare.IntN(25) > 0 {
				parts = append(parts, part)
			}
		}
		switch {
		case rare.IntN(25) == 0:
			return scalars[rare.IntN(len(scalars))]
		case depth == 0 || shape == 0:
			return text
		case shape == 1:
			return "[" + strings.Join(parts, ",") + "]"
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	checked := 0
	for seed := range uint64(120) {
		batch := func(stream uint64) []*draft {
			rare, drafts := rand.New(rand.NewPCG(seed, stream)), healthy(40)
			for _, d := range drafts {
				d.body, d.raw = nil, `{"x":`+value(rand.New(rand.NewPCG(seed, 0)), rare, 3)+"}"
				d.kind = []string{"", "a", "a", "b\n"}[rare.IntN(1+int(seed%4))]
			}
			return drafts
		}
		checked += len(investigate(t, reader, batch(1), clue.Standard{}))
		checked += len(investigate(t, reader, batch(1), clue.Standard{Good: goodProfile(batch(2))}))
	}
	if checked < 400 {
		t.Errorf("only %d clues were checked", checked)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before, tally := heap(), cause.NewTally(nil)
	for i := range 30_000 {
		d := draft{
			raw: fmt.Sprintf(`{"k%d":{"k%[1]d":1}}`, i), kind: fmt.Sprint("t", i), origin: fmt.Sprint("q", i%300), at: start + int64(i),
			headers: message.Table{fmt.Sprint("h", i/1000): message.String(fmt.Sprintf("%0100d", i))},
		}
		tally.Add(reader.Read(d.message()))
	}
	if grown := heap() - before; grown > 60<<20 {
		t.Errorf("the tally holds %d MiB", grown>>20)
	} else {
		t.Logf("the tally holds %d MiB", grown>>20)
	}
	runtime.KeepAlive(tally)
}
