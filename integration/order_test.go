package integration

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
)

// accounts is the ledger's consumer. It rejects every update until it is mended.
type accounts struct {
	mended atomic.Bool
	mu     sync.Mutex
	// applied has the message_ids in order, and bodies the last body of each.
	applied []string
	bodies  map[string]string
}

func (a *accounts) handle(_ *amqp.Channel, d amqp.Delivery) {
	if !a.mended.Load() {
		_ = d.Reject(false) // A failure shows in the counts.
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.applied, a.bodies[d.MessageId] = append(a.applied, d.MessageId), string(d.Body)
	_ = d.Ack(false)
}

func (a *accounts) soFar() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.applied)
}

func TestAfterAFailedCanaryAKillAndAResumeEachKeyArrivesInOrderAndOnce(t *testing.T) {
	const customers, versions, copies = "abc", 20, 3
	eachLedger(t, 0, func(t *testing.T, s *shop) {
		var letters []amqp.Publishing
		for range copies {
			for version := 1; version <= versions; version++ {
				for _, customer := range customers {
					m := failedIn(ledgerQueue, fmt.Sprintf("%c%02d", customer, version), oldCause)
					m.Body = fmt.Appendf(nil, `{"customer":"%c","edits":""}`, customer)
					letters = append(letters, m)
				}
			}
		}
		s.Publish("", dlq, letters...)
		consumer := &accounts{bodies: map[string]string{}}
		s.serve(ledgerQueue, consumer.handle)

		first, _ := s.change(3, "replay", dlq, "--all", "--unique-by", "message_id", "--key", "body.customer", "--canary", "5", "--canary-wait", "200ms",
			"--transform", `sed 's/"edits":"/&x/'`)
		consumer.mended.Store(true)
		killed := s.start("resume", first.Run, "--yes", "--rate", "20")
		brokertest.Eventually(t, "the resume to get past its canary", func() bool { return len(consumer.soFar()) > 10 })
		if err := killed.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		killed.wait()
		result, _ := s.change(0, "resume", first.Run)

		const distinct = len(customers) * versions
		brokertest.Eventually(t, "every update to be applied", func() bool { return len(ledger.Of(consumer.soFar())) == distinct })
		applied := consumer.soFar()
		if result.Moved != distinct || result.Stayed != 0 || len(applied) > distinct+len(result.InDoubt) {
			t.Errorf("%d were applied, and the result is %+v", len(applied), result)
		}
		for _, customer := range customers {
			if own := slices.DeleteFunc(slices.Clone(applied), func(id string) bool { return id[0] != byte(customer) }); !slices.IsSorted(own) {
				t.Errorf("the updates arrived as %v", own)
			}
		}
		consumer.mu.Lock()
		defer consumer.mu.Unlock()
		for id, body := range consumer.bodies {
			if !strings.HasSuffix(body, `"edits":"x"}`) {
				t.Errorf("%s was to be edited once, and arrived as %s", id, body)
			}
		}
	})
}
