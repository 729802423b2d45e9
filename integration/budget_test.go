package integration

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func gzipped(contentType, id, text string) amqp.Publishing {
	var body bytes.Buffer
	w := gzip.NewWriter(&body)
	_, _ = w.Write([]byte(text)) // A buffer takes everything.
	_ = w.Close()
	return amqp.Publishing{MessageId: id, ContentType: contentType, ContentEncoding: "gzip", Body: body.Bytes()}
}

// costlyBodies are a few kilobytes each. Unbounded, the first prints 500 MB and the second takes 1.6 GB to decode.
func costlyBodies() []amqp.Publishing {
	return []amqp.Publishing{
		gzipped("application/json", "m0", strings.Repeat("[", 500)+strings.Repeat("1,", 499_999)+"1"+strings.Repeat("]", 500)),
		gzipped("application/yaml", "m1", "card: '4111'\nlist: ["+strings.Repeat("1,", 5_000_000)+"]"),
		gzipped("application/json", "m2", `{"c\u0061rd":"4111","list":[`+strings.Repeat("1,", 2_100_000)+"1]}"),
	}
}

func TestABodyPastItsBudgetIsShownInPartAndReplayedWhole(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		sent := costlyBodies()
		s.fail(billing, sent...)

		s.run(0, "peek", dlq, "--where", `message_id == "m1"`, "-o", "json").Says("limit of 150,000 values")
		out := s.run(0, "peek", dlq, "--full")
		if len(out.Stdout) > 1<<20 {
			t.Fatalf("printed %d bytes", len(out.Stdout))
		}
		out.Says("too deeply to indent", "limit of 150,000 values", "limit of 2,000,000 values", "these are the first")
		s.run(0, "groups", dlq)

		s.change(0, "replay", dlq, "--all")
		for i, got := range s.holds(billing, ids(len(sent))) {
			if !bytes.Equal(got.Body, sent[i].Body) {
				t.Errorf("the body of %s changed", got.MessageId)
			}
		}
	})
}

func TestNothingJudgesOrRevealsABodyThatWasNotDecoded(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, costlyBodies()[1:]...)

		s.run(0, "discard", dlq, "--where", "body.card == nil", "--yes").Says("Discarded 0 of 0")
		s.start("replay", dlq, "--all", "--set", "card=0", "--yes").wait().Says("limit of 2,000,000 values")
		s.configure("default_profile = 'masked'\n[profiles.masked]\nmask_body = ['card']")
		for _, flags := range [][]string{nil, {"--full"}, {"-o", "json"}} {
			s.run(0, append([]string{"peek", dlq}, flags...)...).Says("hidden").Hides(`"4111`, `'4111`)
		}
		s.holds(dlq, []string{"m1", "m2"})
	})
}

func TestALargeOrdinaryBodyIsFilteredAndEdited(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		const line = `{"sku":"SKU-000123","quantity":3,"price":10.50,"tags":["a","b"],"gift":false}`
		order := func(currency string) string {
			return `{"lines":[` + strings.Repeat(line+",", 200_000) + line + `],"currency":"` + currency + `"}`
		}
		s.fail(billing, amqp.Publishing{MessageId: "m0", ContentType: "application/json", Body: []byte(order("EURO"))})

		if got := s.read("peek", dlq); got[0].Text != order("EURO") {
			t.Errorf("peek printed %d bytes of the body", len(got[0].Text))
		}
		s.change(0, "replay", dlq, "--where", `body.currency == "EURO"`, "--set", "currency=EUR")
		if got := s.holds(billing, ids(1)); string(got[0].Body) != order("EUR") {
			t.Errorf("%d bytes arrived", len(got[0].Body))
		}
	})
}
