package remedy

import "slices"

// Advise is Say for the advice that ends a sentence, with the semicolon before it. A list can then give it only once.
func Advise(format string, args ...any) Sentence {
	return Sentence{"; ", Places{{Advice: true}}}.then(Say(format, args...))
}

// CutAdvice parts a sentence where its last Advise begins.
func (s Sentence) CutAdvice() (fact Sentence, advice string) {
	for i, p := range slices.Backward(s.Remedies) {
		if p.Advice && p.At >= 0 && p.At <= len(s.Text) { // A file may have been damaged.
			return Sentence{s.Text[:p.At], slices.Clip(s.Remedies[:i])}, s.Text[p.At:]
		}
	}
	return s, ""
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
