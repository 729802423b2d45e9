package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// twoCauses has shipping refuse orders 0 to 99, and billing time out on 100 to 299.
func (s *shop) twoCauses() {
	all := orders(0, 300)
	for n := range all {
		all[n].Headers = amqp.Table{"x-error": fmt.Sprintf("gateway timed out after %d ms", 3000+n)}
		if n < 100 {
			all[n].Headers = amqp.Table{"x-error": "no such carrier"}
		}
	}
	s.fail(shipping, all[:100]...)
	s.fail(billing, all[100:]...)
}

func (o *operator) triage() *terminal {
	o.tb.Helper()
	return o.ui("open", dlq).sees("300 of 300 read", "300 held", "no such carrier", "m0")
}

func TestUIReplaysTheLargestCauseWithACanaryInSixKeys(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		seen := s.consume(true)
		ui := s.ui().sees("›"+dlq, "300 failed")
		for _, step := range [6]struct{ key, shows string }{
			{enter, "300 of 300 read"}, {tab, "Messages of gateway timed out"}, {"r", "Replay 200 messages"},
			{"c", "How many go first"}, {enter, "│  y replay"}, {"y", "watching the 10 sent"},
		} {
			ui.press(step.key).sees(step.shows)
		}
		ui.sees("Done: 200 messages replayed", "0 failed again").press(enter).sees("100 held", "200 moved out").loses("gateway").quit()
		if got := seen(); !slices.Equal(got, ids(300)[100:]) {
			t.Errorf("billing got %v", got)
		}
		s.holds(dlq, ids(100))
		s.holds(audit, nil)
	})
}

func TestUICanaryStopsAReplayThatFailsAgain(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		seen := s.consume(false)
		ui := s.triage().press(tab, "r").sees("Replay 200").press("c5", enter).sees("--canary 5").agrees()
		ui.sees("Not finished: 5 messages replayed", "5 failed again", "the canary stopped the run").quit()
		s.AwaitDepth(dlq, 300)
		if got := seen(); len(got) != 5 {
			t.Errorf("billing got %v", got)
		}
	})
}

func TestUIFixesAFieldOfOneOrderAndReplaysOnlyIt(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		ui := s.triage().press("/", "body.th", tab).sees("/ body.third")
		ui.press(ctrlU, "orign == 1").sees(`did you mean`).press(ctrlU, "body.n == 217").sees("1 of 300 match", "m217")
		ui.press(enter, "f", "curency=EUR", enter).sees("Replay 0 messages", "Staying").press("y").sees("no message would move")
		ui.press("n", "f", "cur", tab, "=EUR", enter).sees("Replay 1 message", `- body.currency: "EURO"`, `+ body.currency: "EUR"`)
		ui.agrees().sees("Done: 1 message replayed").quit()
		if got := s.holds(billing, []string{"m217"})[0].Body; string(got) != `{"n":217,"third":1,"currency":"EUR"}` {
			t.Errorf("billing got %s", got)
		}
		s.holds(dlq, ids(300, func(n int) bool { return n != 217 }))
	})
}

func TestUIKeepsAnInvalidEditForAnotherTry(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		// The second edit works only on what the first one left.
		o := s.editingWith(`sed -e 's/UNQUOTED/"EUR"/; s/"EURO"/UNQUOTED/; s/gateway timed.*ms/mended/' "$1" >edited && cat edited >"$1"`)
		ui := o.triage().press("/m217", enter).sees("1 of 1 ", "m217").press("e").sees("The edit is not valid")
		ui.press("e").sees("Replay 1 message", `+ body.currency: "EUR"`).press("E").sees("mended", `+ body.currency: "EUR"`)
		ui.agrees().sees("Done: 1 message replayed").quit()
		if d := s.holds(billing, []string{"m217"})[0]; string(d.Body) != `{"n":217,"third":1,"currency":"EUR"}` || d.Headers["x-error"] != "mended" {
			t.Errorf("billing got %s with %v", d.Body, d.Headers)
		}
		s.holds(dlq, ids(300, func(n int) bool { return n != 217 }))
	})
}

func TestUIDiscardsJunkAndUndoes(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		ui := s.triage().press(tab, "j").sees("Messages of no such carrier").press("d").sees("Discard 100 messages")
		ui.agrees().sees("Done: 100 messages discarded").press(enter).sees("200 held")
		ui.press("u").sees("Undo: put 100 messages back").agrees().sees("Done: 100 messages put back")
		ui.press(enter).sees("100 new: R takes them").press("u").sees("no discard or park to undo")
		ui.press("H").sees("undone", "2 runs").press("j", enter).sees("100 matched, 100 moved").quit()
		s.holds(dlq, slices.Concat(ids(300)[100:], ids(100)))
	})
}

func TestUIParksMarkedRowsAndUndoes(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		ui := s.triage().press("  ").sees("2 marked").press("=").sees("- is m0", "+ body.n: 1").press(esc).sees("2 marked")
		ui.press("jjv").sees("5 marked").press("p").sees("Park 5 messages", "does not exist").agrees().sees("Done: 5 messages parked")
		s.AwaitDepth("orders.parked", 5)
		ui.press("u").sees("Undo: put 5 messages back").agrees().sees("Done: 5 messages put back").quit()
		s.holds(dlq, slices.Concat(ids(300)[5:], ids(5)))
		s.holds("orders.parked", nil)
	})
}

