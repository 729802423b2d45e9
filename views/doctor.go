package views

import (
	"cmp"
	"slices"

	"github.com/acemq/acemq-tui/internal/cluster/doctor"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/ui"
)

// doctorScreen shows the doctor's findings, each with its fix.
type doctorScreen struct {
	page
	examining job
	report    *doctor.Diagnosis
	err       error
	table     ui.Table
	// overAPI shows each fix as calls to the management API.
	overAPI bool
}

func (*doctorScreen) title() string { return "doctor" }

func (c *doctorScreen) sync() {
	c.repeat(&c.examining, 0, func() change {
		report, err := c.app.Doctor(c.ctx)
		return func() {
			c.report, c.err = &report, err
			c.table.Resize(len(report.Findings), 0)
			c.examining.halt()
		}
	})
}

func (c *doctorScreen) current() (doctor.Finding, bool) {
	if c.report == nil || len(c.report.Findings) == 0 {
		return doctor.Finding{}, false
	}
	finding := c.report.Findings[c.table.Cursor()]
	if c.overAPI {
		finding.Fix = finding.APIFix
	}
	return finding, true
}

func (c *doctorScreen) actions() []ui.Action {
	finding, _ := c.current()
	limited := ""
	if finding.Protectable {
		limited = finding.Queue
	}
	return append([]ui.Action{
		c.protectAction(limited, c.examineAgain),
		ui.Action{Keys: "C", Hint: "copy the fix", Help: "Copy the command that fixes it", Run: func() { c.session.copy("command", finding.Fix) }}.
			Unless(finding.Fix == "", "there is no command under the cursor"),
		{Keys: "a", Hint: "API or node", Help: "Show fixes as API calls, or as commands for a node", Run: func() { c.overAPI = !c.overAPI }},
		{Keys: "R ctrl+r", Hint: "examine again", Help: "Examine again", Run: c.examineAgain},
		c.backAction(c),
	}, c.table.Actions()...)
}

func (c *doctorScreen) examineAgain() {
	c.report = nil
	c.examining.hurry()
}

func (c *doctorScreen) view(width, height int) []ui.Line {
	inner := width - ui.Margin
	finding, ok := c.current()
	switch {
	case c.report == nil:
		return single(width, height, "Findings", nil, ui.Centre(inner, height-2, ui.Busy("Examining the broker…")))
	case c.err != nil:
		return single(width, height, "Findings", nil, c.failure(inner, height-2, "The broker could not be examined", c.err, "R tries again"))
	case !ok:
		return single(width, height, "Findings", nil, ui.Centre(inner, height-2, ui.Good.Textf("✓ No finding in %s.", text.Count(c.report.Queues, "queue"))))
	}
	detail := ui.Wrap(inner, slices.Concat(ui.Plain.Lines(finding.Problem), []ui.Line{nil}, ui.Strong.Lines(c.wording(nil).Sentence(finding.Advice)), ui.Accent.Lines(cmp.Or(finding.Fix, doctor.NoAPIFix)))...)
	rows := max(min(len(c.report.Findings)+1, height/2-2), 2)
	columns := []ui.Column{{Title: "SEVERITY", Width: 8}, {Title: "QUEUE", Grow: 1, Tail: true}, {Title: "PROBLEM", Grow: 3}}
	list := c.table.View(inner, rows, true, columns, func(i int) []ui.Line {
		f, style := c.report.Findings[i], ui.Warn
		if f.Severity == doctor.Error {
			style = ui.Bad
		}
		return []ui.Line{style.Text(string(f.Severity)), ui.Plain.Text(f.Queue), ui.Plain.Text(f.Problem)}
	})
	return ui.Frame(width,
		ui.Pane{Title: "Findings", Note: ui.Dim.Text(text.Count(len(c.report.Findings), "finding")), Body: list, Height: rows, Focused: true},
		ui.Pane{Title: "The problem and its fix", Body: detail, Height: height - 3 - rows})
}
