package cause

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/acemq/acemq-tui/internal/format/exception"
	"github.com/acemq/acemq-tui/internal/triage/cause/pattern"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// Of returns the cause of a message's failure: the type of its root exception and the pattern of
// that exception's text. The result shares no memory with the message.
func Of(l *letter.Letter) string {
	if Unexplained(l) {
		return shortened(unexplainedCause(l))
	}
	chain := l.Exceptions()
	root := chain.Root()
	data := pattern.Data(l.Searchable())
	reading := read(root, data)
	root.Text = reading.Pattern
	rootType := exception.ShortType(root.Type)
	switch field := chain.Field(); {
	case field != "" && !syntaxErrors[rootType]:
		root.Text += " (at " + pattern.OfName(field) + ")"
	case reading.HasStatus || isNetworkFailure(chain, root):
		root = withService(root, reading, chain, data)
	case saysNothing(root):
		root = withDetail(root, place(chain, data))
	case refusesValue(root):
		if frame, ok := chain.ThrownAt(); ok && !frame.Library {
			root.Type += " at " + frame.Name()
		}
	}
	return shortened(cmp.Or(strings.TrimSpace(root.String()), noError))
}

// withDetail puts a detail before the text if it can, where a narrow column still shows it.
func withDetail(e exception.Exception, detail string) exception.Exception {
	if e.Type == "" {
		e.Text += detail
	} else {
		e.Type += detail
	}
	return e
}

const noError = "no error recorded"

// bareVerdicts are what some consumers record in place of an error.
var bareVerdicts = []string{"reject", "rejected", "nack", "nacked", "failed", "failure", "error", "unknown", "unknown error", "null", "none"}

// Unexplained reports whether a message has no error text: all that it says is that it was
// rejected, or expired, or was given up on.
func Unexplained(l *letter.Letter) bool {
	chain := l.Exceptions()
	if len(chain) != 1 {
		return len(chain) == 0
	}
	root := chain.Root()
	isVerdict := slices.ContainsFunc(bareVerdicts, func(verdict string) bool { return strings.EqualFold(verdict, root.Text) })
	return root.Type == "" && (isVerdict || exception.OnlyGivesUp(root.Text)) && l.Failure().Stack == "" || l.Failure().Reason == "skipped"
}

// unexplainedCause names the task where there is one. A task is a function of its own, and so
// stands where a frame would.
func unexplainedCause(l *letter.Letter) string {
	f := l.Failure()
	cause := cmp.Or(f.Error, noError)
	if f.Error != f.Reason {
		cause = cmp.Or(pattern.Of(f.Error, nil), noError) // A preamble has the number of attempts in it.
	}
	ranAndFailed := f.Reason == "" || f.Reason == message.Rejected || f.Reason == message.DeliveryLimit
	if task := l.Task(); task != "" && ranAndFailed {
		return cause + ": task " + task
	}
	return cause
}

// read also sorts the findings of Java's bean validation, which come from a hash set.
func read(e exception.Exception, data pattern.Data) pattern.Reading {
	reading := pattern.Read(e.Text, data)
	if !strings.HasSuffix(e.Type, ".validation.ConstraintViolationException") || strings.Contains(reading.Pattern, "{") {
		return reading
	}
	findings := strings.Split(reading.Pattern, ", ")
	slices.Sort(findings)
	reading.Pattern = strings.Join(slices.Compact(findings), ", ")
	return reading
}

