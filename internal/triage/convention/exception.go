package convention

import (
	"strings"
	"time"
)

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return strings.TrimSpace(line)
}

// exceptionType finds the class in a line such as "gave up: Net::ReadTimeout: slow", or returns "".
func exceptionType(line string) string {
	for part := range strings.SplitSeq(line, ": ") {
		if part == "" || strings.ContainsAny(part, " /\"'") {
			continue
		}
		if class := part[strings.LastIndexAny(part, ".:")+1:]; class != "" && class[0] >= 'A' && class[0] <= 'Z' &&
			class != strings.ToUpper(class) {
			return part
		}
	}
	return ""
}

// setException takes the error from a printed exception, whose first line has its class and text.
func (f *Failure) setException(printed string) {
	f.Error, f.Stack = firstLine(printed), printed
	f.ErrorType = exceptionType(f.Error)
}

// setTime takes the time of failure from RFC 3339 text, if that is what it is.
func (f *Failure) setTime(text string) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		f.At = at.UTC()
	}
}

func (f *Failure) setMillis(ms int64, known bool) {
	if known && ms > 0 {
		f.At = time.UnixMilli(ms).UTC()
	}
}
