package cause

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
)

const start = 1798167600

var reader = func() *letter.Reader {
	decoder, _ := payload.NewDecoder(payload.Options{})
	return &letter.Reader{Conventions: &convention.Set{}, Decoder: decoder}
}()

func dead(origin, text string, at int64, body string) *message.Message {
	return &message.Message{
		Properties: message.Properties{ContentType: "application/json"}, Body: []byte(body),
		Headers: message.Table{
			"x-exception-message": message.String(text), "x-first-death-queue": message.String(origin), "service": message.String(origin),
			"x-death": message.Array{message.Table{"queue": message.String(origin), "reason": message.String("rejected"), "time": message.Timestamp(at)}},
		},
	}
}

func tally(messages []*message.Message) *Tally {
	t := NewTally(nil)
	for _, m := range messages {
		t.Add(reader.Read(m))
	}
	return t
}

// incident has six causes. Only the last, which starts late, has anything to set it apart.
func incident() []*message.Message {
	r := rand.New(rand.NewPCG(1, 1))
	messages := make([]*message.Message, 12_000)
	for i := range messages {
		origin, tenant, at := "billing", r.IntN(50), start+r.Int64N(7200)
		texts := []string{
			fmt.Sprintf("POST /charges/%08x: HTTP 401", r.Uint32()),
			fmt.Sprintf("POST /charges/%08x: HTTP 503", r.Uint32()),
			fmt.Sprintf("dial 10.0.%d.%d:5432: timed out after %dms", r.IntN(256), r.IntN(256), r.IntN(9000)),
			fmt.Sprintf("dial 10.0.%d.%d:5432: timed out after %dms", r.IntN(256), r.IntN(256), r.IntN(9000)),
			fmt.Sprintf("mailbox %c.user%d@example.org is full", 'a'+r.IntN(26), i),
			fmt.Sprintf("ValidationError: no currency for ORD-%06d", i),
		}
		switch i % 6 {
		case 3:
			origin = "shipping"
		case 5:
			tenant, at = 7, start+3600+r.Int64N(3600)
		}
		messages[i] = dead(origin, texts[i%6], at, fmt.Sprintf(`{"order":%d,"tenant":%d,"live":true}`, i, tenant))
		if i < 60 {
			messages[i].Headers["acemq-replay-count"] = message.Int32(1)
		}
	}
	return messages
}

func TestSixCausesInAnyOrder(t *testing.T) {
	messages, texts := incident(), map[string]bool{}
	for _, m := range messages {
		texts[m.Headers.Text("x-exception-message")] = true
	}
	groups := tally(messages).Groups()
	if len(texts) <= 10_000 || len(groups) != 6 {
		t.Fatalf("%d distinct errors gave %d groups", len(texts), len(groups))
	}
	late := IDOf(reader.Read(messages[5]), nil)
	if late != "67e02bfdbf" {
		t.Errorf("a group's id has changed, to %s", late)
	}
	for _, g := range groups {
		sum := 0
		for _, n := range g.Timeline {
			sum += n
		}
		if g.Count != 2000 || sum != 2000 || g.Replayed != 10 || g.Share != 1.0/6 || len(g.Timeline) != len(groups[0].Timeline) {
			t.Errorf("got %+v", g)
		}
		if g.ID != late {
			if len(g.Traits) > 0 || g.Timeline[1] == 0 {
				t.Errorf("got %+v", g)
			}
		} else if fmt.Sprint(g.Traits) != "[body.tenant = 7 in 100%, elsewhere 2%]" || g.First.Unix() < start+3600 ||
			slices.Max(g.Timeline[:len(g.Timeline)/2-1]) > 0 {
			t.Errorf("got %+v", g)
		}
	}
	rand.New(rand.NewPCG(2, 2)).Shuffle(len(messages), reflect.Swapper(messages))
	if shuffled := tally(messages).Groups(); !reflect.DeepEqual(shuffled, groups) {
		t.Errorf("in another order:\n got %+v\nwant %+v", shuffled, groups)
	}
}

