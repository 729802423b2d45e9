package exception

import (
	"slices"
	"strings"
)

// PHP prints the root first, with the place where it was thrown at the end of its text:
//
//	Root: text in /app/Repository.php:12
//	Stack trace:
//	#0 /app/Handler.php(30): Repository->save()
//
//	Next Outer: text in /app/Handler.php:33
const phpNext = "\nNext "

func parsePHP(printed string) Chain {
	if strings.HasPrefix(printed, "#0 ") {
		return Chain{{trace: printed}}
	}
	if !hasPHPHeader(printed) {
		return nil
	}
	if _, uncaught, ok := strings.Cut(printed, "Uncaught "); ok && strings.Contains(before(printed, uncaught), "error:") {
		printed = uncaught
	}
	var chain Chain
	for block := range strings.SplitSeq(strings.TrimPrefix(printed, "Uncaught "), phpNext) {
		header, _, _ := strings.Cut(block, "\nStack trace:")
		if i := strings.LastIndex(header, " in "); i >= 0 && isPHPPlace(header[i:]) {
			header = header[:i]
		}
		e := parseCertainHeader(header)
		e.trace = block[len(header):]
		chain = append(chain, e)
		if len(chain) == maxChain {
			break
		}
	}
	slices.Reverse(chain)
	return chain
}

// hasPHPHeader looks no further than the first frame of another language.
func hasPHPHeader(printed string) bool {
	for rest := printed; rest != ""; {
		line, next := cutLine(rest)
		if isPHPPlace(line) && (next == "" && strings.Contains(line, " in ") || strings.HasPrefix(next, "Stack trace:")) {
			return true
		}
		if strings.HasPrefix(line, "\tat ") || strings.HasPrefix(line, "   at ") {
			break
		}
		rest = next
	}
	return false
}

func isPHPPlace(s string) bool {
	return strings.HasSuffix(strings.TrimRight(strings.TrimSpace(s), "0123456789"), ".php:")
}

// phpFrames pairs each function with the place on the line before it, since a line of PHP's trace
// names a function beside the place that it was called from.
func phpFrames(trace string) []Frame {
	var frames []Frame
	var next Frame
	for line := range strings.Lines(trace) {
		line = strings.TrimSpace(line)
		if place, ok := strings.CutPrefix(line, "in "); ok {
			next.File, next.Line = cutLineNumber(place)
		}
		if !strings.HasPrefix(line, "#") {
			continue
		}
		_, line, _ = strings.Cut(line, " ")
		caller, call, _ := strings.Cut(line, ": ")
		next.Function, _, _ = strings.Cut(call, "(")
		next.Library = inLibraryFolder(next.File) || inLibraryNamespace(next.Function)
		if next.Function != "" || next.File != "" {
			frames = append(frames, next)
		}
		file, number, _ := strings.Cut(caller, "(")
		next = Frame{File: file, Line: leadingNumber(number)}
	}
	if len(frames) == 0 && next.File != "" {
		next.Library = inLibraryFolder(next.File)
		return []Frame{next}
	}
	return frames
}
