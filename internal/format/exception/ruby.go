package exception

import "strings"

// Ruby's full_message prints the outermost exception first, and each cause in the same form:
//
//	app/mail.rb:9:in 'deliver': text (Net::ReadTimeout)
//		from app/worker.rb:3:in 'work'
//
// A backtrace alone is a list of places. Loggers put "Class: text" or "Class (text):" above it.
func parseRuby(printed string) Chain {
	if !hasRubyFrame(printed) {
		return nil
	}
	header, rest := cutRubyText(printed)
	var chain Chain
	current, traceStart := rubyLoggedHeader(header), rest
	for rest != "" {
		line, next := cutLine(rest)
		var cause Exception
		if _, text := cutRubyFrame(line); text != "" {
			var more string
			more, next = cutRubyText(next)
			cause = rubyHeader(text, more)
		} else if text, ok := cutCauseMarker(line); ok {
			cause = rubyLoggedHeader(text)
		}
		if cause != (Exception{}) {
			current.trace = before(traceStart, rest)
			if current != (Exception{}) && len(chain) < maxChain {
				chain = append(chain, current)
			}
			current, traceStart = cause, rest
		}
		rest = next
	}
	current.trace = traceStart
	return append(chain, current)
}

func hasRubyFrame(printed string) bool {
	const mostLines = 12
	for range mostLines {
		line, rest := cutLine(printed)
		if frame, _ := cutRubyFrame(line); frame.File != "" {
			return true
		}
		if rest == "" || strings.HasPrefix(line, "\tat ") || strings.HasPrefix(line, "   at ") {
			break
		}
		printed = rest
	}
	return false
}

// cutRubyText returns the lines before the next frame.
func cutRubyText(s string) (text, rest string) {
	for rest = s; rest != ""; {
		line, next := cutLine(rest)
		if frame, _ := cutRubyFrame(line); frame.File != "" {
			break
		}
		rest = next
	}
	return strings.TrimSpace(before(s, rest)), rest
}

// rubyHeader reads "text (Class)", where the text may go on in the lines below.
func rubyHeader(line, more string) Exception {
	e := Exception{Text: line}
	if i := strings.LastIndex(line, " ("); i >= 0 && strings.HasSuffix(line, ")") {
		if class := line[i+2 : len(line)-1]; class != "" && nameLength(class) == len(class) && isUpper(class[0]) {
			e = Exception{Type: class, Text: line[:i]}
		}
	}
	if more != "" {
		e.Text += "\n" + more
	}
	return e
}

func rubyLoggedHeader(header string) Exception {
	if class, text, ok := strings.Cut(header, " ("); ok && strings.HasSuffix(text, "):") && nameLength(class) == len(class) {
		return Exception{Type: class, Text: strings.TrimSuffix(text, "):")}
	}
	if e := parseCertainHeader(header); e.Type != "" && isUpper(e.Type[0]) {
		return e
	}
	return Exception{Text: header}
}

// rubyBuiltIns are written in C, and so their frames have the file of their caller.
var rubyBuiltIns = strings.Fields("Kernel# Integer# Float# String# Array# Hash# Date. DateTime. Time. IO# IO. File. TCPSocket# Socket# BasicSocket#")

// cutRubyFrame reads "app/mail.rb:9:in `deliver'", and returns the text that follows it in a header.
// The frame is zero if the line is none.
func cutRubyFrame(line string) (f Frame, text string) {
	file, rest, found := strings.Cut(line, ".rb:")
	if !found || rest == "" || !isDigit(rest[0]) {
		return Frame{}, ""
	}
	file = strings.TrimPrefix(strings.TrimLeft(file, " \t"), "from ")
	if strings.Contains(file, ": ") || strings.Contains(file, " at ") {
		return Frame{}, "" // A sentence that mentions a file.
	}
	f = Frame{File: file + ".rb", Line: leadingNumber(rest), Library: inLibraryFolder(file)}
	rest = strings.TrimLeft(rest, "0123456789")
	if method, ok := strings.CutPrefix(rest, ":in "); ok && method != "" {
		f.Function, rest, _ = strings.Cut(method[1:], "'")
		if i := strings.LastIndex(f.Function, " in "); i >= 0 {
			f.Function = f.Function[i+len(" in "):] // "block (2 levels) in deliver"
		}
		f.Library = f.Library || hasAnyPrefix(f.Function, rubyBuiltIns)
	}
	if text, ok := strings.CutPrefix(rest, ": "); ok {
		return f, text
	}
	return f, ""
}
