package letter

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/message"
)

var failureWords = []string{
	"error", "exception", "fail", "-fault", "death", "reason", "poison", "stack", "retr", "attempt", "replay", "original",
	"source-queue", "processingendpoint", "delivery-count", "jms_sun_dmq",
}

// AboutFailure reports whether a header looks like one that the failure or the delivery added, and
// not like one that the sender set.
func AboutFailure(header string) bool {
	if message.IsDeathHeader(header) || message.PerDelivery(header) {
		return true
	}
	name := strings.ToLower(header)
	return slices.ContainsFunc(failureWords, func(word string) bool { return strings.Contains(name, word) })
}
