package exception

import "strings"

// preambles are how AceMQ's libraries and common retry helpers say why they gave up. The same
// error can come after any of them, depending on the message's age and the consumer's language.
var preambles = []string{
	"exhausted ", "gave up after ", "gave up on a message older than ", "exceeded the maximum message age",
	"the handler reported an unprocessable message", "retrying cannot help", "the handler rejected it", "rejected by the handler",
	"the handler parked it", "could not be decoded", "an interceptor refused it",
}

// withoutPreamble leaves a preamble that is all there is to say.
func withoutPreamble(text string) string {
	preamble, detail, found := strings.Cut(text, ": ")
	if !found || detail == noReason || !isPreamble(preamble) {
		return text
	}
	return detail
}

const noReason = "no reason given"

func isPreamble(s string) bool {
	const longest = 80
	if len(s) > longest || !hasAnyPrefix(s, preambles) {
		return false
	}
	// "exhausted the pool" is an error of its own.
	return !strings.HasPrefix(s, "exhausted ") || strings.Contains(s, " attempt")
}

// OnlyGivesUp reports whether text says that the consumer gave up, and nothing of why.
func OnlyGivesUp(text string) bool {
	text = strings.TrimSuffix(text, ": "+noReason)
	return text == noReason || isPreamble(text) && !strings.Contains(text, ": ")
}
