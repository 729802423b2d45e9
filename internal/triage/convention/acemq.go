package convention

import (
	"strings"
	"time"

	"github.com/acemq/acemq-tui/message"
)

const (
	acemqError      = "x-acemq-error"
	acemqAttempt    = "x-acemq-attempt"
	schedulerPrefix = "acemq.schedule."
)

// AceMQ's replay specification fixes every header: all but the attempt, the error and the three
// stamps stay as they are.
var acemq = framework{
	name:       "acemq",
	recognise:  func(m *message.Message) bool { return m.Headers.Has("x-acemq-id") || m.Headers.Has(acemqError) },
	explain:    explainAceMQ,
	strip:      []string{acemqError},
	deaths:     deathsKept,
	stampsOnly: true,
	prepare: func(p *Prepared, _ Replay) error {
		p.Message.Headers[acemqAttempt] = message.Int32(1)
		p.rewrote("reset " + acemqAttempt + " to 1")
		return nil
	},
}

func explainAceMQ(m *message.Message, f *Failure) {
	h := m.Headers
	if attempt, ok := h.Int(acemqAttempt); ok {
		f.Attempts = int(attempt)
	}
	if f.Reason != message.Rejected && f.Reason != message.DeliveryLimit {
		// A message that expired may have come from a rung, whose route is not the publisher's.
		f.Origin = Origin{Queue: f.Origin.Queue, Evidence: f.Origin.Evidence}
	}
	f.Error = h.Text(acemqError)
	if f.Error != "" || f.Origin.Queue == "" {
		f.Origin.fromSuffix(m, ".dlq", ".parked", ".dead")
	}
	if f.Error == "" {
		return
	}
	// The library set this copy aside itself, so any death is from an earlier attempt. It records
	// no time of failure, and the first publish is the nearest.
	f.Reason, f.ErrorType = "dead-lettered", exceptionType(firstLine(f.Error))
	if strings.HasSuffix(m.RoutingKey, ".parked") {
		f.Reason = "parked"
	}
	if ms, _ := h.Int("x-acemq-first-seen"); ms > 0 {
		f.At, f.Moment = time.UnixMilli(ms).UTC(), Published
	}
}

// IsRung reports whether the queue is one of AceMQ's retry rungs or scheduler queues, which must
// never be consumed or published to.
func IsRung(queue string) bool {
	i := strings.LastIndexByte(queue, '.')
	return strings.HasPrefix(queue, schedulerPrefix) || i > 0 && strings.HasSuffix(queue[:i], ".retry") && isDelay(queue[i+1:])
}
