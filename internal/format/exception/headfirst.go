package exception

import "strings"

// Java, .NET and Node all print an exception's type and text, and then its frames as "at" lines.
// They differ in where the causes go:
//
//	Outer: text               Outer: text                     Outer: text
//		at outer.frame         ---> Root: text                    at outer.frame {
//	Caused by: Root: text        at root.frame                  [cause]: Root: text
//		at root.frame            --- End of inner exception         at root.frame
//		... 12 more              at outer.frame                 }

// maxChain is the most exceptions that a chain keeps. Past it the outer ones are dropped.
const maxChain = 64

// parseHeadFirst takes any text, as an error without a trace is a header without frames.
func parseHeadFirst(printed string) Chain {
	printed = withoutAttemptTime(printed)
	header, rest := cutHeader(printed)
	if rest != "" && strings.Contains(header, innerMarker) {
		return parseDotNet(header, rest)
	}
	chain := make(Chain, 0, 4)
	outermost := parseHeader(strings.TrimPrefix(header, "Uncaught "))
	if rest != "" && outermost.Type == "" {
		outermost = parseLoggedHeader(header)
	}
	chain = append(chain, outermost)
	for {
		var cause string
		chain[len(chain)-1].trace, cause = cutTrace(rest)
		if cause == "" {
			return chain
		}
		header, rest = cutHeader(cause)
		if len(chain) == maxChain {
			chain = append(chain[:0], chain[maxChain/2:]...)
		}
		chain = append(chain, parseCertainHeader(header))
	}
}

// parseLoggedHeader reads a header that has frames after it, and so a type somewhere: either one
// with an unusual name, or one that a logger has put some words of its own in front of.
func parseLoggedHeader(header string) Exception {
	if rest, ok := strings.CutPrefix(header, `Exception in thread "`); ok {
		_, header, _ = strings.Cut(rest, `" `)
	}
	header = strings.TrimPrefix(header, "Unhandled exception. ")
	for rest := header; rest != ""; _, rest = cutLine(rest) {
		if e := parseHeader(rest); e.Type != "" {
			return e
		}
	}
	if e := parseCertainHeader(header); e.Type != "" && (isUpper(e.Type[0]) || strings.Contains(e.Type, ".")) {
		return e
	}
	return Exception{Text: strings.TrimSpace(header)}
}

// withoutAttemptTime takes off Rebus's "5 unhandled exceptions: <time>: ".
func withoutAttemptTime(printed string) string {
	const marker = " unhandled exceptions: "
	rest, ok := strings.CutPrefix(strings.TrimLeft(printed, "0123456789"), marker)
	if _, exception, timed := strings.Cut(rest, ": "); ok && timed {
		return exception
	}
	return printed
}

// cutHeader returns the lines before the first frame or cause.
func cutHeader(s string) (header, rest string) {
	for rest = s; rest != ""; {
		line, next := cutLine(rest)
		if _, isCause := cutCauseMarker(line); isFrameLine(line) || isCause && len(rest) < len(s) {
			break
		}
		rest = next
	}
	return before(s, rest), rest
}

// cutTrace returns the lines before the next cause, and what follows that cause's marker.
func cutTrace(s string) (trace, cause string) {
	for rest := s; rest != ""; {
		line, next, _ := strings.Cut(rest, "\n")
		if after, ok := cutCauseMarker(line); ok {
			return before(s, rest), rest[len(line)-len(after):]
		}
		rest = next
	}
	return s, ""
}

// cutCauseMarker does not take an indented "Caused by", which explains an exception that Java suppressed.
func cutCauseMarker(line string) (after string, ok bool) {
	switch {
	case line == "" || line[0] == '\t':
		return "", false
	case line[0] == ' ':
		after = strings.TrimLeft(line, " ")
		if after, ok = strings.CutPrefix(after, "[cause]: "); ok {
			return after, parseCertainHeader(after).Type != "" // A cause can be any value, and only an error is followed.
		}
		after, ok = strings.CutPrefix(after, "cause: ")
		return after, ok && parseHeader(after).Type != ""
	}
	const marker = "caused by: "
	if len(line) > len(marker) && strings.EqualFold(line[:len(marker)], marker) {
		return line[len(marker):], true
	}
	return "", false
}

// atWords start a frame. .NET prints the word in the language of the machine.
var atWords = []string{"at ", "bei ", "à ", "en ", "em ", "in ", "w ", "vid ", "bij ", "v ", "в ", "在 ", "於 ", "場所 ", "위치: "}

