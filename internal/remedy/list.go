package remedy

import (
	"slices"
	"strings"
)

// CutAdvice parts a sentence from its advice, which is what follows the last semicolon if that names a remedy.
func (s Sentence) CutAdvice() (fact Sentence, advice string) {
	at := strings.LastIndex(s.Text, "; ")
	first := slices.IndexFunc(s.Remedies, func(p Place) bool { return p.At > at })
	if at < 0 || first < 0 {
		return s, ""
	}
	return Sentence{s.Text[:at], slices.Clip(s.Remedies[:first])}, s.Text[at:]
}

// AdviseOnce takes the lines of a list, such as one for each queue. Where several end with the same advice, only the last keeps it.
func AdviseOnce(lines []Sentence) []Sentence {
	lines, given := slices.Clone(lines), map[string]bool{}
	for i, line := range slices.Backward(lines) {
		fact, advice := line.CutAdvice()
		if given[advice] {
			lines[i] = fact
		}
		given[advice] = true
	}
	return lines
}
