// Package exception parses the exceptions that Java, .NET, Python, Node, Go, Ruby and PHP print, so
// that the rest of the program can ask for the root of a chain without knowing the language.
//
// Nothing here fails. Text in no known form is one exception without a type or frames.
package exception

import (
	"cmp"
	"slices"
	"strings"
)

// Exception is one link of a chain. Its strings are parts of the untrusted text that was parsed.
type Exception struct {
	// Type is the class as it was printed, or "" if there is none, as for Go's errors.
	Type string
	// Text is the exception's own message. It can have several lines.
	Text string
	// trace is the lines with the frames. Few callers want them, so they are parsed on demand.
	trace string
}

// String is the type and the text, in the form that most languages print.
func (e Exception) String() string {
	if e.Type == "" || e.Text == "" {
		return e.Type + e.Text
	}
	return e.Type + ": " + e.Text
}

// Headline is the type and the first line of the text.
func (e Exception) Headline() string {
	line, _ := cutLine(e.String())
	return line
}

// Chain is an exception and its causes. The one that the consumer caught is first, and the root last.
type Chain []Exception

// Root is the exception that started it all, and zero for an empty chain.
func (c Chain) Root() Exception {
	if len(c) == 0 {
		return Exception{}
	}
	return c[len(c)-1]
}

// Wrappers are all but the root.
func (c Chain) Wrappers() Chain { return c[:max(len(c)-1, 0)] }

// RootText is the text of the root. Go has no types or frames to mark where one error ends and its
// cause begins, so an error without a type is cut at the colons that wrapping leaves.
func (c Chain) RootText() string {
	root := c.Root()
	if root.Type == "" {
		return unwrapped(root.Text)
	}
	return root.Text
}

// HasFrames reports whether any exception of the chain came with a trace.
func (c Chain) HasFrames() bool {
	return slices.ContainsFunc(c, func(e Exception) bool { return e.trace != "" })
}

// Recorded is what a framework recorded of a failure. Any part can be empty.
type Recorded struct {
	Type string
	// Text is the message of one exception of the chain, or the whole chain as it was printed.
	Text string
	// Stack is a printed chain, or only the frames of the exception that Type and Text describe.
	Stack string
}

// Parse finds the chain in a report. A type and a text are only ever taken from the same exception:
// Spring, for one, reports a wrapper's text beside a stack that ends in another exception.
func Parse(r Recorded) Chain {
	printed := parsePrinted(r.Stack)
	switch {
	case len(printed) == 0:
		return reported(r, "")
	case printed[0].Type == "" && printed[0].Text == "":
		// The stack starts with frames, which are those of the reported exception.
		return append(reported(r, printed[0].trace), printed[1:]...)
	case printed.Root().Type == "" && printed.Root().trace == "" && r.Text != "" && !strings.Contains(r.Stack, r.Text):
		// What was called a stack is in no known form, and has less to say than the text.
		return reported(r, "")
	}
	root := printed.Root()
	lostItsCause := isWrapper(root.Type) || len(printed) == 1 && root.Text == ""
	if lostItsCause && r.Text != "" && r.Text != root.Type && !strings.Contains(r.Stack, r.Text) {
		// A stack that was cut to fit in a header, or captured before the text was set.
		if isWrapper(root.Type) {
			return append(printed, reported(Recorded{Text: r.Text}, "")...)
		}
		return reported(Recorded{Type: cmp.Or(r.Type, root.Type), Text: r.Text}, root.trace)
	}
	return printed
}

// reported is the chain that a report's type and text give, with the frames of the first of them.
func reported(r Recorded, trace string) Chain {
	text := withoutPreamble(strings.TrimSpace(r.Text))
	if text == r.Type {
		text = ""
	}
	chain := parsePrinted(text)
	if len(chain) == 0 {
		if r.Type == "" && trace == "" {
			return nil
		}
		chain = Chain{{}}
	}
	named := slices.ContainsFunc(chain, func(e Exception) bool { return e.Type == r.Type })
	switch {
	case r.Type == "" || named:
	case chain[0].Type == "" && !strings.Contains(chain[0].Text, " "+r.Type+": "):
		// A type in the middle of the text was only a guess at one, such as Go's "strconv.Atoi: ".
		chain[0].Type, chain[0].Text = r.Type, strings.TrimPrefix(chain[0].Text, r.Type+": ")
	case !strings.Contains(r.Text, r.Type):
		chain = slices.Insert(chain, 0, Exception{Type: r.Type, Text: text})
	}
	chain[0].trace = cmp.Or(chain[0].trace, trace)
	return chain
}

// A printer is the way in which one or more runtimes print a chain. It returns nil for other text.
type printer func(printed string) Chain

// printers are tried in order. The last takes any text.
var printers = []printer{parsePython, parsePHP, parseRuby, parseGo, parseHeadFirst}

func parsePrinted(printed string) Chain {
	printed = strings.TrimLeft(printed, "\r\n\ufeff")
	if strings.TrimSpace(printed) == "" {
		return nil
	}
	if !strings.Contains(printed, "\n") && strings.Contains(printed, `\n`) && hasEscapedFrames(printed) {
		printed = escapedBreaks.Replace(printed)
	}
	for _, parse := range printers {
		if chain := parse(printed); chain != nil {
			return withQuotedCauses(chain)
		}
	}
	return nil
}

// escapedBreaks restores a trace that was put in a header as the inside of a JSON string.
var escapedBreaks = strings.NewReplacer(`\r\n`, "\n", `\n`, "\n", `\t`, "\t", `\"`, `"`, `\\`, `\`)

func hasEscapedFrames(s string) bool {
	return strings.Contains(s, `\n\tat `) || strings.Contains(s, `\n   `) || strings.Contains(s, `\n  File `)
}

// cutLine returns the first line without its ending, and the lines after it.
func cutLine(s string) (line, rest string) {
	line, rest, _ = strings.Cut(s, "\n")
	return strings.TrimSuffix(line, "\r"), rest
}

// before returns what precedes rest, which is the end of s.
func before(s, rest string) string { return s[:len(s)-len(rest)] }

func isIndented(line string) bool { return line != "" && (line[0] == ' ' || line[0] == '\t') }

func isDigit(b byte) bool { return b >= '0' && b <= '9' }
func isUpper(b byte) bool { return b >= 'A' && b <= 'Z' }
func isLower(b byte) bool { return b >= 'a' && b <= 'z' }

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func containsAny(s string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
