package views

import (
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/ui"
)

// orderActions are the keys of a replay's plan that compare its messages with each other.
func (d *planDialog) orderActions(notReplay string) []ui.Action {
	o, p := d.req.Ordering, d.move()
	once := ui.Action{Keys: "u", Help: "Send each message once, however many copies it has, or send them all", Run: func() {
		if o.Supersedes() {
			o.UniqueBy, o.LatestBy, o.DiscardSuperseded = "", "", false
		} else {
			o.UniqueBy = filter.Identity
		}
		_ = d.reorder(o) // Neither choice can be a mistake.
	}}
	if p != nil && p.Distinct < p.Matched && !o.Supersedes() {
		once.Hint = "each once"
	}
	actions := []ui.Action{
		once,
		ui.Action{Keys: "D", Help: "Discard the superseded messages, or leave them", Run: d.toggle(&d.req.Ordering.DiscardSuperseded)}.
			Unless(!o.Supersedes(), "no message is superseded: use u or O"),
		{Keys: "O", Help: "Choose the order, or what makes messages the same", Run: d.chooseOrder},
	}
	for i := range actions {
		actions[i] = actions[i].Unless(d.req.Action != app.Replay, notReplay)
	}
	return actions
}

func (d *planDialog) reorder(o plan.Ordering) error {
	o.DiscardSuperseded = o.DiscardSuperseded && o.Supersedes()
	if err := o.Check(); err != nil {
		return err
	}
	req := d.req
	req.Ordering = o
	d.revise(req)
	return nil
}

func (d *planDialog) chooseOrder() {
	o := d.req.Ordering
	// replaces, if not nil, is the expression that cannot stand beside this one.
	choice := func(help, example string, expression, replaces *string) ui.Action {
		return ui.Action{Help: help + "…", Run: func() {
			prompt := d.session.prompt(help, "An expression, such as "+example+". Leave it empty for none.", *expression, func(typed string) error {
				if *expression = typed; replaces != nil && typed != "" {
					*replaces = ""
				}
				return d.reorder(o)
			})
			prompt.completer.words = append(filter.Names(), d.subject.paths...)
		}}
	}
	d.session.pick("Order", []ui.Action{
		choice("Send only the first of each value", "body.payment_id", &o.UniqueBy, &o.LatestBy),
		choice("Send only the last of each value", "body.customer", &o.LatestBy, &o.UniqueBy),
		choice("Send in ascending order of a value", "body.version", &o.OrderBy, nil),
		choice("Let none overtake an older one with its key", "body.customer", &o.Key, nil),
	})
}
