package filter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// traceHeaders hold a W3C traceparent: as OpenTelemetry, CloudEvents, Elastic's agents, .NET and MassTransit name it.
var traceHeaders = []string{"traceparent", "cloudevents_traceparent", "cloudevents:traceparent", "elastic-apm-traceparent", "diagnostic-id", "mt-activity-id"}

// traceparent is a version, the trace's id, the span's id and flags. A later version may add to them.
var traceparent = regexp.MustCompile(`^[[:xdigit:]]{2}-([[:xdigit:]]{32})-([[:xdigit:]]{16})-[[:xdigit:]]{2}(?:-|$)`)

// traceOf returns the ids in the first of the traceHeaders that is valid, or "" twice.
func traceOf(l *letter.Letter) (trace, span string) {
	headers := l.Content().Headers
	names := headers.Names()
	for _, wanted := range traceHeaders {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
		if i < 0 {
			continue
		}
		written, _ := fromHeader(headers[names[i]]).(string)
		if ids := traceparent.FindStringSubmatch(strings.ToLower(written)); ids != nil && strings.Trim(ids[1], "0") != "" {
			return ids[1], ids[2]
		}
	}
	return "", ""
}
