package convention_test

import (
	"testing"

	"github.com/acemq/acemq-tui/internal/triage/convention"
)

func TestOnlyAMessagesOwnReplaysCount(t *testing.T) {
	for _, c := range []struct {
		name, in, from, to string
		// sendTo is where the next replay goes.
		sendTo string
		want   int
	}{
		{"from this queue", "ship.dlq", "ship.dlq", "", "ship", 3},
		{"from its parking queue", "ship.dlq", "ship.parked", "", "ship", 3},
		{"from the parking queue of a shared one", "graveyard", "graveyard.parked", "", "ship", 3},
		{"now parked", "ship.parked", "graveyard", "", "ship", 3},
		{"from another step's queue", "ship.dlq", "pay.dlq", "", "ship", 0},
		{"to another step that shares the queue", "all.dlq", "all.dlq", "pay", "ship", 0},
		{"to this step from anywhere", "ship.dlq", "pay.dlq", "ship", "ship", 3},
		{"by way of a queue that hands it on", "ship.dlq", "ship.dlq", "intake", "intake", 3},
	} {
		m := parse(t, `"headers":{"x-death":[{"queue":"ship","reason":"rejected"}],"acemq-replay-count":3,`+
			`"acemq-replayed-from":`+quote(c.from)+`,"acemq-replayed-to":`+quote(c.to)+`}`)
		m.Queue = c.in
		set := new(convention.Set).StampingFirstFailure()
		f := set.Explain(m)
		p, err := set.Prepare(&f, m, convention.Replay{From: c.in, To: c.sendTo, At: now})
		if err != nil {
			t.Fatal(err)
		}
		stamped, _ := p.Message.Headers.Int("acemq-replay-count")
		if got := convention.ReplaysTo(c.sendTo, m, &f); got != c.want || int(stamped) != c.want+1 {
			t.Errorf("%s: %d replays, and the next is stamped %d; want %d", c.name, got, stamped, c.want)
		}
	}
}
