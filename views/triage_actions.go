package views

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/ui"
)

func (t *triage) actions() []ui.Action {
	if t.held == nil {
		return t.actionsBeforeTaking()
	}
	l := &t.list
	_, onRow := l.current()
	nothing := t.nothingSelected()
	open := ui.Action{Keys: "enter", Hint: "inspect", Help: "Inspect the message, or narrow the list to the cause", Run: t.inspect}.Unless(!onRow, noMessage)
	pane := ui.Action{Keys: "tab shift+tab", Hint: "causes", Help: "Change between the causes and the messages", Run: t.changePane}.Unless(len(t.causes) == 0, noMessage)
	mark := ui.Action{Keys: "space", Hint: "mark", Help: "Mark the message or the whole cause, or unmark it", Run: l.toggle}.Unless(!onRow, noMessage)
	markAll := ui.Action{Keys: "a", Hint: "mark all", Help: "Mark all that are listed, or unmark them", Run: l.toggleAll}.
		Unless(!onRow, noMessage).Unless(t.taking || l.searching() || l.group != t.scope(), incomplete)
	table := &l.table
	if t.inCauses {
		open.Hint = "narrow"
		open.Disabled = ""
		open.Run = func() { t.chosen, t.inCauses = t.scope(), false }
		pane.Hint = "messages"
		mark.Run = t.toggleCause
		mark.Disabled = markAll.Disabled
		table = &t.causeTable
	}
	changes := t.changeActions(t.subject, nothing, t.isRemovable())
	letGo := ui.Action{Keys: "L", Help: "Let go of the messages or stop the tap, and keep browsing", Run: t.letGo}
	if t.isTap() {
		letGo.Hint, letGo.Run = "stop", t.look.StopTap
		letGo = letGo.Unless(!t.taking, "the tap has ended; R taps again")
	} else {
		letGo = letGo.Unless(t.status.Held == 0, "nothing is held")
	}
	protect := t.protectAction(t.limitedQueue(), nil)
	if t.isMany() {
		protect = t.protectAllAction(t.limitedQueues(), t.takeAgain)
	}
	return slices.Concat([]ui.Action{
		t.lookAnywayAction(), pane, open, changes[0], t.coverageAction(),
		{Keys: "/", Hint: "filter", Help: "Filter by words or by an expression", Run: t.askFilter},
	}, changes[1:], t.storyActions(), []ui.Action{
		mark, markAll,
		ui.Action{Keys: "v", Help: "Mark from the last mark to the cursor", Run: l.markRange}.
			Unless(!onRow || t.inCauses, noMessage).Unless(len(l.marks) == 0, "mark one end with Space first"),
		ui.Action{Keys: "=", Help: "Compare the two marked messages", Run: t.compare}.Unless(len(l.marks) != 2, "mark exactly two messages"),
		ui.Action{Keys: "b", Hint: "group by", Help: "Group by a field or an expression, or by cause again", Run: t.askGrouping}.Unless(t.taking, incomplete),
		ui.Action{Keys: "t", Hint: "timeline", Help: "Choose a window of time, among all messages or the cause's", Run: t.showTimeline}.
			Unless(t.taking || l.group != t.scope(), incomplete).Unless(len(l.inGroup) == 0, noMessage).Unless(l.problem != nil, "the filter has an error"),
		ui.Action{Keys: "i", Hint: "import", Help: "Import an archive's messages into a queue, as they were", Run: t.askImport}.
			Unless(t.source.File == "", "this is not an archive").Unless(nothing != "", nothing),
		t.undoAction(t.source.Name), protect,
		t.ruleAction(), t.reportAction(), t.columnsAction(), t.sortAction(),
		{Keys: "R ctrl+r", Help: "Give the messages back and take the queue again", Run: t.takeAgain},
		letGo,
		{Keys: "esc", Hint: "back", Help: "Clear the marks, the filter or the cause, in that order; then leave", Run: t.back},
	}, table.Actions())
}

const noMessage, incomplete = "there is no message under the cursor", "the list is not complete yet"

func (t *triage) askGrouping() {
	const advice = `Such as body.tenant, origin or headers["x-region"].` + "\nLeave it empty to group by cause again."
	t.session.prompt("Group by", advice, "", func(by string) error {
		if _, err := replay.NewSelector(replay.Selection{By: by}); err != nil {
			return err
		}
		t.by = by
		t.refresh()
		return nil
	}).completer = t.list.completer()
}

// onlyUnread means that the filter matches nothing that was read, but may match something past the cap.
func (t *triage) onlyUnread() bool {
	l := &t.list
	return t.isQueue() && t.status.Capped && l.search != nil && !l.searching() && len(l.visible) == 0
}

func (t *triage) nothingSelected() string {
	_, onRow := t.list.current()
	switch {
	case len(t.list.marks) > 0:
	case t.scope().id == cause.OtherID:
		return "this row stands for many small causes: use a filter"
	case t.onlyUnread():
	case !t.inCauses && (!onRow || t.list.group != t.scope()):
		return noMessage
	}
	return ""
}

