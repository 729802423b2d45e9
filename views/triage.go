package views

import (
	"errors"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/ui"
)

// triage shows a queue, many queues, a file or a part of a stream: its causes, their messages, and a preview.
type triage struct {
	page
	source app.Source
	// sought, if set, is what was typed to search many queues, or to catch. Only what matches it is listed.
	sought string
	// allow has the hazards that the operator has accepted for this look, and refusedAt is when another was first shown.
	allow     hazard.Set
	refusedAt time.Time
	opening   job
	err       error
	// look is nil until the source is open, and held until it is being read.
	look *app.Look
	held *reading
	// taken means that the last message has been read. The screen is taking until it also lists them all, so that no
	// key acts on a part of the list.
	taking, taken bool

	copying, counting, remembering job
	// memory has the states of the causes, and is nil until the history has been read.
	memory *app.CauseMemory
	// stale means that the causes must be read again, though no count has changed.
	stale bool
	// by is the grouping asked for. It is the list's once its groups have been made.
	by     string
	status app.Status
	// covered has each of many queues that has been read, or could not be.
	covered []app.Covered
	// ready is the number of messages in the queue that are not held.
	ready int

	causes     []causeRow
	causeTable ui.Table
	// members has the rows of each group, if they are not causes.
	members  map[string][]int
	inCauses bool
	// chosen is the cause or the clue that the list is narrowed to.
	chosen scope
	list   listing
	window timeWindow
	layout keptLayout
}

func (t *triage) title() string {
	if t.isCatch() {
		return "catch in " + t.source.Name
	}
	if t.sought != "" {
		return "search for " + t.sought
	}
	return t.source.String()
}

func (t *triage) isQueue() bool { return t.look != nil && t.look.Queue.Name != "" }

func (t *triage) isTap() bool { return t.source.Tap != nil }

func (t *triage) isCatch() bool { return t.source.Catch > 0 }

func (t *triage) sync() {
	link := t.session.link
	link.wanted = link.wanted || t.source.Name != "" || t.isMany() || t.isTap()
	if t.look == nil {
		t.open()
	}
	if t.held == nil {
		return
	}
	t.readMemory()
	t.read()
	t.list.sync(&t.page)
	t.keepLayout()
	if t.isQueue() && !t.taking && link.err == nil {
		t.repeat(&t.counting, time.Second, func() change {
			depth, _ := t.app.Broker.Depth(t.ctx, t.source.Name) // The link reports a broker that is away.
			return func() { t.ready = depth.Ready }
		})
	}
}

func (t *triage) open() {
	source := t.source
	t.repeat(&t.opening, time.Second, func() change {
		t.awaitPredecessors()
		look, err := t.openLook(source)
		if err == nil {
			t.onClose(look.Close)
		}
		layout := t.app.LayoutOf(source)
		return func() {
			t.restore(layout)
			t.opened(look, err)
		}
	})
}

func (t *triage) openLook(source app.Source) (*app.Look, error) {
	if t.isCatch() && t.sought != "" {
		return t.app.OpenCatch(t.ctx, source, filter.Search(t.sought), t.allow...)
	}
	if t.sought != "" {
		return t.app.Search(t.ctx, source, filter.Search(t.sought), t.allow...)
	}
	return t.app.Open(t.ctx, source, t.allow...)
}

func (t *triage) opened(look *app.Look, err error) {
	t.look, t.err = look, err
	t.noteRefusal()
	if !errors.Is(err, broker.ErrLost) {
		t.opening.halt()
	}
	switch {
	case errors.Is(err, app.ErrNeedsAssumption):
		t.ifOnTop(t.askType)()
	case err != nil:
	case look.Type == topology.Stream && t.source.Range == app.Range{}:
		t.session.close(t)
		t.session.open(app.Source{Name: t.source.Name, Stream: true})
	case t.isQueue() && len(look.Warnings) > 0 && len(t.allow) == 0: // The operator decides whether to take.
	default:
		for _, warning := range look.Warnings {
			t.session.notices.warn(warning)
		}
		t.take()
	}
}

func (t *triage) askType() {
	const advice = "The management API cannot say, and a look at a quorum queue can spend a delivery.\n" +
		"Write classic, stream, quorum:unlimited, or quorum:N with its delivery limit (20 by default on 4.x)."
	t.session.prompt("What kind of queue is "+t.source.Name+"?", advice, "", func(statement string) error {
		if err := app.CheckAssumption(statement); err != nil {
			return err
		}
		t.source.Assume, t.err = statement, nil
		t.opening.hurry()
		return nil
	})
}

