package convention

import (
	"encoding/json"

	"github.com/tidwall/sjson"

	"github.com/acemq/acemq-tui/message"
)

var massTransit = framework{
	name:      "masstransit",
	recognise: func(m *message.Message) bool { return m.Headers.Has("MT-Reason") },
	explain:   explainMassTransit,
	// MT-Fault-Address stays: it says where to send faults.
	strip: []string{
		"MT-Reason", "MT-Host-*", "MT-Fault-ExceptionType", "MT-Fault-Message", "MT-Fault-MessageType", "MT-Fault-StackTrace",
		"MT-Fault-Timestamp", "MT-Fault-ConsumerType", "MT-Fault-RetryCount", "MT-Fault-InputAddress",
	},
	prepare: prepareMassTransit,
}

const massTransitRedeliveries = "MT-Redelivery-Count"

// prepareMassTransit has delayed redelivery start again. The consumer reads the count from the envelope in the body.
func prepareMassTransit(p *Prepared, _ Replay) error {
	if !p.Message.Headers.Has(massTransitRedeliveries) {
		return nil
	}
	p.remove("remove "+massTransitRedeliveries, massTransitRedeliveries)
	if !json.Valid(p.Message.Body) {
		p.warn("MassTransit's redelivery count is in a body that is not JSON, so a message that fails again returns to its error queue without a delayed redelivery")
		return nil
	}
	body, err := sjson.DeleteBytes(p.Message.Body, "headers."+massTransitRedeliveries)
	if err == nil && len(body) < len(p.Message.Body) {
		p.Message.Body = body
		p.rewrote("remove " + massTransitRedeliveries + " from the headers in the body")
	}
	return err
}

func explainMassTransit(m *message.Message, f *Failure) {
	h := m.Headers
	f.ErrorType = h.Text("MT-Fault-ExceptionType")
	f.Error = h.Text("MT-Fault-Message")
	f.Stack = h.Text("MT-Fault-StackTrace")
	f.setTime(h.Text("MT-Fault-Timestamp"))
	f.Reason = h.Text("MT-Reason")
	if f.Reason == "dead-letter" {
		f.Reason, f.Error = "skipped", "skipped: no consumer takes this message type"
	} else {
		retries, _ := h.Int("MT-Fault-RetryCount")
		f.Attempts = int(retries) + 1
	}
	f.Origin.fromSuffix(m, "_error", "_skipped")
	f.Origin.fromAddress(h, "MT-Fault-InputAddress")
}
