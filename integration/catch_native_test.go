package integration

import (
	"testing"

	native "github.com/Azure/go-amqp"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

func TestACatchDoesNotStripAMessageOfAMQP10Silently(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		const queue = "work.dlq"
		send := func() {
			b.SendNative("/queues/"+queue, &native.Message{Properties: &native.MessageProperties{MessageID: "poison", Subject: new("placed")}, Data: [][]byte{{'a'}}})
		}
		park := append([]string{"park", queue, "--id", "poison", "--to-queue", "work", "--yes"}, catching...)
		send()
		b.run(0, append(park, "--dry-run")...).Says("AMQP 0-9-1 alone", "lack a subject")

		// The consumer has no credit, so the message waits for the catch.
		session, disconnect := b.NativeSession()
		defer disconnect()
		if _, err := session.NewReceiver(t.Context(), "/queues/"+queue, &native.ReceiverOptions{Credit: -1}); err != nil {
			b.t.Fatal(err)
		}
		brokertest.Eventually(b.t, "the API lists the consumer", func() bool {
			var consumers []struct {
				Tag string `json:"consumer_tag"`
			}
			b.API("GET", liveShop{Vhost: b.Vhost}.path("consumers"), "", &consumers)
			return len(consumers) == 1 && len(consumers[0].Tag) == 1
		})
		b.run(4, park...).Says("--allow converted", "leave out --catch")
		b.AwaitDepth(queue, 1)
		b.run(0, append(park, "--allow", "converted")...).Says("leaves out a subject")
		b.AwaitDepth("work", 1)

		b.Queue("tapped", "classic", nil)
		b.Bind("tapped", "events", "a")
		b.run(0, "tap", "tapped", "--for", "10ms").Says("only AMQP 1.0 carries")
	})
}
