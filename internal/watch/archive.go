package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/watch/rules"
	"github.com/acemq/acemq-tui/replay"
)

// TryOnArchive is a dry run of the rules on an archive's messages, each as if it were in the queue that
// it was read in. It needs no broker, and so checks no target.
func TryOnArchive(ctx context.Context, a *app.App, file *rules.File, archive app.Source) (Report, error) {
	file = file.Allowing(a.Allowed())
	editors := map[*rules.Rule]*edit.Editor{}
	for _, r := range file.Rules {
		var err error
		if editors[r], err = edit.New(r.Request(rules.Replay).Edits, a.Reader.Decoder); err != nil {
			return Report{}, err
		}
	}
	assignments := map[string]*rules.Assignment{}
	tallies := map[string]*tally{}
	now := time.Now()
	_, err := a.Peek(ctx, app.Query{Source: archive}, func(l *letter.Letter) error {
		if assignments[l.Queue] == nil {
			assignments[l.Queue] = file.AssignArchived(l.Queue)
			tallies[l.Queue] = &tally{place: source.Place{Vhost: l.Vhost(), Queue: l.Queue}}
		}
		assignment, t := assignments[l.Queue], tallies[l.Queue]
		past, _ := new(memory).recall(l, now)
		past.FailedAt = rules.Earlier(l.Failure().At, now) // No watcher has seen it arrive.
		past.Parked = assignment.Parking
		v := rules.Decide(assignment.Rules, l, past, now)
		if v.Action == rules.Leave {
			t.leave(v)
			return nil
		}
		if v.Action == rules.Replay {
			patch, err := editors[v.Rule].Patch(ctx, l)
			if err != nil {
				t.add(v.Rule.Name, Stay, l.Hide(fmt.Sprint("the edit failed: ", err)), 1)
				return ctx.Err()
			}
			if why := replay.WhyInvalid(v.Rule.Schema, l, patch); why != nil {
				t.add(v.Rule.Name, Stay, l.Hide(why.Error()), 1)
				return nil
			}
		}
		t.add(v.Rule.Name, Outcome(v.Action), "", 1)
		return nil
	})
	report := newReport(true)
	for _, queue := range slices.Sorted(maps.Keys(tallies)) {
		tallies[queue].addTo(&report, file.Rules)
	}
	report.noteIdle(file.Rules)
	return report, err
}
