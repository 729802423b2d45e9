package app

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/engine/story"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/present/report"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/clue"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Incident reads a source and gathers its report, with so many samples of each cause. If not all was
// covered, the report says so, and the error is a *PartialError.
func (a *App) Incident(ctx context.Context, q Query, with Comparison, samples int) (*report.Incident, Report, error) {
	standard, err := a.standard(ctx, &q.Source, with)
	if err != nil {
		return nil, Report{}, err
	}
	collector := report.NewCollector(a.Reader, standard, samples)
	read, err := a.scan(ctx, q, visitor{visit: func(l *letter.Letter) error {
		collector.Add(l)
		return nil
	}})
	if err != nil && !problem.IsPartial(err) {
		return nil, read, err
	}
	incident := collector.Incident()
	a.locate(ctx, incident, q.Source, read.Coverage, err)
	return incident, read, err
}

// IncidentOf gathers the report of the rows that a look has read. It takes nothing more.
func (a *App) IncidentOf(ctx context.Context, look *Look, rows []int) (*report.Incident, error) {
	collector := report.NewCollector(a.Reader, clue.Standard{}, 1)
	err := look.Each(ctx, rows, func(_ int, l *letter.Letter) error {
		collector.Add(l)
		return nil
	})
	if err != nil {
		return nil, err
	}
	incident, status := collector.Incident(), look.Status()
	a.locate(ctx, incident, look.Source, status.Coverage, status.Gap())
	incident.Narrowed = incident.Matched < status.Rows-status.Removed
	return incident, nil
}

// locate adds where the messages were read, and what has been done there.
func (a *App) locate(ctx context.Context, incident *report.Incident, s Source, covered Coverage, gaps error) {
	incident.Source = s.String()
	incident.Coverage = covered
	incident.MaskCaution = a.MaskCaution()
	incident.Narrowed = incident.Matched < covered.Scanned
	if gaps != nil {
		incident.Gaps = gaps.Error()
	}
	memory := a.CauseMemory(s)
	incident.Stories = map[string]story.Cause{}
	for _, g := range incident.Causes {
		incident.Stories[g.ID] = memory.stories(ctx, g, story.Glance)[0]
	}
	defer keepOwnRuns(incident)
	if s.File != "" || s.Run != "" {
		return
	}
	here, err := a.vhost.Identity(ctx)
	places := []source.Place{{Vhost: a.Settings.Vhost, Queue: s.Name}}
	if s.Many != nil {
		// The scope is resolved again, since a queue that a run has emptied has no message in the report.
		set, resolveErr := a.Resolve(ctx, *s.Many)
		places, err = nil, errors.Join(err, resolveErr)
		for _, q := range set.Queues {
			places = append(places, q.Place)
		}
	}
	if err != nil {
		a.notify("the report may lack some runs: " + err.Error())
	}
	for _, place := range places {
		memory.In(ctx, place.Vhost) // That brings the team's runs.
	}
	incident.Broker, incident.Runs = here, a.runsIn(here, places)
	if !incident.Narrowed && gaps == nil { // Otherwise a cause that was not seen may still be there.
		incident.DealtWith = dealtWith(ctx, memory, incident)
	}
	incident.Verified = map[string]*Verification{}
	for _, s := range incident.Runs {
		if run := journal.WholeOf(s.Run); plan.Action(s.Action) == Replay && incident.Verified[run] == nil {
			if last := verify.Last(a.journals, run); last != nil {
				incident.Verified[run] = last
			}
		}
	}
}

// keepOwnRuns leaves out of each story the runs in other queues, which are no part of the incident.
func keepOwnRuns(incident *report.Incident) {
	isOwn := map[string]bool{}
	for _, s := range incident.Runs {
		isOwn[journal.WholeOf(s.Run)] = true
	}
	isOthers := func(r story.Run) bool { return !isOwn[r.Run] }
	for id, c := range incident.Stories {
		c.Runs = slices.DeleteFunc(c.Runs, isOthers)
		incident.Stories[id] = c
	}
	for i, c := range incident.DealtWith {
		incident.DealtWith[i].Runs = slices.DeleteFunc(c.Runs, isOthers)
	}
}

// dealtWith returns the causes that an incident's latest runs have moved, and that it does not list, the latest first.
func dealtWith(ctx context.Context, memory *CauseMemory, incident *report.Incident) (causes []story.Cause) {
	const mostRuns = 200
	listed := map[string]bool{}
	for _, s := range incident.Runs[:min(len(incident.Runs), mostRuns)] {
		for _, moved := range s.End.Causes {
			known := memory.In(ctx, s.Broker.Vhost)
			id, _ := known.Resolve(moved.ID)
			if _, isThere := incident.Stories[id]; !isThere && !listed[id] && !s.Copies {
				listed[id] = true
				causes = append(causes, known.Tell(cause.Group{ID: id, Cause: moved.Text}, story.Glance, incident.At))
			}
		}
	}
	return causes
}

// runsIn returns the runs that took from any of the places, and their undos, newest first. A run over
// many queues is there with each of its parts that did, so that the counts are those of the places.
func (a *App) runsIn(here journal.Broker, places []source.Place) (runs []journal.Summary) {
	var topics []journal.Topic
	vhosts := map[string]bool{}
	for _, place := range places {
		there := here
		there.Vhost = place.Vhost
		topics = append(topics, journal.From(there, place.Queue))
		if !vhosts[place.Vhost] { // A protection of several queues has no part for each.
			topics = append(topics, journal.OfAction(string(Protect)).On(there))
		}
		vhosts[place.Vhost] = true
	}
	runs, _ = a.journals.Runs(topics...) // The second question meets the same errors.
	for _, s := range runs {
		if s.Action != string(Replay) {
			topics = append(topics, journal.UndosOf(s.Run))
		}
	}
	runs, err := a.journals.Runs(topics...)
	a.tellOfUnreadable(err)
	runs = slices.DeleteFunc(runs, func(s journal.Summary) bool {
		if plan.Action(s.Action) == Protect {
			return !slices.ContainsFunc(places, func(p source.Place) bool {
				return p.Vhost == s.Broker.Vhost && (p.Queue == s.Source || slices.Contains(s.End.Protected, p.Queue))
			})
		}
		return plan.Action(s.Action) == plan.Renew || s.Parts > 0 || s.IsPart() && s.End.Finished && s.End.Matched == 0
	})
	commands := map[string]string{}
	for i, s := range runs {
		if whole := journal.WholeOf(s.Run); s.Command == "" && s.IsPart() && commands[whole] == "" {
			if state, err := a.journals.Load(whole); err == nil {
				commands[whole] = state.Command
			}
		}
		runs[i].Command = a.Mask.Command(cmp.Or(s.Command, commands[journal.WholeOf(s.Run)]))
	}
	return runs
}
