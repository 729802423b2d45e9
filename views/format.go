package views

import (
	"fmt"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/ui"
)

// brief writes a duration in one unit.
func brief(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}

func age(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return brief(time.Since(t))
}

// clock writes a local time, with its date unless that is today's.
func clock(t time.Time) string {
	t = t.Local()
	switch {
	case t.IsZero():
		return ""
	case t.Format(time.DateOnly) == time.Now().Format(time.DateOnly):
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

// counted writes what holds for how many messages, with the counts aligned.
func counted(w remedy.Wording, style ui.Style, sign string, width int, items []replay.Line) (lines []ui.Line) {
	const shown = present.ShownLines
	for _, item := range items[:min(len(items), shown)] {
		what := w.Sentence(item.Sentence())
		if len(item.Queues) > 0 {
			what += ", reaching " + strings.Join(item.Queues, ", ")
		}
		count := ui.Join(ui.Strong.Textf("%*s", len(text.Number(items[0].Count)), text.Number(item.Count)), ui.Dim.Text(" × "))
		lines = append(lines, ui.Hang(ui.Join(style.Text(sign), count), width, style.Text(what))...)
	}
	if len(items) > shown {
		lines = append(lines, ui.Dim.Textf("and %s more", text.Number(len(items)-shown)))
	}
	return lines
}

// countedInRows is counted for short names, several to a line.
func countedInRows(width int, items []replay.Line) []ui.Line {
	const shown = 100
	var pieces []ui.Line
	for _, item := range items[:min(len(items), shown)] {
		pieces = append(pieces, ui.Join(ui.Strong.Text(text.Number(item.Count)), ui.Dim.Text(" × "), ui.Plain.Text(item.Text),
			when(len(item.Queues) > 0, ui.Plain.Text(", reaching "+strings.Join(item.Queues, ", ")))))
	}
	return flow(width, append(pieces, when(len(items) > shown, ui.Dim.Textf("and %s more", text.Number(len(items)-shown)))))
}

// flow lists pieces on as few lines as it can, without parting a figure from what it counts.
func flow(width int, pieces []ui.Line) []ui.Line {
	lines := []ui.Line{nil}
	for _, piece := range pieces {
		if last := &lines[len(lines)-1]; len(*last) == 0 || len(piece) == 0 || ui.List(*last, piece).Width() <= width {
			*last = ui.List(*last, piece)
		} else {
			lines = append(lines, piece)
		}
	}
	return lines
}

// when is a line that exists only if it applies.
func when(applies bool, line ui.Line) ui.Line {
	if !applies {
		return nil
	}
	return line
}
