package views

import (
	"maps"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/ui"
)

// toggle marks or unmarks the queue under the cursor, and moves on.
func (o *overview) toggle() {
	row, _ := o.current()
	o.mark([]string{row.Name})
	o.table.MoveTo(o.table.Cursor() + 1)
}

// toggleListed passes over a queue that is listed only because the search matches one of its family.
func (o *overview) toggleListed() {
	var names []string
	for _, r := range o.rows {
		if r.Role.HoldsFailures() && r.Type != topology.Stream && o.matches(r.Entry) {
			names = append(names, r.Name)
		}
	}
	o.mark(names)
}

// mark marks the queues, or unmarks them if they are all marked.
func (o *overview) mark(names []string) { o.marks.set(names, !o.marks.hasAll(names)) }

func (o *overview) limitedMarks() (places []app.Place) {
	for i := range o.queues {
		if name := (queueRow{Entry: &o.queues[i]}).limitedQueue(); o.marks[name] {
			places = append(places, app.Place{Vhost: o.app.Settings.Vhost, Queue: name})
		}
	}
	return places
}

// openMarked asks first if a queue with live traffic is among them, as opening that one alone would.
func (o *overview) openMarked() {
	s, names := o.session, slices.Sorted(maps.Keys(o.marks))
	if len(names) == 1 {
		s.open(app.Source{Name: names[0]})
		return
	}
	source := app.Source{Many: &app.Scope{Names: names, Picked: true}}
	var live []string
	for i := range o.queues {
		if q := &o.queues[i]; o.marks[q.Name] && (!q.Role.HoldsFailures() || q.Consumers > 0) {
			live = append(live, q.Name)
		}
	}
	if len(live) == 0 {
		s.open(source)
		return
	}
	s.ask("Look at queues that are in use?", []ui.Line{
		ui.Plain.Text("To look at messages is to hold them, and no consumer gets them meanwhile. Nothing is taken yet."), nil,
		ui.Warn.Text("! " + strings.Join(live, ", ")),
	}, ui.Action{Keys: "y enter", Hint: "look anyway", Help: "Read the queues all the same", Run: func() {
		s.push(&triage{source: source, allow: hazard.Set{hazard.LiveQueue}})
	}})
}

// askSearch narrows the names with each key. The messages are searched only when that is asked for,
// since it takes a look at every queue of failures.
func (o *overview) askSearch() {
	s := o.session
	bar := newFilterBar(o.query, completer{}, o.search, func() (ui.Line, error) { return nil, nil })
	bar.amend = func(keep, further *ui.Action) {
		query := o.query
		_, err := filter.Compile(filter.Search(query))
		*further = ui.Action{Keys: "tab", Hint: "search the messages", Help: "Search the messages of every dead-letter and parking queue", Run: func() {
			bar.remember()
			bar.dismiss()
			s.push(&triage{source: app.Source{Many: &app.Scope{DeadLetters: true, Parking: true}}, sought: query})
		}}.Unless(query == "", "type what to search for")
		if err != nil {
			*further = further.Unless(true, err.Error())
		}
		if len(o.rows) == 0 && query != "" {
			keep.Hint = further.Hint
			keep.Help = further.Help
			keep.Run = further.Run
			keep.Disabled = further.Disabled
			further.Hint = ""
		}
	}
	s.push(bar)
}
