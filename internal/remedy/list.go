package remedy

import (
	"slices"
	"strings"
)

// AdviseOnce takes the lines of a list, such as one for each queue. Where several end with the same advice, only the last keeps it.
// Advice is what follows the last semicolon, if that names a remedy.
func AdviseOnce(lines []Sentence) []Sentence {
	lines, given := slices.Clone(lines), map[string]bool{}
	for i, line := range slices.Backward(lines) {
		at := strings.LastIndex(line.Text, "; ")
		first := slices.IndexFunc(line.Remedies, func(p Place) bool { return p.At > at })
		if at < 0 || first < 0 {
			continue
		}
		if given[line.Text[at:]] {
			lines[i] = Sentence{line.Text[:at], slices.Clip(line.Remedies[:first])}
		}
		given[line.Text[at:]] = true
	}
	return lines
}
