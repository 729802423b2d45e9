// Package sim runs whole commands inside a test, on a simulated broker, disk and clock:
//
//	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
//		w.Queue("orders.dlq", queueType, nil)
//		w.Publish("", "orders.dlq", amqp.Publishing{Body: []byte("{}")})
//		w.Machine().Run(0, "discard", "orders.dlq", "--all", "--yes").Says("1 message")
//	})
//
// A test runs in a testing/synctest bubble. Time passes only while every goroutine waits, and then at once. One that
// waits for a sync.Mutex does not count as waiting, so a mutex that is held across a request or a sleep can stop the
// clock for good. The test then times out with a goroutine in [sync.Mutex.Lock]; make that mutex a wait.Mutex.
package sim

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

// World is a simulated broker with one vhost, which a test sets up as it would a real one.
type World struct {
	*brokertest.Vhost
	Broker *simbroker.Broker

	t *testing.T
}

// Run runs a test in a world whose broker has one of simbroker.Versions. The seed decides what the broker leaves to chance.
func Run(t *testing.T, version string, seed uint64, test func(t *testing.T, w *World)) {
	t.Helper()
	startRegexpClock()
	synctest.Test(t, func(t *testing.T) {
		// A bubble's clock starts in 2000, before the times that tests give to old failures.
		time.Sleep(time.Until(time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)))
		// This runs last. Any goroutine that is left after it has leaked, and fails the test.
		t.Cleanup(func() { time.Sleep(5 * time.Minute) })
		test(t, newWorld(t, version, seed))
	})
}

// Each runs a test once on each version, in parallel.
func Each(t *testing.T, test func(t *testing.T, w *World)) {
	t.Helper()
	for _, version := range simbroker.Versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			Run(t, version, 1, test)
		})
	}
}

// EachType runs a test on each version, once for "classic" and once for "quorum".
func EachType(t *testing.T, test func(t *testing.T, w *World, queueType string)) {
	t.Helper()
	for _, queueType := range []string{"classic", "quorum"} {
		t.Run(queueType, func(t *testing.T) {
			t.Parallel()
			Each(t, func(t *testing.T, w *World) { test(t, w, queueType) })
		})
	}
}

func newWorld(t *testing.T, version string, seed uint64) *World {
	b := simbroker.New(version, seed)
	node := brokertest.Node{Version: version, Port: simbroker.Port, Dial: b.NewClient(nil).Dial}
	return &World{Vhost: node.NamedVhost(t, "shop"), Broker: b, t: t}
}

// IDs returns the message_ids in a queue, in order, and changes nothing.
func (w *World) IDs(queue string) (ids []string) {
	for _, m := range w.Broker.Contents(w.Name)[queue] {
		ids = append(ids, m.MessageId)
	}
	return ids
}

// startRegexpClock starts, outside any bubble, the one goroutine by which regexp2 times all its matches. That runs
// for as long as the longest timeout that it has been given, so no bubble has to start it again and leave it behind.
var startRegexpClock = sync.OnceFunc(func() {
	pattern := regexp2.MustCompile("")
	pattern.MatchTimeout = 1000 * time.Hour
	_, _ = pattern.MatchString("")
})