var (
	// slips are thrown by the runtime for a mistake that can be made anywhere in a program.
	slips = map[string]bool{
		"NullPointerException": true, "NullReferenceException": true, "ArgumentNullException": true, "NoSuchElementException": true,
		"IndexOutOfBoundsException": true, "ArrayIndexOutOfBoundsException": true, "StringIndexOutOfBoundsException": true,
		"IndexOutOfRangeException": true, "ArgumentOutOfRangeException": true, "IndexError": true, "KeyNotFoundException": true,
		"ArithmeticException": true, "DivideByZeroException": true, "ZeroDivisionError": true, "DivisionByZeroError": true,
		"OverflowException": true, "InvalidCastException": true, "ClassCastException": true, "ConcurrentModificationException": true,
		"NotImplementedException": true, "EmptyResultDataAccessException": true, "NoResultException": true, "NoResultFound": true,
	}
	// conversionErrors refuse a value without knowing which field it came from.
	conversionErrors = map[string]bool{
		"NumberFormatException": true, "DateTimeParseException": true, "FormatException": true, "UriFormatException": true,
		"InvalidOperation": true, "RangeError": true, "Date::Error": true,
	}
	// argumentErrors are the same when the runtime throws them. An application's own say what is wrong.
	argumentErrors = map[string]bool{
		"IllegalArgumentException": true, "ArgumentException": true, "ValueError": true, "TypeError": true, "ArgumentError": true,
	}
	// conversionPhrases are from built-in functions, which leave no frame to show that the runtime threw.
	conversionPhrases = []string{
		"invalid literal for", "could not convert string to", "invalid value for Integer", "invalid value for Float", "Invalid isoformat",
		"unsupported operand type", "Unsupported operand type", "indices must be", "is not subscriptable", "can only concatenate",
		"not supported between", "no implicit conversion", "can't be coerced",
	}
	// syntaxErrors mean that the body is broken, so the field is only where it happened to break.
	syntaxErrors = map[string]bool{
		"JsonParseException": true, "JsonEOFException": true, "JsonReaderException": true, "MalformedJsonException": true, "EOFException": true,
	}
	// stockPhrases are the same mistakes where the type does not give them away, and the texts that
	// exceptions have when their thrower wrote none.
	stockPhrases = []string{
		"Cannot read propert", "Cannot set propert", "Cannot destructure", "undefined or null", "undefined is not", "NoneType", " for nil",
		"nil can't be", "conversion of nil", " on null", "null given", "of type null", "nil pointer dereference", "nil map", "out of range [",
		"divide by zero", "interface conversion", "Sequence contains ", "Nullable object must", "Object reference not set", "Exception of type ",
		"Operation is not valid due", "Value does not fall within", "Collection was modified", "Specified method is not supported",
		"values to unpack", "Assertion failed", "[Assertion failed]", "Failed requirement.", "Check failed.", "Required value was null",
		"The validated ",
	}
)

// saysNothing reports whether an exception, with its text masked, would read the same for two
// unrelated faults.
func saysNothing(e exception.Exception) bool {
	if !strings.ContainsFunc(e.Text, unicode.IsLetter) || e.Text == "null" || e.Text == "None" || slips[exception.ShortType(e.Type)] {
		return true
	}
	return containsAny(e.Text, stockPhrases)
}

// refusesValue reports whether the runtime refused a value. With the value masked, only the caller
// tells one field from another.
func refusesValue(e exception.Exception) bool {
	name := exception.ShortType(e.Type)
	return conversionErrors[name] || argumentErrors[name] && (containsAny(e.Text, conversionPhrases) || e.IsFromRuntime())
}

func containsAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// place says where the root was thrown: at the application's frame, or failing that within what
// the nearest wrapper says it was doing.
func place(chain exception.Chain, data pattern.Data) string {
	if frame, ok := chain.ThrownAt(); ok {
		return " at " + frame.Name()
	}
	for i := range slices.Backward(chain.Wrappers()) {
		if doing := pattern.Of(ownWords(chain, i), data); doing != "" {
			return " (" + doing + ")"
		}
	}
	return ""
}

// ownWords is what a wrapper says before it repeats its cause.
func ownWords(chain exception.Chain, wrapper int) string {
	own, _, _ := strings.Cut(chain[wrapper].Text, cmp.Or(chain[wrapper+1].Type, "\n"))
	return strings.TrimRight(own, ":; ")
}

// shortened keeps both ends of a long cause, since Go's errors and many others end with the root.
func shortened(cause string) string {
	const head, tail = 700, 300
	if len(cause) > head+tail {
		cause = cause[:head] + "…" + cause[len(cause)-tail:]
	}
	return strings.Clone(strings.ToValidUTF8(cause, ""))
}

// Brief is a cause for a narrow column: its type has no package.
func Brief(cause string) string {
	name, _, _ := strings.Cut(cause, " ")
	name = strings.TrimSuffix(name, ":")
	return exception.ShortType(name) + cause[len(name):]
}
