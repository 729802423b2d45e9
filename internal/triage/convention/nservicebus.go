package convention

import (
	"strings"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

var nServiceBus = framework{
	name:      "nservicebus",
	recognise: func(m *message.Message) bool { return m.Headers.Has("NServiceBus.FailedQ") },
	explain:   explainNServiceBus,
	// As ServiceControl's retry does.
	strip: []string{"NServiceBus.Retries*", "NServiceBus.FailedQ", "NServiceBus.TimeOfFailure", "NServiceBus.ExceptionInfo.*", "ServiceControl.EditOf"},
	prepare: func(p *Prepared, _ Replay) error {
		if p.Message.Properties.MessageID == "" {
			return remedy.Errorf("NServiceBus takes no message without a message_id: set one with %s", remedy.SetProperty)
		}
		return nil
	},
}

func explainNServiceBus(m *message.Message, f *Failure) {
	const info = "NServiceBus.ExceptionInfo."
	h := m.Headers
	f.Reason = "failed"
	f.ErrorType = h.Text(info + "ExceptionType")
	f.Error = h.Text(info + "Message")
	f.Stack = h.Text(info + "StackTrace")
	// 2026-12-25 09:14:03:123456 Z has a colon before the fraction, which no Go layout reads.
	if at := h.Text("NServiceBus.TimeOfFailure"); len(at) > 20 {
		f.setTime(at[:10] + "T" + at[11:19] + "." + strings.TrimSuffix(at[20:], " Z") + "Z")
	}
	f.Origin.fromHeader(h, "NServiceBus.FailedQ")
}
