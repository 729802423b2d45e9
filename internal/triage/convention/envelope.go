package convention

import (
	"strings"

	"github.com/acemq/acemq-tui/message"
)

// savedProperties reads the properties that an envelope keeps, named as content_type or ContentType.
func savedProperties(saved message.Table) message.Properties {
	t := make(message.Table, len(saved))
	for name, v := range saved {
		t[strings.ToLower(strings.ReplaceAll(name, "_", ""))] = v
	}
	mode, _ := t.Int("deliverymode")
	priority, _ := t.Int("priority")
	p := message.Properties{
		ContentType: t.Text("contenttype"), ContentEncoding: t.Text("contentencoding"),
		DeliveryMode: uint8(mode), Priority: uint8(priority),
		CorrelationID: t.Text("correlationid"), ReplyTo: t.Text("replyto"), Expiration: t.Text("expiration"),
		MessageID: t.Text("messageid"), Type: t.Text("type"), UserID: t.Text("userid"), AppID: t.Text("appid"),
	}
	if seconds, _ := t.Int("timestamp"); seconds != 0 {
		p.Timestamp = message.Timestamp(seconds).Time()
	}
	return p
}
