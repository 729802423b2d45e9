package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

// Warnings has one line for all the targets that have no consumers, since in an outage there may be a screenful of them.
func Warnings(all []replay.Line) (lines []replay.Line) {
	var idle replay.Line
	var names []string
	for _, line := range all {
		if line.Unconsumed != "" {
			idle.Count += line.Count
			names = append(names, line.Unconsumed)
		} else {
			lines = append(lines, line)
		}
	}
	if len(names) < 2 {
		return all
	}
	idle.Text = fmt.Sprintf("%s have no consumers: %s", text.Count(len(names), "queue"), strings.Join(names, ", "))
	lines = append(lines, idle)
	slices.SortStableFunc(lines, func(a, b replay.Line) int { return b.Count - a.Count })
	return lines
}

// AdviseOnce is remedy.AdviseOnce for counted lines.
func AdviseOnce(lines []replay.Line) []replay.Line {
	lines, said := slices.Clone(lines), make([]remedy.Sentence, min(len(lines), ShownLines))
	for i := range said {
		said[i] = lines[i].Sentence()
	}
	for i, once := range remedy.AdviseOnce(said) {
		lines[i].Text, lines[i].Remedies = once.Text, once.Remedies
	}
	return lines
}

// WithoutAdvice returns the lines with their facts alone.
func WithoutAdvice(lines []replay.Line) []replay.Line {
	lines = slices.Clone(lines)
	for i, line := range lines {
		fact, _ := line.Sentence().CutAdvice()
		lines[i].Text, lines[i].Remedies = fact.Text, fact.Remedies
	}
	return lines
}

// ShownLines is how many of a plan's counted lines of one kind are shown.
const ShownLines = 20
