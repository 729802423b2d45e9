package convention

import (
	"strings"

	"github.com/acemq/acemq-tui/message"
)

const springPartition = "scst_partition"

// Spring AMQP's RepublishMessageRecoverer and Spring Cloud Stream's binder write the same headers.
var spring = framework{
	name: "spring",
	recognise: func(m *message.Message) bool {
		// Hand-made error handlers and queue federation write x-original-exchange too.
		return m.Headers.Has("x-original-routingKey") || m.Headers.Has("x-original-exchange") && m.Headers.Has("x-exception-stacktrace")
	},
	explain: explainSpring,
	strip:   []string{"x-exception-message", "x-exception-stacktrace", "x-original-exchange", "x-original-routingKey"},
}

func explainSpring(m *message.Message, f *Failure) {
	h := m.Headers
	f.Reason = "republished"
	f.Error = h.Text("x-exception-message")
	f.Stack = h.Text("x-exception-stacktrace")
	// The outermost exception is the listener container's wrapper.
	f.ErrorType = exceptionType(firstLine(lastCause(f.Stack)))
	if count, ok := h.Int(springRetryCount); ok {
		f.Attempts = int(count)
	}
	switch {
	case f.Origin.Queue != "":
	case h.Has(springPartition):
		f.Origin.Evidence = "all partitions share this dead-letter queue, so only the original exchange and key lead back"
	default:
		f.Origin.Evidence = "Spring records the exchange and key but not the queue"
		f.Origin.fromSuffix(m, ".dlq")
		if f.Origin.Queue == "" && m.KeptBy != "" && strings.HasSuffix(m.Exchange, "DLX") {
			f.Origin.setQueue(m.RoutingKey, "the key that the binder dead-lettered it with")
		}
	}
	if h.Has("x-original-routingKey") {
		f.Origin.setRoute(h.Text("x-original-exchange"), h.Text("x-original-routingKey"))
	}
}

// springRecordsExchange tells the default exchange, whose name is empty, from a missing or null header.
func springRecordsExchange(h message.Table) bool {
	_, isText := h["x-original-exchange"].(message.String)
	return isText
}

// lastCause returns what follows the last "Caused by: " that starts a line, or else the whole stack.
// It searches forwards and without the line break, which on a long trace is ten times as fast as LastIndex.
func lastCause(stack string) string {
	last := stack
	for rest := stack; ; {
		before, after, found := strings.Cut(rest, "Caused by: ")
		if !found {
			return last
		}
		if strings.HasSuffix(before, "\n") {
			last = after
		}
		rest = after
	}
}
