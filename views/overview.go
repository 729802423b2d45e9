package views

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/ui"
)

const (
	// surveyPause is a little under the five seconds in which the broker renews its statistics.
	surveyPause = 3 * time.Second
	trendLength = 40
)

// overview lists the vhost's queues, with the failures first. It reads statistics, and never a message.
type overview struct {
	page
	surveying job
	surveyed  time.Time
	err       error
	queues    []topology.Entry
	families  []topology.Family
	depths    map[string][]int
	oldest    map[string]app.Oldest

	query string
	order int
	rows  []queueRow
	table ui.Table
	// marks has the names of the marked queues, listed or not.
	marks marks[string]
	// longest is the length of the longest name listed so far, and deepest the greatest depth.
	longest, deepest int

	unfinished unfinished
}

type queueRow struct {
	*topology.Entry
	// branch joins the row to that of its work queue.
	branch string
}

// limitedQueue is the row's name if the queue has a delivery limit, and otherwise "".
func (r queueRow) limitedQueue() string {
	if r.Entry == nil || !r.DeliveryLimit.IsKnown() {
		return ""
	}
	return r.Name
}

var orders = []struct {
	name    string
	compare func(a, b topology.Family) int
}{
	{"failures", func(a, b topology.Family) int { return 0 }}, // As surveyed.
	{"name", func(a, b topology.Family) int { return cmp.Compare(a.Name, b.Name) }},
	{"depth", func(a, b topology.Family) int { return cmp.Compare(depth(b), depth(a)) }},
}

func members(f topology.Family) []*topology.Entry {
	all := slices.Concat([]*topology.Entry{f.Work}, f.Retries, f.DeadLetters, f.Parking)
	return slices.DeleteFunc(all, func(q *topology.Entry) bool { return q == nil })
}

func depth(f topology.Family) (n int) {
	for _, q := range members(f) {
		n += q.Depth()
	}
	return n
}

func (*overview) title() string { return "queues" }

func (o *overview) sync() {
	o.session.link.wanted = true
	if !o.surveyed.IsZero() {
		o.unfinished.sync(&o.page)
	}
	o.repeat(&o.surveying, surveyPause, func() change {
		inventory, err := o.app.Overview(o.ctx)
		if err != nil {
			return func() {
				o.err = err
				if o.surveyed.IsZero() && !o.session.link.worthRetrying(err) {
					o.surveying.halt()
				}
			}
		}
		families, oldest := inventory.Families(), o.app.OldestIn(o.ctx, inventory)
		return func() {
			o.oldest = oldest
			o.show(inventory.Queues, families)
		}
	})
}

func (o *overview) show(queues []topology.Entry, families []topology.Family) {
	depths := make(map[string][]int, len(queues))
	for _, q := range queues {
		earlier := o.depths[q.Name]
		if !q.Counted {
			earlier = nil
		}
		depths[q.Name] = append(earlier[max(len(earlier)-trendLength+1, 0):], q.Depth())
	}
	o.queues = queues
	o.families = families
	o.depths = depths
	o.surveyed = time.Now()
	o.err = nil
	maps.DeleteFunc(o.marks, func(name string, _ bool) bool { return depths[name] == nil })
	current, ok := o.current()
	o.arrange()
	if i := slices.IndexFunc(o.rows, func(r queueRow) bool { return ok && r.Name == current.Name }); i >= 0 {
		o.table.MoveTo(i)
	}
}

// isFailing reports whether a queue has failed messages, or is failing some now.
func isFailing(q *topology.Entry) bool {
	return q.Loop > 0 || q.Stuck > 0 || q.Role.HoldsFailures() && q.Depth() > 0
}

// arrange lists each queue of the families that match once, and puts the cursor on the first that matches itself.
func (o *overview) arrange() {
	o.rows = nil
	listed := map[*topology.Entry]bool{}
	families := slices.SortedStableFunc(slices.Values(o.families), orders[o.order].compare)
	families = slices.DeleteFunc(families, func(f topology.Family) bool { return !slices.ContainsFunc(members(f), o.matches) })
	if o.order == 0 {
		for _, q := range failing(families) {
			o.rows, listed[q] = append(o.rows, queueRow{Entry: q}), true
		}
	}
	for _, f := range families {
		queues := slices.DeleteFunc(members(f), func(q *topology.Entry) bool { return listed[q] })
		for i, q := range queues {
			branch := "├ "
			if i == 0 || queues[0] != f.Work {
				branch = ""
			} else if i == len(queues)-1 {
				branch = "└ "
			}
			o.rows, listed[q] = append(o.rows, queueRow{q, branch}), true
		}
	}
	for _, r := range o.rows {
		o.longest = max(o.longest, len(r.Name))
		o.deepest = max(o.deepest, r.Depth())
	}
	o.table.Resize(len(o.rows), -len(o.queues))
	o.table.MoveTo(slices.IndexFunc(o.rows, func(r queueRow) bool { return o.matches(r.Entry) }))
}

