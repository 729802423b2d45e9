package views

import (
	"slices"

	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/clue"
)

// scope is the part of a source that the list is narrowed to. The zero scope is all of it.
type scope struct {
	// id is that of a cause, or of a group by an expression.
	id string
	// clue, if set, is the filter of one of that cause's clues.
	clue string
}

// causeRow is a row of the causes pane: a cause, or a clue under it.
type causeRow struct {
	cause.Group
	// clue is zero in the cause's own row.
	clue clue.Clue
}

func causeRows(groups []cause.Group) []causeRow {
	rows := make([]causeRow, 0, len(groups))
	for _, g := range groups {
		rows = append(rows, causeRow{Group: g})
		for _, c := range g.Clues {
			rows = append(rows, causeRow{g, c})
		}
	}
	return rows
}

func (r causeRow) isClue() bool { return r.clue.Where != "" }

func (r causeRow) scope() scope { return scope{r.ID, r.clue.Where} }

// setCauses keeps the cursor on its row while the order changes under it.
func (t *triage) setCauses(groups []cause.Group) {
	current, _ := t.cause()
	t.causes = causeRows(groups)
	t.causeTable.Resize(len(t.causes), 0)
	if t.inCauses {
		// A clue goes once its messages are dealt with, and the cursor then falls back on its cause.
		t.causeTable.MoveTo(max(t.causeIndex(current.scope()), t.causeIndex(scope{id: current.ID})))
	}
	if t.causeIndex(t.chosen) < 0 {
		t.chosen = scope{}
	}
	t.inCauses = t.inCauses && len(t.causes) > 0
}

func (t *triage) causeIndex(s scope) int {
	return slices.IndexFunc(t.causes, func(r causeRow) bool { return r.scope() == s })
}

// cause is the row under the causes' cursor.
func (t *triage) cause() (causeRow, bool) {
	if len(t.causes) == 0 {
		return causeRow{}, false
	}
	return t.causes[t.causeTable.Cursor()], true
}

// scope says whose messages are to be listed.
func (t *triage) scope() scope {
	if r, ok := t.cause(); ok && t.inCauses {
		return r.scope()
	}
	return t.chosen
}
