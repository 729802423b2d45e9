package ui

import (
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/bubbles/progress"
	"github.com/charmbracelet/bubbles/spinner"
	"github.com/muesli/termenv"
)

// Margin is how much narrower a pane's body is than the pane.
const Margin = 4

// Pane is a titled part of a frame.
type Pane struct {
	Title string
	// Note stands at the right of the title.
	Note Line
	Body []Line
	// Height is that of the body, which is cut or padded to it.
	Height  int
	Focused bool
}

// Frame draws panes one above another. It is one line taller than their bodies for each, and one more.
func Frame(width int, panes ...Pane) (lines []Line) {
	above := false
	for i, p := range panes {
		left, right := "├", "┤"
		if i == 0 {
			left, right = "╭", "╮"
		}
		lines = append(lines, p.top(left, right, border(p.Focused || above), width))
		edge := border(p.Focused)
		before, after := edge.Text("│ "), edge.Text(" │")
		for _, line := range Fill(p.Body, p.Height) {
			lines = append(lines, Join(before, line.Fit(width-Margin), after))
		}
		above = p.Focused
	}
	edge := border(above)
	return append(lines, Join(edge.Text("╰"), edge.repeat("─", width-2), edge.Text("╯")))
}

func border(focused bool) Style {
	if focused {
		return Accent
	}
	return Dim
}

func (p Pane) top(left, right string, edge Style, width int) Line {
	style, space := Plain, Plain.Text(" ")
	if p.Focused {
		style = heading
	}
	var title, note Line
	if len(p.Note) > 0 {
		note = Join(space, p.Note.clip(max(width/2, width-Plain.Text(p.Title).Width()-9)), space)
	}
	if p.Title != "" {
		title = Join(space, style.Text(p.Title).clip(width-note.Width()-7), space)
	}
	return Join(edge.Text(left+"─"), title, edge.repeat("─", width-4-title.Width()-note.Width()), note, edge.Text("─"+right))
}

// Fill cuts or pads lines to a height.
func Fill(lines []Line, height int) []Line {
	filled := make([]Line, max(height, 0))
	copy(filled, lines)
	return filled
}

// Beside joins two frames of the same height.
func Beside(left, right []Line) []Line {
	lines := make([]Line, len(left))
	for i := range lines {
		lines[i] = Join(left[i], right[i])
	}
	return lines
}

// Centre sets a few lines in the middle of an area, for a screen that has nothing else to show.
func Centre(width, height int, lines ...Line) []Line {
	rows := Wrap(min(width, 72), lines...)
	for i, row := range rows {
		rows[i] = Join(Plain.repeat(" ", (width-row.Width())/2), row)
	}
	return slices.Concat(Fill(nil, (height-len(rows))/2), rows)
}

// Overlay draws a frame in the middle of a screen, which it dims, and clears around the frame.
func Overlay(screen, frame []Line, width int) []Line {
	lines := make([]Line, len(screen))
	top, across := max(len(screen)-len(frame), 0)/2, frame[0].Width()
	left := max(width-across, 0) / 2
	gap := min(left, 4)
	for i, line := range screen {
		lines[i] = line.Fit(width).as(Dim)
		var over Line
		if row := i - top; row < -1 || row > len(frame) {
			continue
		} else if row >= 0 && row < len(frame) {
			over = frame[row]
		}
		lines[i] = Join(lines[i].head(left-gap).Fit(left), over.Fit(across+gap), lines[i].from(left+across+gap))
	}
	return lines
}

// Bar shows a share from 0 to 1.
func Bar(share float64, width int) Line {
	// The theme does the colours, so the bar is drawn without any.
	bar := progress.New(progress.WithWidth(width), progress.WithoutPercentage(), progress.WithColorProfile(termenv.Ascii))
	cells := bar.ViewAs(min(max(share, 0), 1))
	full := strings.TrimRight(cells, string(bar.Empty))
	return Join(Accent.Text(full), Dim.Text(cells[len(full):]))
}

// Busy is a spinner with what it waits for.
func Busy(what string) Line {
	s := spinner.MiniDot
	return Join(Accent.Text(s.Frames[time.Now().UnixNano()/int64(s.FPS)%int64(len(s.Frames))]), Plain.Text(" "+what))
}
