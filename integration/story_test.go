package integration

import (
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestAColleagueReadsTheStoriesOfACauseAndOfAnOrder(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.run(0, "team", "init", "--originals", "--yes")
		s.stock(30, noTwins, nil)
		type listing struct{ Causes []struct{ ID, State string } }
		b := s.colleague()
		causeOf := func(o *operator) struct{ ID, State string } {
			return sim.Decode[listing](o.run(0, "groups", dlq, "-o", "json")).Causes[0]
		}
		id := causeOf(s.operator).ID
		s.run(0, "cause", id, "--fixed", "--note", "release 4.18")
		if got := causeOf(b).State; got != "fixed" {
			t.Fatalf("with only old messages, a colleague sees the cause as %q", got)
		}

		s.consume(false)
		replay, _ := s.change(0, "replay", dlq, "--where", "body.n == 17", "--note", "INC-412")
		s.run(3, "verify", replay.Run, "--wait", "30s")
		if got := causeOf(b).State; got != "regressed" {
			t.Fatalf("once the broker has dead-lettered one anew, a colleague sees the cause as %q", got)
		}
		b.run(0, "cause", id).Says("release 4.18", replay.Run, "1 came back")
		b.run(0, "find", "--where", "body.n == 17", "--history").Says(replay.Run, "INC-412", "it came back, and is in "+dlq)
	})
}

func TestUIMarksACauseAndTellsStories(t *testing.T) {
	s := onOneNode(t, nil)
	s.twoCauses()
	ui := s.triage().sees("all new")
	ui.press("s").sees("no run in the history has moved it").press(esc).sees("Causes")
	ui.press(tab).sees("Enter narrow").press("m").sees("N note").press("N").sees("whoever meets this cause").press("ask Ann", enter).sees("│  y ").agrees()
	ui.sees("known ", "ask Ann").press("s").sees("Story", "noted").press(esc).sees("Causes")
	ui.quit()
	s.holds(dlq, ids(300))
}
