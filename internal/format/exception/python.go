package exception

import (
	"iter"
	"slices"
	"strings"
)

const tracebackStart = "Traceback (most recent call last):"

// Python prints the root first, and each exception after its own frames.
var pythonJoins = []string{"The above exception was the direct cause", "During handling of the above exception"}

func parsePython(printed string) Chain {
	start := pythonStart(printed)
	if start < 0 {
		return nil
	}
	if strings.Contains(printed, "Exception Group "+tracebackStart) {
		printed, start = firstOfGroup(printed), 0
	}
	var chain Chain
	for rest := printed[start:]; rest != "" && len(chain) < maxChain; {
		var e Exception
		e, rest = cutTraceback(rest)
		if e != (Exception{}) {
			chain = append(chain, e)
		}
	}
	slices.Reverse(chain)
	return chain
}

// pythonStart finds where a traceback begins, or returns -1. It reads only the first few lines,
// which a logger may have added, so that the long traces of other languages cost nothing here.
func pythonStart(printed string) int {
	const mostLines = 6
	rest := printed
	for range mostLines {
		line, next := cutLine(rest)
		switch {
		case hasAnyPrefix(line, pythonJoins):
			return 0 // The root was never raised, and so has no traceback of its own.
		case strings.HasSuffix(line, tracebackStart), strings.HasPrefix(strings.TrimLeft(line, " "), `File "`):
			return len(printed) - len(rest)
		case strings.HasPrefix(line, "\tat "):
			return -1
		}
		rest = next
	}
	return -1
}

// cutTraceback reads one exception with its frames, and returns what follows the line that joins it to the next.
func cutTraceback(s string) (e Exception, rest string) {
	header := s
	for header != "" {
		line, next := cutLine(header)
		if line != "" && !isIndented(line) && !strings.HasSuffix(line, tracebackStart) && !strings.HasPrefix(line, `File "`) {
			break
		}
		header = next
	}
	end := header
	for end != "" {
		line, next := cutLine(end)
		if hasAnyPrefix(line, pythonJoins) {
			rest = next
			break
		}
		end = next
	}
	e = parseCertainHeader(before(header, end))
	e.trace = strings.TrimSpace(before(s, header))
	return e, rest
}

// firstOfGroup takes the first exception of an ExceptionGroup out of the box that it is drawn in.
func firstOfGroup(printed string) string {
	const firstBox = "+-+---------------- 1 "
	var b strings.Builder
	for line := range strings.Lines(printed) {
		line = strings.TrimLeft(line, " ")
		switch {
		case strings.HasPrefix(line, firstBox):
			b.Reset() // What came before was the group around it.
		case strings.HasPrefix(line, "+--"):
			return b.String()
		default:
			b.WriteString(strings.TrimPrefix(strings.TrimPrefix(line, "|"), " "))
		}
	}
	return b.String()
}

// pythonFrames reads from the end, where Python has the frame that raised.
func pythonFrames(trace string) iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		for rest := trace; rest != ""; {
			start := strings.LastIndexByte(rest, '\n') + 1
			if f, ok := parsePythonFrame(strings.TrimSpace(rest[start:])); ok && !yield(f) {
				return
			}
			rest = rest[:max(start-1, 0)]
		}
	}
}

// parsePythonFrame reads `File "/app/tasks.py", line 42, in charge`.
func parsePythonFrame(line string) (Frame, bool) {
	rest, ok := strings.CutPrefix(strings.TrimLeft(line, " "), `File "`)
	file, rest, found := strings.Cut(rest, `", line `)
	if !ok || !found {
		return Frame{}, false
	}
	_, function, _ := strings.Cut(rest, ", in ")
	return Frame{Function: function, File: file, Line: leadingNumber(rest), Library: strings.HasPrefix(file, "<") || inLibraryFolder(file)}, true
}
