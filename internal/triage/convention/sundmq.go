package convention

import (
	"cmp"
	"errors"
	"strings"

	"github.com/acemq/acemq-tui/message"
)

const (
	dmq          = "JMS_SUN_DMQ_"
	dmqReason    = dmq + "UNDELIVERED_REASON"
	dmqTruncated = dmq + "BODY_TRUNCATED"
)

// Sun Message Queue and OpenMQ mark their dead messages with properties, which a bridge copies to headers.
var sunDMQ = framework{
	name:      "sun-dmq",
	recognise: func(m *message.Message) bool { return m.Headers.Has(dmqReason) || m.Headers.Has(dmqTruncated) },
	explain:   explainSunDMQ,
	strip:     []string{dmq + "*"},
	prepare: func(p *Prepared, _ Replay) error {
		if v, ok := p.Message.Headers[dmqTruncated]; ok && strings.EqualFold(v.String(), "true") {
			return errors.New("the JMS broker threw its body away (" + dmqTruncated + "): have the producer send it again")
		}
		return nil
	},
}

func explainSunDMQ(m *message.Message, f *Failure) {
	h := m.Headers
	f.setException(h.Text(dmq + "UNDELIVERED_EXCEPTION"))
	f.Reason, f.Error = h.Text(dmqReason), cmp.Or(f.Error, h.Text(dmq+"UNDELIVERED_COMMENT"))
	f.setMillis(h.Int(dmq + "UNDELIVERED_TIMESTAMP"))
	if count, ok := h.Int(dmq + "DELIVERY_COUNT"); ok {
		f.Attempts = int(count)
	}
}