func (t *triage) take() {
	r := &reading{look: t.look, notices: &t.session.notices, taken: make(chan struct{})}
	t.held, t.taking, t.list.look = r, true, t.look
	t.list.acrossOrigins = t.isMany()
	t.spawn(func() change {
		defer close(r.taken)
		r.notices.fail(r.look.Take(t.ctx))
		if r.look.Source.Catch > 0 {
			r.release(hold.Done) // The healthy messages must not wait for the operator. A run catches again, by id.
		}
		return func() {
			t.taken = true
			t.refresh()
		}
	})
}

func (t *triage) refresh() {
	t.stale = true
	t.copying.hurry()
}

// read copies the look's state. It asks the look, and never the broker.
func (t *triage) read() {
	within := t.scope()
	last := t.status
	stale := t.stale
	taking := t.taking && !t.taken
	by := t.by
	members := t.members
	memory := t.memory
	regrouped := within != t.list.group
	if regrouped || stale || taking && last.Rows == 0 {
		t.copying.hurry()
	}
	if !t.copying.busy {
		t.stale = false
	}
	t.repeat(&t.copying, heartbeat, func() change {
		if taking && last.Rows == 0 {
			time.Sleep(heartbeat / 10) // The first rows are worth asking for often.
		}
		start, status := time.Now(), t.look.Status()
		changed := stale || status.Rows != last.Rows || status.Removed != last.Removed
		var causes []cause.Group
		var all, inGroup []int
		if changed {
			causes, members = t.sort(by, memory)
		}
		if changed || regrouped {
			all, inGroup = t.look.Rows(""), t.rowsIn(within, by, members)
		}
		covered, cost := t.look.Covered(), time.Since(start)
		return func() {
			// Reading locks the look, and must not slow its taking.
			t.status, t.taking = status, taking
			t.covered = covered
			t.noteRefusal()
			t.copying.due = t.copying.due.Add(4 * cost)
			if changed {
				t.list.by, t.members = by, members
				t.setCauses(causes)
				t.noteLook(causes, !taking && by == "")
			}
			if changed || regrouped {
				t.list.set(within, all, inGroup)
			}
		}
	})
}

// sort is for a worker.
func (t *triage) sort(by string, memory *app.CauseMemory) ([]cause.Group, map[string][]int) {
	if by == "" {
		causes := t.look.Causes()
		if memory != nil {
			memory.Annotate(t.ctx, causes)
		}
		return causes, nil
	}
	groups, members, err := t.look.GroupBy(t.ctx, by)
	t.session.notices.fail(err)
	return groups, members
}

// rowsIn is for a worker. A clue's rows are found by its filter, just as a run will find them.
func (t *triage) rowsIn(s scope, by string, members map[string][]int) []int {
	if by != "" && s.id != "" {
		return members[s.id]
	}
	rows := t.look.Rows(s.id)
	if s.clue == "" {
		return rows
	}
	matched, _, err := t.look.Match(t.ctx, rows, replay.Selection{Where: s.clue})
	t.session.notices.fail(err)
	return matched
}

// takeAgain is the only way in which the UI fetches a source a second time.
func (t *triage) takeAgain() {
	s, again := t.session, &triage{source: t.source, sought: t.sought, allow: t.allow}
	again.list.filter(t.list.query)
	again.list.recalled, again.layout.hasFilter = t.list.recalled, true
	s.close(t)
	s.push(again)
	s.link.pinging.hurry()
}

func (t *triage) actionsBeforeTaking() []ui.Action {
	if t.look != nil {
		return []ui.Action{{Keys: "y enter", Hint: "look anyway", Help: "Take the messages in spite of the warnings", Run: t.take}, t.backAction(t)}
	}
	return []ui.Action{
		t.lookAnywayAction(), t.protectAction(limitBehind(t.err), t.takeAgain),
		ui.Action{Keys: "R ctrl+r", Hint: "try again", Help: "Try again", Run: t.takeAgain}.Unless(t.err == nil, "it is still opening"),
		t.backAction(t),
	}
}

// limitedQueue is the queue's name if it has a delivery limit, and otherwise "".
func (t *triage) limitedQueue() string {
	if t.status.Limit == 0 {
		return ""
	}
	return t.source.Name
}
