package views

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/rewind"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/streams"
	"github.com/acemq/acemq-tui/ui"
)

// consumer is one name's stored offsets, by partition, and its lag in all of them.
type consumer struct {
	name    string
	offsets map[string]int64
	lag     int64
}

func consumersOf(stored []streams.StoredOffset) (all []consumer) {
	for _, o := range stored {
		i := slices.IndexFunc(all, func(c consumer) bool { return c.name == o.Consumer })
		if i < 0 {
			i = len(all)
			all = append(all, consumer{name: o.Consumer, offsets: map[string]int64{}})
		}
		all[i].offsets[o.Stream] = o.Offset
		all[i].lag += o.Lag
	}
	return all
}

// pickConsumer lists the consumers that have stored an offset in the stream.
func (b *browser) pickConsumer(heading string, then func(consumer)) {
	s := b.session
	b.spawn(func() change {
		stored, err := b.app.Streams.Offsets(b.ctx, b.name)
		if err == nil && len(stored) == 0 {
			s.notices.flash(ui.Warn, "No consumer has stored an offset in this stream.")
		}
		s.notices.fail(err)
		if len(stored) == 0 {
			return nil
		}
		var choices []ui.Action
		for _, c := range consumersOf(stored) {
			where := fmt.Sprintf("%s is %s behind in %s", c.name, text.Number(c.lag), text.Count(len(c.offsets), "partition"))
			if at, isPlain := c.offsets[b.name]; isPlain {
				where = fmt.Sprintf("%s is at %d, %s behind", c.name, at, text.Number(c.lag))
			}
			choices = append(choices, ui.Action{Help: where, Run: func() { then(c) }})
		}
		return b.ifOnTop(func() { s.pick(heading, choices) })
	})
}

func (b *browser) jumpToConsumer() {
	b.pickConsumer("Jump to a stored offset", func(c consumer) {
		if b.info == nil {
			return
		}
		partitions := b.info.Partitions
		b.jump(false, func(i int) app.Range { return app.Range{From: offset(max(c.offsets[partitions[i].Name], 0))} }, firstRow)
	})
}

// storeOffset makes the message under the cursor the last that a consumer has dealt with, in every partition.
func (b *browser) storeOffset() {
	offsets := map[string]int64{}
	for i, next := range b.here().after() {
		offsets[b.info.Partitions[i].Name] = next - 1
	}
	b.pickConsumer("Store offset "+offset(b.current().offset)+" for", func(c consumer) { b.planRewind(c, rewind.Exactly(offsets)) })
}

func (b *browser) askRewind() {
	const advice = "It will go on with the first message from then on: a time (10:02, 2026-12-25 10:02), how long ago (15m), or first."
	b.pickConsumer("Rewind which consumer?", func(c consumer) {
		b.session.prompt("Rewind "+c.name+" to", advice, "", func(typed string) error {
			to, err := rewind.ParseWhen(typed, time.Now())
			if err == nil {
				b.planRewind(c, to)
			}
			return err
		})
	})
}

func (b *browser) planRewind(c consumer, to rewind.When) {
	planFor := func(client streams.Language) planner {
		when := to
		when.Client = client
		return func(ctx context.Context, allowed hazard.Set) (app.Change, error) {
			return b.app.PlanRewind(ctx, b.name, c.name, when, allowed)
		}
	}
	d := b.offer("Rewind", planFor(""), b.measuring.hurry)
	var clients []ui.Action
	for _, client := range streams.Languages {
		clients = append(clients, ui.Action{Help: string(client), Run: func() { d.replan(planFor(client)) }})
	}
	d.keys, d.own = rewindKeys, []ui.Action{{
		Keys: "c", Hint: "client", Help: "Say which client the consumer uses", Run: func() { b.session.pick("Which client does "+c.name+" use?", clients) },
	}}
}
