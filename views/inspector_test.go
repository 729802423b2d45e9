package views

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestALoneMessageWithHandMadeHeadersIsDescribedPlainly(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		w.Queue(dlq, "classic", nil)
		w.Publish("", dlq, amqp.Publishing{Headers: amqp.Table{"x-original-queue": "billing", "x-error": "card declined"}})
		ui := openUI(t, w.Machine(), dlq).sees("1 held", "This one: no time of failure is recorded")
		ui.press("\n").sees("1 Body").press("4").sees("● failed in billing").hides("hand-made")
	})
}

func TestATracedMessageHasItsLinkInTheInspectorAndInPeek(t *testing.T) {
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		w.Queue(dlq, "classic", nil)
		w.Publish("", dlq, amqp.Publishing{MessageId: "a&b", Headers: amqp.Table{"traceparent": "00-" + trace + "-00f067aa0ba902b7-01"}}, amqp.Publishing{})
		m := w.Machine()
		m.Configure(fmt.Sprintf("default_profile = 'p'\n[profiles.p]\nurl = %q\nmanagement_url = %q\n", w.URL(), w.ManagementURL()) +
			"trace_url = 'http://t.test/{trace_id}'\nlogs_url = 'http://l.test/?q={message_id}'\n")
		m.Run(0, "peek", dlq, "--full").Says("http://t.test/"+trace, "http://l.test/?q=a%26b")
		m.Run(0, "peek", dlq, "-o", "jsonl", "--where", "trace_id=="+trace).Says(`"trace_url":"http://t.test/`+trace, "1 matched")
		m.Run(2, "config", "add", "q", "--url", w.URL(), "--trace-url", "http://{origin}/").Says("trace_url: it takes")

		ui := openUI(t, m, dlq).sees("2 held", "a&b").press("\n").sees("1 Body").press("2")
		ui.sees("trace t copies http://t.test/"+trace, "logs L copies http://l.test/?q=a%26b")
		ui.press("]").sees("Headers none").press("t").sees("the message lacks a field that trace_url needs")
	})
}
