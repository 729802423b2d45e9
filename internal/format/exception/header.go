package exception

import (
	"slices"
	"strings"
)

// maxQuoted is the most causes that are taken out of one exception's text.
const maxQuoted = 16

// parseHeader reads "Type: text". Text that does not start with a type is left whole.
func parseHeader(header string) Exception {
	header = strings.TrimSpace(header)
	if name, text, ok := cutType(header); ok && isTypeName(name) {
		return Exception{Type: name, Text: text}
	}
	return Exception{Text: header}
}

// parseCertainHeader is for a place where the runtime always prints a type, whatever it is called.
func parseCertainHeader(header string) Exception {
	header = strings.TrimSpace(header)
	if name, text, ok := cutType(header); ok {
		return Exception{Type: name, Text: text}
	}
	return Exception{Text: header}
}

// cutType splits off a leading name if a colon or the end of the line follows it. Between the two
// .NET can put a code, as in "SqlException (0x80131904): ", and so can Node: "TypeError [ERR_X]: ".
func cutType(s string) (name, text string, ok bool) {
	end := nameLength(s)
	name, rest := s[:end], s[end:]
	if end == 0 || isDigit(s[0]) {
		return "", "", false
	}
	if strings.HasPrefix(rest, " (") || strings.HasPrefix(rest, " [") {
		const longestCode = 60
		closing := strings.IndexAny(rest[:min(len(rest), longestCode)], ")]")
		if closing < 0 || strings.Contains(rest[2:closing], " ") || !strings.HasPrefix(rest[closing+1:], ":") {
			return "", "", false
		}
		if strings.TrimSpace(rest[closing+2:]) == "" {
			return name, rest[2:closing], true // The code is all that it has to say.
		}
		rest = rest[closing+1:]
	}
	switch {
	case rest == "" || rest == ":":
		return name, "", true
	case rest[0] == '\n' || rest[0] == '\r':
		return name, strings.TrimSpace(rest), true
	case rest[0] == ':' && (rest[1] == ' ' || rest[1] == '\n' || rest[1] == '\r'):
		return name, strings.TrimSpace(rest[1:]), true
	}
	return "", "", false
}

// nameLength measures the qualified name that s starts with: a.b.C$D, A::B, A\B or A.B`1[C.D].
func nameLength(s string) int {
	generic := false
	for i := 0; i < len(s); i++ {
		switch b := s[i]; {
		case isLower(b), isUpper(b), isDigit(b), b == '.', b == '_', b == '$', b == '\\', b == '+':
		case b == '`':
			generic = true
		case generic && (b == '[' || b == ']' || b == ','):
		case strings.HasPrefix(s[i:], "::"):
			i++
		case strings.HasPrefix(s[i:], "<locals>"):
			i += len("<locals>") - 1
		default:
			return i
		}
	}
	return len(s)
}

// ShortType is a type without its package or namespace. A name such as Error keeps its qualifier,
// since it would say nothing alone.
func ShortType(name string) string {
	base, _, _ := strings.Cut(name, "`")
	short := name[strings.LastIndexAny(base, `.:\`)+1:]
	if short == "" || short == "Error" || short == "Exception" || !isUpper(short[0]) {
		return name
	}
	return short
}

var typeEndings = []string{"Exception", "Error", "Fault", "Failure", "Timeout", "Violation", "Throwable", "NotFound", "Exceeded"}

// isTypeName tells a class from the first word of a sentence, such as the "Warning" of "Warning: ".
func isTypeName(name string) bool {
	base, _, _ := strings.Cut(name, "`")
	cut := strings.LastIndexAny(base, `.:\$+`)
	class := base[cut+1:]
	if class == "" || !isUpper(class[0]) || strings.ToUpper(class) == class && !strings.HasPrefix(base, "Errno::") {
		return false
	}
	if hasTypeEnding(class) && class != "Timeout" && class != "Failure" {
		return true
	}
	// Go's wrappers name functions in the same form, as in "repo.Save: ", so one dot is not enough.
	return strings.ContainsAny(base, `:\`) || strings.Count(base, ".") >= 2 && isLower(base[0]) && strings.Contains(base, "xception") ||
		strings.Contains(base, ".errors.")
}

func hasTypeEnding(class string) bool {
	return slices.ContainsFunc(typeEndings, func(ending string) bool { return strings.HasSuffix(class, ending) })
}

// causeMarkers join an exception's text to its cause where a chain is printed on one line.
var causeMarkers = []string{"; nested exception is ", " ---> ", " Caused by: ", "; caused by: ", "; cause: "}

// withQuotedCauses adds the causes that the root only quotes. "RuntimeException:
// java.io.IOException: gone" has an IOException as its root, though no more of it was printed.
func withQuotedCauses(chain Chain) Chain {
	for range maxQuoted {
		root := chain.Root()
		quoted, ok := quotedCause(root)
		if !ok {
			break
		}
		chain = append(chain, quoted)
	}
	return chain
}

func quotedCause(e Exception) (Exception, bool) {
	line, _ := cutLine(e.Text)
	for _, marker := range causeMarkers {
		if i := strings.Index(line, marker); i >= 0 {
			if cause := parseHeader(e.Text[i+len(marker):]); cause.Type != "" {
				return cause, true
			}
		}
	}
	// SQLAlchemy starts its text with the driver's class in brackets.
	if name, text, ok := strings.Cut(e.Text, ") "); ok && strings.HasPrefix(e.Type, "sqlalchemy.") && strings.HasPrefix(name, "(") &&
		nameLength(name[1:]) == len(name)-1 {
		return Exception{Type: name[1:], Text: text}, true
	}
	// Otherwise a cause stands at the start, or after a colon. Quoted or bracketed text is data.
	for rest := line; ; {
		if name, _, ok := cutType(rest); ok && isQuotableType(name) {
			return parseHeader(e.Text[len(line)-len(rest):]), true
		}
		passed, after, found := strings.Cut(rest, ": ")
		if !found || strings.ContainsAny(passed, "{[") || strings.Count(passed, `"`)%2 == 1 {
			return Exception{}, false
		}
		rest = after
	}
}

// isQuotableType is stricter than isTypeName, as in the middle of a text "Error: " is only a word.
func isQuotableType(name string) bool {
	return name != "Error" && name != "Exception" && isTypeName(name) && (hasTypeEnding(name) || strings.Contains(name, "::"))
}

var wrappers = map[string]bool{
	"ListenerExecutionFailedException": true, "AmqpRejectAndDontRequeueException": true, "MessageHandlingException": true,
	"MessagingException": true, "InvocationTargetException": true, "UndeclaredThrowableException": true,
	"TargetInvocationException": true, "HandlerFailedException": true,
}

// isWrapper reports whether a type is only ever thrown around another exception.
func isWrapper(name string) bool { return wrappers[ShortType(name)] }
