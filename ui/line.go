package ui

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/acemq/acemq-tui/internal/text"
)

// Line is styled text without a control character in it.
type Line []span

type span struct {
	text  string
	width int
	style Style
}

// Text returns any string, trusted or not, as one line.
func (s Style) Text(str string) Line {
	if str == "" {
		return nil
	}
	return Line{s.span(text.Line(str))}
}

// Textf is Text with a format.
func (s Style) Textf(format string, args ...any) Line { return s.Text(fmt.Sprintf(format, args...)) }

// Lines is Text for a string that keeps its line breaks.
func (s Style) Lines(str string) (lines []Line) {
	for line := range strings.Lines(text.Block(str)) {
		lines = append(lines, Line{s.span(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))})
	}
	return lines
}

func (s Style) span(safe string) span {
	for i := range len(safe) {
		if safe[i] >= utf8.RuneSelf {
			return span{safe, ansi.StringWidth(safe), s}
		}
	}
	return span{safe, len(safe), s}
}

func (s Style) repeat(cell string, n int) Line {
	if n <= 0 {
		return nil
	}
	return Line{{strings.Repeat(cell, n), n, s}}
}

// Join puts pieces one after another.
func Join(pieces ...Line) Line { return slices.Concat(pieces...) }

// List joins the pieces that are not empty, with a dot between them.
func List(pieces ...Line) (l Line) {
	for _, piece := range pieces {
		if len(l) > 0 && len(piece) > 0 {
			l = append(l, Dim.span(" · "))
		}
		l = append(l, piece...)
	}
	return l
}

// Spread puts two pieces at the ends of a line. If they do not fit, left gives way.
func Spread(left, right Line, width int) Line {
	if len(right) == 0 {
		return left.Fit(width)
	}
	return Join(left.Fit(width-right.Width()-1), Plain.Text(" "), right).Fit(width)
}

// Width is the number of cells that the line takes.
func (l Line) Width() (n int) {
	for _, s := range l {
		n += s.width
	}
	return n
}

// plain is the line without its styles.
func (l Line) plain() string {
	var b strings.Builder
	for _, s := range l {
		b.WriteString(s.text)
	}
	return b.String()
}

// Redact returns the lines with hide applied to each piece of their text. A piece keeps its width, so
// that columns and frames stay in place.
func Redact(lines []Line, hide func(string) string) []Line {
	redacted := slices.Clone(lines)
	for i, l := range lines {
		for j, s := range slices.Backward(l) {
			if hidden := hide(s.text); hidden != s.text {
				redacted[i] = Join(redacted[i][:j], Line{s.style.span(hidden)}.Fit(s.width), redacted[i][j+1:])
			}
		}
	}
	return redacted
}

// Unstyled is the lines' text, for a clipboard.
func Unstyled(lines []Line) string {
	var b strings.Builder
	for _, l := range lines {
		b.WriteString(strings.TrimRight(l.plain(), " ") + "\n")
	}
	return b.String()
}

// Fit cuts or pads the line to exactly width cells.
func (l Line) Fit(width int) Line {
	l = l.clip(width)
	return Join(l, Plain.repeat(" ", width-l.Width()))
}

func (l Line) clip(width int) Line {
	switch {
	case width <= 0:
		return nil
	case l.Width() <= width:
		return l
	}
	return append(l.head(width-1), Dim.span("…"))
}

func (l Line) as(style Style) Line {
	l = slices.Clone(l)
	for i := range l {
		l[i].style = style
	}
	return l
}

// head returns as many whole characters as fit in width cells.
func (l Line) head(width int) (head Line) {
	for _, s := range l {
		if s.width > width {
			return append(head, s.head(width))
		}
		head = append(head, s)
		width -= s.width
	}
	return head
}

func (s span) head(width int) span {
	if s.width == len(s.text) {
		return span{s.text[:width], width, s.style}
	}
	end, used := 0, 0
	for end < len(s.text) {
		cluster, w := ansi.FirstGraphemeCluster(s.text[end:], ansi.GraphemeWidth)
		if used+w > width {
			break
		}
		end, used = end+len(cluster), used+w
	}
	return span{s.text[:end], used, s.style}
}

// after drops a line's head. It writes into l, so that wrapping a long line copies nothing twice.
func (l Line) after(head Line) Line {
	if len(head) == 0 {
		return l
	}
	last := head[len(head)-1]
	l = l[len(head)-1:]
	l[0].text = l[0].text[len(last.text):]
	l[0].width -= last.width
	if l[0].text == "" {
		return l[1:]
	}
	return l
}

// from returns the line from a cell onwards. A wide character cut in half becomes a space.
func (l Line) from(cell int) Line {
	head := l.head(cell)
	if head.Width() == cell || l.Width() <= cell {
		return slices.Clone(l).after(head)
	}
	return Join(Plain.Text(" "), slices.Clone(l).after(l.head(cell+1)))
}

// Wrap breaks lines to a width, after a space where there is one near the end.
func Wrap(width int, lines ...Line) []Line {
	width = max(width, 4)
	rows := make([]Line, 0, len(lines))
	for _, l := range lines {
		left := l.Width()
		if left > width {
			l = slices.Clone(l)
		}
		for left > width {
			row := l.head(width)
			if s := row.plain(); strings.Contains(s, " ") {
				if at := ansi.StringWidth(s[:strings.LastIndexByte(s, ' ')+1]); at > width/2 {
					row = l.head(at)
				}
			}
			if row.Width() == 0 {
				break // No width that a terminal has would hold this character.
			}
			rows = append(rows, row)
			l = l.after(row)
			left -= row.Width()
		}
		rows = append(rows, l)
	}
	return rows
}

// Hang wraps lines to the right of a label, which stands beside the first.
func Hang(label Line, width int, lines ...Line) []Line {
	rows := Wrap(width-label.Width(), lines...)
	for i := range rows {
		rows[i], label = Join(label, rows[i]), Plain.repeat(" ", label.Width())
	}
	return rows
}
