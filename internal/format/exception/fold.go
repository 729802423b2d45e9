package exception

import (
	"slices"
	"strconv"
	"strings"
)

// Role is what a line of a folded trace stands for.
type Role uint8

// The roles.
const (
	// Heading is an exception's type and text, or one line of those.
	Heading Role = iota
	// OwnFrame is the application's, and LibraryFrame is not.
	OwnFrame
	LibraryFrame
	// Fold stands for several frames that are left out.
	Fold
)

// Line is one line of a folded trace.
type Line struct {
	Role Role
	Text string
}

// Folded prints the chain for someone who is looking for the fault, in one form for every language. The
// root comes first. Each run of libraries' frames is one line, except for the frame that threw the root.
func (c Chain) Folded() (lines []Line) {
	for i, e := range slices.Backward(c) {
		heading := e.String()
		if i < len(c)-1 {
			heading = "Inside " + e.Headline()
		}
		for line := range strings.SplitSeq(heading, "\n") {
			lines = append(lines, Line{Heading, line})
		}
		lines = append(lines, e.foldedFrames(i == len(c)-1)...)
	}
	return lines
}

func (e Exception) foldedFrames(keepFirst bool) (lines []Line) {
	var run []Frame
	endRun := func() {
		if len(run) == 1 {
			lines = append(lines, Line{LibraryFrame, "  at " + run[0].String()})
		} else if len(run) > 1 {
			lines = append(lines, Line{Fold, "  … " + strconv.Itoa(len(run)) + " framework frames"})
		}
		run = run[:0]
	}
	for f := range e.Frames() {
		if f.Library {
			run = append(run, f)
		}
		if !f.Library || keepFirst {
			endRun()
		}
		if !f.Library {
			lines = append(lines, Line{OwnFrame, "  at " + f.String()})
		}
		keepFirst = false
	}
	endRun()
	return lines
}

// Join is the lines as one text.
func Join(lines []Line) string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	return strings.Join(texts, "\n")
}