func TestUIJumpsInAStreamAndReplaysARange(t *testing.T) {
	eachStream(t, func(t *testing.T, s *shop) {
		s.Publish("", "log", orders(0, 3000)...)
		ui := s.ui("open", "log").sees("offsets 0 to 2999", "at 2999")
		ui.press("o137", enter).sees("at 137", "m137").press(" ", "o412", enter).sees("137 to 412 marked").press(" d").sees("nothing can be removed")
		ui.press("r").sees("Staying").press("t", "a queue", enter, billing, enter).sees("Replay 276 messages", "--from 137 --to 412", "nothing is removed")
		ui.agrees().sees("Done: 276 messages replayed").press(enter).sees("at 412")
		s.holds(billing, ids(413)[137:])

		ui.press("/body.n % 1000 == 777", enter).sees("at 777").press("n").sees("at 1777").press(enter).sees(`"n": 1777`).press(esc).sees("at 1777")
		for _, way := range []struct{ key, end string }{{pageUp, " m0 "}, {pageDown, " m2999 "}} { // Further than the browser keeps.
			ui.repeats(way.key, way.end)
		}
		ui.press("g").sees("at 0").press("F").sees("following", "at 2999")
		s.Publish("", "log", orders(3000, 5)...)
		ui.sees("m3004").press(esc).loses("following")

		s.run(0, "stream", "offsets", "log", "--set", "ledger.Ledger=40", "--yes")
		ui.press("O").sees("ledger.Ledger is at 40").press(enter).sees(" m40 ", "at 40 ─").press("jS").sees("ledger.Ledger is at 40")
		ui.press(enter).agrees().sees("Stored offset 41 for ledger").quit()
		s.run(0, "stream", "offsets", "log", "-o", "json").Says(": 41")
	})
}

func TestUIsCommandSelectsTheSameMessages(t *testing.T) {
	for name, c := range map[string]struct {
		choose func(*terminal)
		want   []string
	}{
		"a filtered cause": {func(ui *terminal) {
			ui.press("/body.third == 1", enter, tab).sees("Messages of gateway", "1 of 67")
		}, ids(300, func(n int) bool { return n >= 100 && n%3 == 1 })},
		"all that match words": {func(ui *terminal) { ui.press("/timed m29").sees("10 of 300 match").loses("so far").press(enter, "a") }, ids(300)[290:]},
		"one row":              {func(ui *terminal) { ui.press("G") }, ids(300)[299:]},
		"many marks":           {func(ui *terminal) { ui.press("G ", strings.Repeat("k", 19), "v") }, ids(300)[280:]},
	} {
		t.Run(name, func(t *testing.T) {
			eachClassicShop(t, func(t *testing.T, s *shop) {
				s.twoCauses()
				ui := s.triage()
				c.choose(ui)
				ui.press("r").sees(fmt.Sprintf("Replay %d message", len(c.want)), "C copy command")
				shown, command := ui.screen(), ui.press("C").copied()
				if !strings.Contains(shown, command[:min(len(command), 15)]) {
					t.Errorf("copied %s from\n%s", command, shown)
				}
				late := orders(2902, 1) // It matches every rule above, but was not in the plan.
				late[0].Headers = amqp.Table{"x-error": "gateway timed out after 9 ms"}
				s.AwaitDepth(dlq, 300)
				s.fail(billing, late...)

				s.paste(command)
				s.holds(billing, c.want)
				ui.quit()
			})
		})
	}
}

func TestUIExportsAndOpensAnArchive(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		ui := s.triage().press(enter).sees(`"currency": "EURO"`)
		if got := ui.press("C").copied(); got != string(orders(0, 1)[0].Body) {
			t.Errorf("copied %q", got)
		}
		ui.press("]").sees(`"n": 1`).press("S", enter).sees("Wrote 35 B").press("4").sees("rejected in shipping", "Goes to   shipping")
		if saved, err := os.ReadFile(filepath.Join(s.home, "m1.body")); err != nil || !slices.Equal(saved, orders(1, 1)[0].Body) {
			t.Errorf("saved %q, %v", saved, err)
		}
		ui.press(esc).sees("Causes").press(tab, "x", "late.jsonl", enter).sees("Wrote 200 messages").quit()

		offline := newOperator(t, nil).ui("open", "--file", filepath.Join(s.home, "late.jsonl")).sees("200 of 200 read", "m100")
		offline.press("d").sees("nothing can be removed").quit()
		offline.neverWrote("DISCONNECTED")

		ui = s.ui().sees(dlq).press("O", "late.jsonl", enter).sees("200 of 200 read", "m100")
		ui.press(tab, ":import", enter, audit, enter).sees("Import 200 messages").agrees().sees("Done: 200 messages imported").quit()
		s.holds(audit, ids(300)[100:])
		s.holds(dlq, ids(300))
	})
}