func TestNoTraitInRandomData(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 3))
		messages := make([]*message.Message, 20+r.IntN(600))
		for i := range messages {
			fields := map[string]int{"n": i}
			for f := range 20 {
				fields["f"+strconv.Itoa(f)] = r.IntN(2 + f%5)
			}
			body, _ := json.Marshal(fields)
			messages[i] = dead("q"+strconv.Itoa(int(r.ExpFloat64()*6)), "boom", start, string(body))
		}
		for _, g := range tally(messages).Groups() {
			if len(g.Traits) > 0 {
				t.Errorf("seed %d: %d messages gave %v", seed, g.Count, g.Traits)
			}
		}
	}
}

func TestTraitOfASmallGroupInALargeQueue(t *testing.T) {
	messages := incident()
	for i := range 8 {
		m := dead("billing", "rare", start, fmt.Sprintf(`{"order":%d,"items":[{"unit-price":0}]}`, i))
		m.Headers["region"] = message.String("eu")
		messages = append(messages, m)
	}
	want := `[body.items[0]["unit-price"] = 0 in 100%, elsewhere 0% headers["region"] = "eu" in 100%, elsewhere 0%]`
	if got := fmt.Sprint(tally(messages).Groups()[6].Traits); got != want {
		t.Errorf("got %s", got)
	}
}

func TestEndlessDistinctValuesStayBounded(t *testing.T) {
	const total = 40_000
	counts := NewTally(func(l *letter.Letter) (string, string) { return string(l.Body), "" })
	for i := range total {
		body := strconv.Itoa(i)
		if i >= total/2 && i%10 == 0 {
			body = "late"
		}
		counts.Add(reader.Read(dead("q", "boom", start+int64(i), body)))
	}
	groups, sum, samples := counts.Groups(), 0, 0
	for _, g := range groups {
		sum += g.Count
	}
	for _, g := range counts.groups {
		samples += len(g.samples)
	}
	if len(groups) > maxGroups+1 || samples > maxSamples || sum != total || groups[len(groups)-1].ID != OtherID {
		t.Errorf("%d groups count %d messages and keep %d samples", len(groups), sum, samples)
	}
	if g := groups[0]; g.Cause != "late" || g.Count != total/20 {
		t.Errorf("largest: %+v", g)
	}
}

func TestImpossibleTimesAreLeftOut(t *testing.T) {
	groups := tally([]*message.Message{dead("q", "boom", math.MaxInt64, ""), dead("q", "boom", start*1000, ""), {}}).Groups()
	if _, err := json.Marshal(groups); err != nil || groups[0].Count != 2 || !groups[0].Last.IsZero() || groups[1].Cause != "no error recorded" {
		t.Errorf("%+v, %v", groups, err)
	}
}

func BenchmarkAdd(b *testing.B) {
	messages, counts := incident(), NewTally(nil)
	for i := 0; b.Loop(); i++ {
		counts.Add(reader.Read(messages[i%len(messages)]))
	}
}

func BenchmarkGroups(b *testing.B) {
	counts := tally(incident())
	for b.Loop() {
		counts.Groups()
	}
}

// A tally takes a short cut round the masks, and a replay by id does not. They must agree.
func TestATallyMasksACauseAsASelectionDoes(t *testing.T) {
	const value = "plumtreehouse"
	masked := *reader
	masked.Mask = &mask.Mask{}
	for _, c := range []struct{ header, text, body string }{
		{"Authorization", "Bearer " + value, "{}"},
		{"x-context", `{"auth":{"password":"` + value + `"}}`, "{}"},
		{"x-context", base64.StdEncoding.EncodeToString([]byte(`{"password":"` + value + `"}`)), "{}"},
		{"x-context", "user%3Dann%26password%3D" + value, "{}"},
		{"x-context", `a:1:{s:8:"password";s:13:"` + value + `";}`, "{}"},
		{"x-context", "", `{"credentials":{"of":"` + value + `"}}`},
	} {
		for _, text := range []string{"the gateway refused " + value, "the gateway refused it"} {
			m := dead("q", text, start, c.body)
			m.Headers[c.header] = message.String(c.text)
			counts := NewTally(nil)
			id := counts.Add(masked.Read(m))
			if g := counts.Groups()[0]; id != IDOf(masked.Read(m).Shown(), nil) || strings.Contains(fmt.Sprint(g), value) {
				t.Errorf("%+v: got %+v", c, g)
			}
		}
	}
}
