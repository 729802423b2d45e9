package views

import (
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/ui"
)

// keptLayout carries a list's columns, order and filter over to the next visit.
type keptLayout struct {
	app.Layout
	// unsaved is written by a worker, or else when the screen closes.
	unsaved atomic.Pointer[app.Layout]
	saving  job
	// hasFilter means that this visit has come with a filter of its own, which may be none.
	hasFilter bool
	// noted is the state of the look when what it has was last noted.
	noted app.Status
}

// isWhole reports whether the screen shows its source itself, and not a search, a catch, a tap or a range of it.
func (t *triage) isWhole() bool {
	return t.sought == "" && !t.isCatch() && !t.isTap() && t.source.Range == app.Range{} && !t.source.Piped
}

// restore passes over whatever this release cannot read.
func (t *triage) restore(layout app.Layout) {
	l := &t.list
	t.layout.Layout = layout
	t.onClose(t.saveLayout)
	_ = l.choose(layout.Columns)
	_ = l.sortBy(layout.SortBy, layout.Descending)
	for _, query := range layout.Filters {
		t.session.filters = asNewest(t.session.filters, query)
	}
	if t.isWhole() && !t.layout.hasFilter {
		l.recalled = layout.Filter
		if l.filter(layout.Filter); l.problem != nil {
			l.filter("")
		}
	}
}

// keepLayout waits while a filter is being typed. It keeps only a filter that is known to have no masked value in it, so
// one that matches nothing is forgotten.
func (t *triage) keepLayout() {
	k, l := &t.layout, &t.list
	now := k.Layout
	now.Columns, now.SortBy, now.Descending = l.columns.typed, l.sorting.by.Title, l.sorting.descending
	_, isTyping := t.session.top().(*filterBar)
	switch {
	case !t.isWhole() || isTyping:
	case l.search != nil && l.search.matchesMasked:
		now.Filter = l.query
	case l.search == nil || !l.searching() && !t.taking && len(l.all) > 0:
		now.Filter = ""
	}
	if now.Filter != k.Filter && now.Filter != "" {
		const kept = 10
		now.Filters = asNewest(now.Filters, now.Filter)
		now.Filters = slices.Clip(now.Filters[max(len(now.Filters)-kept, 0):])
	}
	if !reflect.DeepEqual(now, k.Layout) {
		k.Layout = now
		k.unsaved.Store(&now)
	}
	if k.unsaved.Load() != nil {
		t.repeat(&k.saving, 0, func() change {
			_ = t.saveLayout()
			return func() {}
		})
	}
}

func (t *triage) saveLayout() error {
	if layout := t.layout.unsaved.Swap(nil); layout != nil {
		t.app.KeepLayout(t.source, *layout)
	}
	return nil
}

func (t *triage) askFilter() {
	l := &t.list
	bar := newFilterBar(l.query, l.completer(), l.filter, l.outcome)
	bar.kept = func() { l.recalled = "" }
	t.session.push(bar)
}

const onlyRecalled = "only those that match the filter from your last visit: "

// recalledFilter is the filter in force if the operator has not typed it on this visit, and otherwise "".
func (l *listing) recalledFilter() string {
	if l.query != l.recalled {
		return ""
	}
	return l.recalled
}

// reminder has a line to itself, since whoever opens a queue expects to see all of it.
func (l *listing) reminder(width int) []ui.Line {
	if l.recalledFilter() == "" {
		return nil
	}
	const longest = 120
	hidden := text.Number(len(l.inGroup) - len(l.visible))
	return ui.Hang(ui.Warn.Text(" ! "), width-1, ui.Warn.Textf("Your last visit's filter hides %s; Esc clears it: %s", hidden, text.Cut(l.query, longest)))
}

// noteLook leaves what the look has for the overview and for a shell's completions, once all of it is sorted by cause.
func (t *triage) noteLook(causes []cause.Group, isSorted bool) {
	last := t.layout.noted
	if !isSorted || !t.isWhole() || last.Rows == t.status.Rows && last.Removed == t.status.Removed {
		return
	}
	t.layout.noted = t.status
	t.spawn(func() change {
		t.app.NoteLook(t.ctx, t.look, causes)
		return nil
	})
}
