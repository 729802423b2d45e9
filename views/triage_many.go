package views

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/ui"
)

// A triage of many queues holds nothing. Each is let go as soon as it is read, and a run takes the
// planned messages again.

func (t *triage) isMany() bool { return t.source.Many != nil }

// isRemovable reports whether a run can take messages out of the source.
func (t *triage) isRemovable() bool { return t.isQueue() || t.isMany() && !t.source.Many.OnlyStreams }

func (t *triage) placeName(p app.Place) string { return p.Label(t.source.Many.SpansVhosts()) }

// gaps counts the queues that were not read, or not all of them.
func (t *triage) gaps() (n int) {
	for _, q := range t.covered {
		if !q.Error.IsZero() {
			n++
		}
	}
	return n
}

func (t *triage) limitedQueues() (places []app.Place) {
	for _, q := range t.covered {
		if q.Limited {
			places = append(places, q.Place)
		}
	}
	return places
}

// factsOfMany are what facts are for one queue. The looks left are the fewest of any.
func (t *triage) factsOfMany() []ui.Line {
	const few = 5
	s, read, limited, looksLeft := t.status, 0, false, 0
	for _, q := range t.covered {
		read += min(q.Scanned, 1)
		if q.Limited && q.Refused == "" && (!limited || q.LooksLeft < looksLeft) {
			limited, looksLeft = true, q.LooksLeft
		}
	}
	covered := ui.Plain.Textf("%s of %s read in %s", text.Number(s.Scanned), text.Number(s.Total), text.Count(read, "queue"))
	if t.taking {
		covered = ui.Busy(fmt.Sprintf("reading %s of %s", text.Number(s.Scanned), text.Number(s.Total)))
	}
	looks := ui.Plain
	if looksLeft <= few {
		looks = ui.Warn
	}
	return []ui.Line{
		covered, when(t.sought != "", ui.Strong.Text(text.Number(s.Rows)+" found")),
		when(t.gaps() > 0, ui.Warn.Textf("! %s not covered: c says why", text.Count(t.gaps(), "queue"))),
		t.refusedQueues(),
		when(s.Removed > 0, ui.Plain.Text(text.Number(s.Removed)+" moved out")),
		when(limited, looks.Textf("%s left%s", text.Count(looksLeft, "look"), t.protectHint())),
	}
}

func (t *triage) coverageAction() ui.Action {
	return ui.Action{Keys: "c", Hint: "queues", Help: "Show where the cause lies, and what was read of each queue", Run: t.showCoverage}.
		Unless(!t.isMany(), "only one source is open")
}

// showCoverage puts first what is missing, since the rest can be trusted only as far as that allows.
func (t *triage) showCoverage() {
	var missing, shares, read []ui.Line
	for _, q := range slices.SortedFunc(slices.Values(t.covered), func(a, b app.Covered) int { return a.Compare(b.Place) }) {
		name := ui.Strong.Text(t.placeName(q.Place))
		if !q.Error.IsZero() {
			missing = append(missing, ui.Join(ui.Warn.Text("! "), name, ui.Plain.Text(": "+t.whyNotRead(q))))
			continue
		}
		read = append(read, ui.List(name, ui.Plain.Text(q.String()), when(t.sought != "", ui.Plain.Text(text.Number(q.Matched)+" found")),
			when(q.Limited, ui.Dim.Text(text.Count(q.LooksLeft, "look")+" left"))))
	}
	g, _ := t.cause()
	for _, share := range g.Queues {
		shares = append(shares, ui.Join(ui.Plain.Textf("%*s in ", len(text.Number(g.Count)), text.Number(share.Count)),
			ui.Strong.Text(t.placeName(app.Place{Vhost: share.Vhost, Queue: share.Queue})), when(share.Origin != "", ui.Dim.Text(", from "+share.Origin))))
	}
	section := func(heading string, lines []ui.Line) []ui.Line {
		if len(lines) == 0 {
			return nil
		}
		return slices.Concat([]ui.Line{ui.Accent.Text(heading)}, lines, []ui.Line{nil})
	}
	lines := slices.Concat(section("Not covered", missing), section(cause.Brief(g.Title()), shares), section("Read", read))
	if len(lines) == 0 {
		lines = ui.Plain.Lines("No queue has been read.")
	}
	t.session.read("coverage", lines)
}

// spread is the cell that says where a cause lies: its one queue, or how many.
func (t *triage) spread(g cause.Group) string {
	if g.QueueCount() == 1 {
		return t.placeName(app.Place{Vhost: g.Queues[0].Vhost, Queue: g.Queues[0].Queue})
	}
	return text.Count(g.QueueCount(), "queue")
}

// whereabouts is what a row of the causes says of where its messages are, or came from.
func (t *triage) whereabouts(g cause.Group) string {
	if t.isMany() {
		return t.spread(g)
	}
	return g.Origin
}

// ruleQueues are the names and globs that a rule for a cause should watch.
func (t *triage) ruleQueues(g cause.Group) (names []string) {
	if !t.isMany() {
		return []string{cmp.Or(t.look.Queue.Name, "*.dlq")}
	}
	for _, share := range g.Queues {
		names = append(names, share.Queue)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
