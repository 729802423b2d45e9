package views

import (
	"fmt"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/streams"
	"github.com/acemq/acemq-tui/ui"
)

// pickConsumer lists the consumers that have stored an offset in the stream.
func (b *browser) pickConsumer(heading string, then func(streams.StoredOffset)) {
	s := b.session
	b.spawn(func() change {
		stored, err := b.app.Streams.Offsets(b.ctx, b.name)
		if err == nil && len(stored) == 0 {
			s.notices.flash(ui.Warn, "No consumer has stored an offset in this stream.")
		}
		if s.notices.fail(err); len(stored) == 0 {
			return nil
		}
		choices := make([]ui.Action, len(stored))
		for i, o := range stored {
			choices[i] = ui.Action{Help: fmt.Sprintf("%s is at %d, %s behind", o.Consumer, o.Offset, text.Number(o.Lag)), Run: func() { then(o) }}
		}
		return b.ifOnTop(func() { s.pick(heading, choices) })
	})
}

func (b *browser) jumpToConsumer() {
	b.pickConsumer("Jump to a stored offset", func(o streams.StoredOffset) { b.jump(app.Range{From: offset(max(o.Offset, 0))}, false) })
}

// storeOffset makes the message under the cursor the last that a consumer has dealt with.
func (b *browser) storeOffset() {
	s, at, req := b.session, b.current().offset, app.Request{Action: "set an offset in", Source: b.source(app.Range{})}
	b.pickConsumer("Store offset "+offset(at)+" for", func(o streams.StoredOffset) {
		store := func(typed string) {
			req.Confirm = typed
			b.spawn(func() change {
				s.notices.report(b.app.SetOffset(b.ctx, req, o.Consumer, at), fmt.Sprintf("Stored offset %d for %s", at, o.Consumer))
				return nil
			})
		}
		s.propose("Store offset "+offset(at)+"?", []ui.Line{ui.Plain.Textf("%s is at %d. It will usually go on after %d, and so skip or repeat messages.", o.Consumer, o.Offset, at)},
			ui.Action{Keys: "y", Hint: "store", Help: "Store the offset", Run: func() { s.challenge(b.app.Challenge(req), store) }})
	})
}
