package filter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

func TestTheFieldThatNamesAMessage(t *testing.T) {
	// In a message's id and body, # is its number and @ a UUID of its own.
	for _, c := range []struct{ id, body, want string }{
		{"@", `{"eventId":"@","customerId":7,"amount":1#,"order":{"orderNo":"A-#"}}`, "body.order.orderNo"},
		{"ORD-#", `{"order_id":#}`, "message_id"},
		{"@", `{"userId":"@","file":"scan-#.pdf"}`, "body.file"},
		{"@", `{"traceId":"t#","createdAt":"2026-01-01T10:00:#Z","paymentId":"@"}`, "body.paymentId"},
		{"@", `{"tenant":"acme","total":#.50,"sent":17000000#,"note":"it was the #th try"}`, ""},
	} {
		var namer Namer
		var fields []Field
		for n := 10; n < 30; n++ {
			own := strings.NewReplacer("#", fmt.Sprint(n), "@", fmt.Sprintf("%08d-aaaa-4bbb-8ccc-0123456789ab", n))
			fields = Fields(reader.Read(&message.Message{Properties: message.Properties{MessageID: own.Replace(c.id)}, Body: []byte(own.Replace(c.body))}))
			namer.Add(fields)
		}
		if got, _ := namer.Name(fields); got.Path != c.want {
			t.Errorf("%s is named by %q, want %q", c.body, got.Path, c.want)
		}
	}
}