// toggleCause marks or unmarks the cause under the cursor, and moves on, as Space does among messages.
func (t *triage) toggleCause() {
	t.list.toggleAll()
	t.causeTable.MoveTo(t.causeTable.Cursor() + 1)
}

func (t *triage) changePane() {
	t.inCauses = !t.inCauses
	if t.inCauses {
		t.causeTable.MoveTo(t.causeIndex(t.chosen))
	}
}

func (t *triage) back() {
	switch l := &t.list; {
	case len(l.marks) > 0:
		l.unmark()
	case l.query != "":
		l.filter("")
	case t.chosen != scope{} || t.inCauses:
		t.chosen, t.inCauses = scope{}, false
	default:
		t.session.close(t)
	}
}

func (t *triage) letGo() {
	t.spawn(func() change {
		t.held.release("on request")
		return nil
	})
}

// subject is the marked messages, else the row under the cursor.
func (t *triage) subject() subject {
	l := &t.list
	if len(l.marks) > 0 {
		sub := t.rowsSubject(text.Count(len(l.marks), "marked message"), slices.Sorted(maps.Keys(l.marks)))
		sub.rule = l.markedBy
		sub.narrowedBy = l.recalledFilter()
		return sub
	}
	if !t.inCauses && !t.onlyUnread() {
		row, _ := l.current()
		return t.rowSubject(row)
	}
	rule := l.rule(t.scope())
	sub := t.rowsSubject("all that match the filter", nil)
	if i := t.causeIndex(t.scope()); i >= 0 {
		sub.what = t.groupName(t.causes[i])
		if l.search != nil {
			sub.what += ", as far as it matches the filter"
		}
	}
	if t.sought != "" {
		sub.what += ", among those found"
	}
	sub.rule = &rule
	sub.narrowedBy = l.recalledFilter()
	sub.export = func(ctx context.Context, w *archive.Writer) (int, error) {
		<-t.held.taken
		rows, _, err := t.look.Match(ctx, t.look.Rows(""), rule)
		if err != nil {
			w.Abort()
			return 0, err
		}
		return len(rows), t.look.Export(ctx, rows, w)
	}
	return sub
}

func (t *triage) groupName(g causeRow) string {
	if g.isClue() {
		return "the clue " + text.Cut(g.clue.Text, 120)
	}
	if t.list.by != "" {
		return "those whose " + t.list.by + " is " + text.Cut(g.Cause, 120)
	}
	return "the cause " + text.Cut(g.Title(), 120)
}

func (t *triage) rowSubject(row int) subject {
	if m := t.list.summaries[row]; m != nil {
		return t.rowsSubject("the message "+m.label, []int{row})
	}
	return t.rowsSubject("the message under the cursor", []int{row})
}

func (t *triage) rowsSubject(what string, rows []int) subject {
	look, h := t.look, t.held
	sub := subject{
		what: what, source: t.source, paths: t.list.fields.census.Paths(), unread: t.gaps,
		selection: func() replay.Selection { return look.Select(rows) },
		plan: func(ctx context.Context, req app.Request) (*app.Plan, error) {
			select {
			case <-h.taken:
				return t.app.PlanRows(ctx, look, rows, req)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		},
		export: func(ctx context.Context, w *archive.Writer) (int, error) { return len(rows), look.Export(ctx, rows, w) },
		done: func(app.Result) {
			t.list.unmark()
			t.remember()
		},
	}
	if len(rows) == 1 {
		sub.load = func(context.Context) (*letter.Letter, error) { return look.Letter(rows[0]) }
	}
	return sub
}

func (t *triage) inspect() {
	at := func(step int) (subject, bool) {
		l := &t.list
		before := l.table.Cursor()
		l.table.MoveTo(before + step)
		row, ok := l.current()
		return t.rowSubject(row), ok && l.table.Cursor() == before+step
	}
	t.session.inspect(at, t.isRemovable())
}

func (t *triage) compare() {
	rows := slices.Sorted(maps.Keys(t.list.marks))
	t.spawn(func() change {
		var pair [2]*letter.Letter
		for i := range pair {
			var err error
			if pair[i], err = t.look.Letter(rows[i]); err != nil {
				t.session.notices.fail(err)
				return nil
			}
		}
		diff := t.app.Mask.Diff(t.app.Reader.Decoder, pair[0].Content(), pair[1].Content())
		if diff == "" {
			diff = "Their bodies, headers and properties are the same."
		}
		lines := ui.Diff(fmt.Sprintf("- is %s\n+ is %s\n\n%s", label(pair[0]), label(pair[1]), diff))
		return t.ifOnTop(func() { t.session.read("comparison", lines) })
	})
}

func (t *triage) askImport() {
	sub := t.subject()
	t.session.prompt("Import", "The queue to put the messages into.", "", func(queue string) error {
		t.session.preview(sub, app.Request{Action: app.Import, Target: replay.Target{Queue: queue}})
		return nil
	})
}