// isFrameLine tells a frame from a line of text that happens to start with "at", as Jackson's
// " at [Source: ...]" does, and from a line of prose.
func isFrameLine(line string) bool {
	call, ok := cutAtWord(line)
	if !ok {
		trimmed := strings.TrimLeft(line, " \t")
		return strings.HasPrefix(trimmed, "--- ") && strings.HasSuffix(trimmed, " ---") ||
			isIndented(line) && strings.HasPrefix(trimmed, "... ") && (strings.HasSuffix(trimmed, " more") || strings.HasSuffix(trimmed, " omitted"))
	}
	if call == "" || call[0] == '[' {
		return false
	}
	name, _, hasArguments := strings.Cut(call, "(")
	if hasArguments && strings.Contains(name, ".") && !strings.Contains(name, " ") {
		return true
	}
	// Node's frames end in file:line:column, with or without brackets.
	place := strings.TrimRight(call, " {),")
	return isIndented(line) && strings.Contains(place, ":") && isDigit(place[len(place)-1]) && !strings.Contains(place, ": ") ||
		strings.HasSuffix(call, "(<anonymous>)")
}

func cutAtWord(line string) (call string, ok bool) {
	line = strings.TrimLeft(line, " \t")
	for _, word := range atWords {
		if call, ok = strings.CutPrefix(line, word); ok {
			return call, true
		}
	}
	return "", false
}

const innerMarker = "---> "

// parseDotNet reads headers that run from the outermost to the root, and then blocks of frames that
// run the other way. Of the several causes of an AggregateException it follows the first.
func parseDotNet(headers, traces string) Chain {
	var chain Chain
	for header := range strings.SplitSeq(headers, innerMarker) {
		header = strings.TrimPrefix(header, "(Inner Exception #0) ")
		if len(chain) == maxChain {
			chain = chain[:maxChain-1]
		}
		if len(chain) == 0 {
			chain = append(chain, parseLoggedHeader(header))
		} else {
			chain = append(chain, parseCertainHeader(header))
		}
	}
	for i := len(chain) - 1; i > 0; i-- {
		chain[i].trace, traces = cutInnerTrace(traces)
	}
	chain[0].trace = traces
	return chain
}

// cutInnerTrace cuts at "--- End of inner exception stack trace ---", in any language. The line
// that marks an await looks much the same, but is not indented.
func cutInnerTrace(s string) (trace, rest string) {
	for rest = s; rest != ""; {
		line, next := cutLine(rest)
		if strings.HasPrefix(line, "   --- ") {
			return before(s, rest), next
		}
		rest = next
	}
	return s, ""
}

// parseAtFrame reads a frame of Java, .NET or Node.
func parseAtFrame(line string) (Frame, bool) {
	call, ok := cutAtWord(line)
	if !ok || !isFrameLine(line) {
		return Frame{}, false
	}
	name, inside, hasBracket := strings.Cut(call, "(")
	if !hasBracket || strings.HasSuffix(name, " ") {
		return nodeFrame(call), true
	}
	inside, after, _ := strings.Cut(inside, ")")
	f := Frame{Function: plainMethod(name)}
	if file, number, ok := strings.Cut(strings.TrimPrefix(after, " in "), ":line "); ok {
		f.File, f.Line = file, leadingNumber(number)
	} else if file, number, ok := strings.Cut(inside, ":"); ok {
		f.File, f.Line = file, leadingNumber(number)
	}
	f.Library = inLibraryNamespace(f.Function) || containsAny(name, generatedClasses)
	return f, true
}

func nodeFrame(call string) Frame {
	call = strings.TrimPrefix(strings.TrimRight(call, " {,"), "async ")
	name, place, named := strings.Cut(call, " (")
	if !named {
		name, place = "", call
	}
	name, _, _ = strings.Cut(name, " [as ")
	place, _ = cutLineNumber(strings.TrimSuffix(place, ")")) // That was the column.
	f := Frame{Function: name}
	f.File, f.Line = cutLineNumber(place)
	f.Library = f.Line == 0 || strings.HasPrefix(f.File, "node:") || strings.HasPrefix(f.File, "internal/") || inLibraryFolder(f.File)
	return f
}

// plainMethod names a method as its source does. A compiler's names for lambdas and async methods
// have serial numbers, which change whenever the class is edited.
func plainMethod(name string) string {
	name = name[strings.LastIndexByte(name, '/')+1:] // Java's class loader and module
	if class, lambda, ok := strings.Cut(name, ".lambda$"); ok {
		method, _, _ := strings.Cut(lambda, "$")
		return class + "." + method
	}
	if class, generated, ok := strings.Cut(name, "<"); ok {
		for part := range strings.SplitSeq(generated, "<") {
			if method, _, _ := strings.Cut(part, ">"); method != "" {
				return strings.TrimRight(class, ".+") + "." + method
			}
		}
	}
	return name
}
