package exception

import "strings"

// Go has a trace only for a panic, or where a package such as pkg/errors adds one. Either way the
// text comes first, and each frame takes two lines:
//
//	shop/billing.(*Handler).Charge(0xc000010000)
//		/app/billing/handler.go:42 +0x1d
func parseGo(printed string) Chain {
	const mostLines = 12
	rest := printed
	for range mostLines {
		line, next := cutLine(rest)
		if rest == "" || strings.HasPrefix(line, "\tat ") {
			break
		}
		if following, _ := cutLine(next); isGoPlace(following) || strings.HasPrefix(line, "goroutine ") && strings.HasSuffix(line, "]:") {
			return Chain{{Text: panicText(before(printed, rest)), trace: rest}}
		}
		rest = next
	}
	return nil
}

func isGoPlace(line string) bool { return isIndented(line) && strings.Contains(line, ".go:") }

func panicText(text string) string {
	text, _, _ = strings.Cut(text, "\n[signal ")
	text = strings.TrimSuffix(strings.TrimSpace(text), ", stacktrace:") // Watermill's recoverer
	return strings.TrimSuffix(text, " [recovered]")
}

func goFrames(trace string) []Frame {
	var frames []Frame
	previous := ""
	for line := range strings.Lines(trace) {
		if isGoPlace(line) {
			frames = append(frames, goFrame(previous, line))
			if frames[len(frames)-1].Function == "panic" {
				frames = frames[:0] // Those above it are the code that recovered.
			}
		} else if strings.HasPrefix(line, "goroutine ") && len(frames) > 0 {
			break
		}
		previous = line
	}
	return frames
}

func goFrame(call, place string) Frame {
	call = strings.TrimSpace(call)
	if i := strings.LastIndexByte(call, '('); i > 0 && strings.HasSuffix(call, ")") {
		call = call[:i]
	}
	place, _, _ = strings.Cut(strings.TrimSpace(place), " +0x")
	f := Frame{Function: call}
	f.File, f.Line = cutLineNumber(place)
	// A build with -trimpath has no folders to go by, but leaves the version on each dependency.
	f.Library = inLibraryFolder(f.File) || strings.Contains(f.File, "@v") || strings.HasPrefix(call, "runtime.") || strings.HasPrefix(call, "runtime/")
	return f
}

// unwrapped returns the innermost error of one that Go wrapped, such as the "no such host" of
// "deliver: dial tcp: lookup a.example: no such host". A package's prefix stays with its error, as in
// "sql: no rows in result set", and a last word that would say nothing alone stays with the part before it.
func unwrapped(text string) string {
	if strings.Contains(text, "\n") {
		return text
	}
	parts := splitAtColons(text)
	root := len(parts) - 1
	for root > 0 && (!strings.Contains(parts[root], " ") || strings.ContainsAny(parts[root][:1], `"'({[`)) {
		root--
	}
	if root > 0 && parts[root-1] != "" && !strings.Contains(parts[root-1], " ") && isLower(parts[root-1][0]) {
		root--
	}
	return strings.Join(parts[root:], ": ")
}

// splitAtColons leaves quoted and bracketed text whole.
func splitAtColons(text string) (parts []string) {
	start, depth, quoted := 0, 0, false
	for i := range len(text) {
		switch b := text[i]; {
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '(' || b == '[' || b == '{':
			depth++
		case b == ')' || b == ']' || b == '}':
			depth = max(depth-1, 0)
		case depth == 0 && strings.HasPrefix(text[i:], ": "):
			parts = append(parts, text[start:i])
			start = i + len(": ")
		}
	}
	return append(parts, text[start:])
}
