package run

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// holdKeysOfStrays has a key wait while one of the run's messages with it is in another failure queue than the source.
// From a retry queue it will be delivered again, and must not find that later ones have gone ahead. One that has
// been parked has been given up. If such a queue has messages and cannot be read, every key that has been sent waits.
func (at *attempt) holdKeysOfStrays(ctx context.Context) error {
	t := at.transfer
	if len(t.keys) == 0 || !t.mayRecall() || t.destination != t.Vhost {
		return nil
	}
	var sent *verify.Sent
	var entries firstSendings
	hold := func(first journal.Recall) { t.stuck[t.keys[first.Of]] = t.keys[first.Of] != 0 }
	for queue, depth := range t.failureQueues(ctx) {
		if role, _ := convention.Classify(queue); queue == t.mover.Site.Source || role == convention.Parking {
			continue
		}
		now, err := verify.Measure(ctx, t.Vhost, nil, queue)
		if err == nil && now.Ready > 0 && sent == nil {
			sent, entries, err = t.sentSoFar()
		}
		if err != nil {
			return err
		}
		taken := map[int]bool{}
		visit := func(l *letter.Letter, position int) {
			if sent.Has(l, position >= depth) {
				first, _ := entries.claim(l, taken, func(int) bool { return false })
				hold(first)
			}
		}
		if now.Ready == 0 || now.Consumers == 0 && verify.ReadQueue(ctx, t.Looks, nil, queue, visit) == nil {
			continue
		}
		t.warn(remedy.Say("%q cannot be read, and may have messages of this run that are to be tried again. So each key of which one has been sent waits until that queue is empty", queue))
		for _, first := range slices.Concat(slices.Collect(maps.Values(entries.byTrace))...) {
			hold(first)
		}
	}
	return ctx.Err()
}

// failureQueues has the queues to which the run's messages could fail, each with its depth before any had. An attempt that
// was killed has left no trail, so the dead-letter queues of its targets stand in.
func (t *transfer) failureQueues(ctx context.Context) map[string]int {
	var targets []string
	undisturbed := map[string]int{}
	t.journal.Read(func(s *journal.State) {
		targets = slices.Collect(maps.Keys(s.Targets))
		for _, stored := range slices.Backward(s.Trails) {
			var trail verify.Trail
			_ = json.Unmarshal(stored, &trail) // It then names no queue.
			maps.Copy(undisturbed, trail.Failures)
		}
	})
	for _, target := range targets {
		for _, queue := range verify.DeadLetterQueues(ctx, t.mover.Site.Topology, target) {
			if _, isKnown := undisturbed[queue]; !isKnown {
				undisturbed[queue] = 0 // Any of its messages may have arrived since.
			}
		}
	}
	return undisturbed
}
