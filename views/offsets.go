package views

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/rewind"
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
	b.proposeOffsets(func(ctx context.Context) (*rewind.Plan, error) {
		return rewind.Prepare(ctx, b.app.Streams, b.name, c.name, to, b.app.Allowing(nil))
	}, b.measuring.hurry)
}

func (h *history) undoOffsets(run string) {
	h.proposeOffsets(func(ctx context.Context) (*rewind.Plan, error) {
		record, err := h.app.Record(run)
		if err != nil {
			return nil, err
		}
		return h.app.PlanOffsetsUndo(ctx, record, nil)
	}, h.listing.hurry)
}

// proposeOffsets makes a plan, and asks about it. then follows the change.
func (p *page) proposeOffsets(prepare func(context.Context) (*rewind.Plan, error), then func()) {
	s := p.session
	p.spawn(func() change {
		plan, err := prepare(p.ctx)
		if err != nil {
			s.notices.fail(err)
			return nil
		}
		// The link outlives the screen, so that leaving it does not stop half-way through the partitions.
		apply := func(typed string) {
			link := s.link
			link.spawn(func() change {
				id, err := p.app.SetOffsets(link.ctx, plan, typed)
				s.notices.report(err, fmt.Sprintf("%s (run %s)", plan.Done(), id))
				return then
			})
		}
		challenge := p.app.Challenge(app.Rewinding(plan.Stream))
		store := ui.Action{Keys: "y", Hint: "store", Help: "Store the offsets", Run: func() { s.challenge(challenge, apply) }}.
			Unless(p.app.Settings.ReadOnly, "this profile is read-only").
			Unless(plan.Obstacle != "", "the consumer may be running: stop it, then ask again")
		return p.ifOnTop(func() { s.propose("Move "+plan.Consumer+" in "+plan.Stream+"?", offsetLines(plan), store) })
	})
}

func offsetLines(plan *rewind.Plan) []ui.Line {
	const listed = 6
	f := form{width: dialogWidth - ui.Margin}
	f.add("Effect", ui.Strong.Text(plan.Outcome()))
	f.add("Obstacle", ui.Bad.Text(plan.Obstacle))
	for _, move := range plan.Moves[:min(len(plan.Moves), listed)] {
		f.add("Offset", ui.Plain.Textf("%s: %s → %d", move.Stream, move.From(), move.Offset))
	}
	if more := len(plan.Moves) - listed; more > 0 {
		f.add("", ui.Dim.Text("and "+text.Count(more, "other partition")))
	}
	for _, note := range plan.Notes {
		f.add("Note", ui.Plain.Text(note))
	}
	return f.lines
}