// failing has the queues with a requeue loop first, since they are failing now, and then the deepest.
func failing(families []topology.Family) (queues []*topology.Entry) {
	for _, f := range families {
		queues = append(queues, slices.DeleteFunc(members(f), func(q *topology.Entry) bool { return !isFailing(q) })...)
	}
	urgency := func(q *topology.Entry) int {
		if q.Loop > 0 {
			return math.MaxInt
		}
		return q.Depth() + q.Stuck
	}
	slices.SortFunc(queues, func(a, b *topology.Entry) int {
		return cmp.Or(cmp.Compare(urgency(b), urgency(a)), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(queues)
}

func (o *overview) matches(q *topology.Entry) bool {
	return strings.Contains(strings.ToLower(q.Name), strings.ToLower(o.query))
}

func (o *overview) current() (queueRow, bool) {
	if len(o.rows) == 0 {
		return queueRow{}, false
	}
	return o.rows[o.table.Cursor()], true
}

func (o *overview) actions() []ui.Action {
	s := o.session
	row, ok := o.current()
	open := ui.Action{Keys: "enter", Hint: "open", Help: "Open the queue or stream, or the marked queues as one", Run: func() {
		s.open(app.Source{Name: row.Name, Stream: row.Type == topology.Stream})
	}}.Unless(!ok, noQueue)
	protect := o.protectAction(row.limitedQueue(), o.surveying.hurry)
	if len(o.marks) > 0 {
		open.Hint, open.Disabled, open.Run = "open marked", "", o.openMarked
		protect = o.protectAllAction(o.limitedMarks(), o.surveying.hurry)
	}
	protect.Help = "Protect the queue, or the marked ones: lift the delivery limit"
	actions := []ui.Action{
		open,
		{Keys: "a", Hint: "all DLQs", Help: "Open all dead-letter queues as one", Run: func() { s.open(app.Source{Many: &app.Scope{DeadLetters: true}}) }},
		ui.Action{Keys: "space", Hint: "mark", Help: "Mark the queue, or unmark it", Run: o.toggle}.
			Unless(!ok, noQueue).Unless(ok && row.Type == topology.Stream, "a stream opens by itself, with Enter"),
		{Keys: "/", Hint: "search", Help: "Search the names, or the failed messages", Run: o.askSearch},
		protect,
		o.tapAction(row), o.catchAction(row),
		ui.Action{Keys: "m", Help: "Mark every listed dead-letter and parking queue, or unmark them", Run: o.toggleListed}.Unless(!ok, noQueue),
		{Keys: "A", Help: "Open the dead-letter queues of every vhost as one", Run: func() {
			s.open(app.Source{Many: &app.Scope{DeadLetters: true, AllVhosts: true}})
		}},
		{Keys: "s", Hint: "sort", Help: "Sort by failed messages, name or depth", Run: func() {
			o.order = (o.order + 1) % len(orders)
			o.arrange()
		}},
		{Keys: "D", Hint: "doctor", Help: "Find where this vhost loses messages", Run: func() { s.push(&doctorScreen{}) }},
		{Keys: "V", Hint: "vhost", Help: "Show each vhost's failures, and switch to another", Run: o.switchVhost},
		{Keys: "P", Hint: "profile", Help: "Switch to another profile", Run: o.switchProfile},
		{Keys: "o", Help: "Open a queue or stream by name", Run: func() {
			o.askSource("Open a queue or stream", "Its name.", func(name string) app.Source { return app.Source{Name: name} })
		}},
		{Keys: "O", Help: "Open an archive file", Run: func() {
			o.askSource("Open an archive", "The path of an exported file.", func(path string) app.Source { return app.Source{File: path} })
		}},
		o.undoAction(""), o.unfinished.action(&o.page),
		{Keys: "R ctrl+r", Help: "Refresh now", Run: func() {
			o.surveying.hurry()
			s.link.pinging.hurry()
		}},
	}
	const clearing = "Clear the search, and then the marks"
	if o.query != "" {
		actions = append(actions, ui.Action{Keys: "esc", Hint: "show all", Help: clearing, Run: func() { o.search("") }})
	} else if len(o.marks) > 0 {
		actions = append(actions, ui.Action{Keys: "esc", Hint: "unmark", Help: clearing, Run: func() { o.marks = nil }})
	}
	return append(actions, o.table.Actions()...)
}

func (o *overview) search(query string) {
	o.query = strings.TrimSpace(query)
	o.arrange()
}

func (o *overview) askSource(heading, advice string, source func(string) app.Source) {
	o.session.prompt(heading, advice, "", func(value string) error {
		if value != "" {
			o.session.open(source(value))
		}
		return nil
	})
}
