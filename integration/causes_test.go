package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// faults are what is wrong with some plain rejects, in turn. The last of each five is sound.
var faults = []struct{ clue, body string }{
	{"does not parse", `{"n":%d,"total":5,"currency":"EUR","customer":{"id":`},
	{"body.total is text", `{"n":%d,"total":"5","currency":"EUR","customer":{"id":1}}`},
	{"body.currency is missing", `{"n":%d,"total":5,"customer":{"id":1}}`},
	{"body.customer is null", `{"n":%d,"total":5,"currency":"EUR","customer":null}`},
	{"", soundOrder},
}

const soundOrder = `{"n":%d,"total":5,"currency":"EUR","customer":{"id":1}}`

func withBodies(count int, body func(n int) string) []amqp.Publishing {
	all := orders(0, count)
	for n := range all {
		all[n].Body = fmt.Appendf(nil, body(n), n)
	}
	return all
}

func (s *shop) plainRejects() {
	s.fail(billing, withBodies(600, func(n int) string { return faults[n%len(faults)].body })...)
}

type clueJSON struct {
	Text, Where string
	Count       int
}

func (o *operator) clues(args ...string) []clueJSON {
	o.tb.Helper()
	out := o.run(0, append([]string{"groups", "-o", "json"}, args...)...)
	return sim.Decode[struct{ Groups []struct{ Clues []clueJSON } }](out).Groups[0].Clues
}

// selectsItsMessages checks that there is a clue for each fault, and none besides.
func (s *shop) selectsItsMessages(clues []clueJSON) {
	s.tb.Helper()
	if len(clues) != 4 {
		s.tb.Fatalf("got %+v", clues)
	}
	for i, fault := range faults[:4] {
		at := slices.IndexFunc(clues, func(c clueJSON) bool { return strings.Contains(c.Text, fault.clue) })
		if at < 0 {
			s.tb.Fatalf("no clue says %q: %+v", fault.clue, clues)
		}
		var selected []string
		for _, m := range s.read("peek", dlq, "--where", clues[at].Where) {
			selected = append(selected, m.MessageID)
		}
		if want := ids(600, func(n int) bool { return n%len(faults) == i }); !slices.Equal(selected, want) || clues[at].Count != len(want) {
			s.tb.Errorf("%+v selects %v", clues[at], selected)
		}
	}
}

func TestPlainRejectsGiveClues(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.plainRejects()
		s.selectsItsMessages(s.clues(dlq))
		s.run(0, "groups", dlq).Says("clue  120  body.total is text", `kind(body.total) == "text"'`)

		narrowed := s.clues(dlq, "--where", "body.n < 100 || body.n < 0")[0]
		if selected := s.read("peek", dlq, "--where", narrowed.Where); len(selected) != 20 || narrowed.Count != 20 {
			t.Errorf("%+v selects %d", narrowed, len(selected))
		}

		s.write("order.json", `{"required": ["currency"], "properties": {"total": {"type": "number"}, "customer": {"type": "object"}}}`)
		s.selectsItsMessages(s.clues(dlq, "--schema", "order.json"))
		s.holds(dlq, ids(600))
	})
}

func TestComparisonWithAStreamRangeOrAnArchive(t *testing.T) {
	eachStream(t, func(t *testing.T, s *shop) {
		s.plainRejects()
		s.Publish("", "log", withBodies(700, func(n int) string {
			if n >= 500 {
				return faults[1].body // The fault began here, so these are no standard.
			}
			return soundOrder
		})...)
		s.run(0, "groups", dlq, "--like", "log", "--to", "499").Says("body.total is text here, and a number in all 500 good messages")
		s.run(0, "groups", dlq, "--like", "log").Says("700 good messages").Hides("body.total")
		s.run(0, "export", "log", "--to", "499", "--out", "good.jsonl")
		s.selectsItsMessages(s.clues(dlq, "--like", "good.jsonl"))

		s.Publish("", shipping, orders(0, 1)...)
		if out := s.start("groups", dlq, "--like", shipping).wait().Says("--like", "stream"); out.Code == 0 {
			t.Errorf("a queue was taken for good messages: %s", out)
		}
		if s.holds(shipping, ids(1))[0].Redelivered {
			t.Error("the live queue was looked at")
		}
		s.run(1, "groups", dlq, "--like", "godo.jsonl").Says("godo.jsonl")
		s.run(2, "groups", dlq, "--like", "good.jsonl", "--by", "origin").Says("leave out --by")
	})
}

func TestUIFixesAndReplaysAClue(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.plainRejects()
		ui := s.ui("open", dlq).sees("600 of 600 read", "└ body.currency is missing")
		ui.press(tab, "jjj").sees("Messages where body.currency is missing", "1 of 120", "m2 ")
		ui.press("f", "currency+=EUR", enter).sees("Replay 120 messages", `+ body.currency: "EUR"`)
		ui.agrees().sees("Done: 120 messages replayed").press(enter).sees("480 held").loses("body.currency is missing").quit()
		s.holds(billing, ids(600, func(n int) bool { return n%len(faults) == 2 }))
		s.holds(dlq, ids(600, func(n int) bool { return n%len(faults) != 2 }))
	})
}

func TestTheRootIsShownAndSelectedAlike(t *testing.T) {
	t.Parallel()
	o := newOperator(t, nil)
	file := o.write("spring.jsonl", `{"acemq_archive":1,"body":"{}","headers":{"x-original-exchange":"shop","x-exception-message":"could not execute statement",`+
		`"x-exception-stacktrace":"a.DataException: could not execute statement\n\tat a.B.c(B.java:1)\n`+
		`Caused by: org.postgresql.util.PSQLException: numeric field overflow\n\tat com.shop.Orders.save(Orders.java:42)"}}`+"\n")
	o.run(0, "groups", "--file", file).Says("PSQLException: numeric field overflow").Hides("could not execute")
	o.run(0, "peek", "--file", file, "--full", "--where", `root_error == "numeric field overflow"`).
		Says("root ", "com.shop.Orders.save (Orders.java:42)", "inside ")
	ui := o.ui("open", "--file", file).sees("PSQLException: numeric field overflow")
	ui.press(enter, "3").sees("Error     numeric field overflow", "At        com.shop.Orders.save", "Inside a.DataException").quit()
}
