package views

import (
	"context"
	"errors"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/publish"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/ui"
)

// publishDialog shows where a copy of a message would go, and lets the operator change it first.
type publishDialog struct {
	changeDialog
	what string
	// original is the copy before any edit, and diff what the edits have made of it.
	original *message.Message
	diff     string
	req      publish.Request
}

// publishCopy opens the editor first, and then the plan.
func (p *page) publishCopy(sub subject) {
	s := p.session
	if sub.load == nil {
		s.notices.flash(ui.Warn, "Not now: a copy is made of one message, so move to one, and mark no other")
		return
	}
	p.spawn(func() change {
		l, err := sub.load(p.ctx)
		var there *app.App
		var req publish.Request
		if err == nil {
			there, err = p.app.In(l.Vhost())
		}
		if err == nil {
			req, err = there.CopyOf(l)
		}
		if err != nil {
			s.notices.fail(err)
			return nil
		}
		return p.ifOnTop(func() {
			d := &publishDialog{what: sub.what, original: req.Message, req: req}
			d.place, d.heading, d.keys = middle, "Publish a copy", copyKeys
			s.push(d)
			d.app = there // The list may have the messages of several vhosts.
			d.revise()
			d.edit(bodyPart{})
		})
	})
}

func (d *publishDialog) edit(part part) {
	content := d.req.Message
	d.spawn(func() change {
		e := &editing{page: &d.page, draftKey: draftKey{content.ID(), part}, content: content, mayKeep: true}
		e.accept = func(patch edit.Patch) {
			d.req.Message = patch.Apply(content)
			d.revise()
		}
		var err error
		if e.original, e.extension, err = part.document(d.app, content); errors.Is(err, errMasked) {
			d.session.notices.warn("an editor would show what this profile masks, so the copy is as the message is")
			return nil
		}
		if err != nil {
			d.session.notices.fail(err)
			return nil
		}
		return d.ifOnTop(e.start)
	})
}

// revise follows a change of the request.
func (d *publishDialog) revise() {
	req := d.req
	if req.TargetName() == "" {
		return
	}
	d.replan(func(ctx context.Context, allowed hazard.Set) (app.Change, error) {
		diff := d.app.Mask.Diff(d.app.Reader.Decoder, d.original, req.Message)
		d.post(func() { d.diff = diff }) // It arrives before the plan does.
		req.Allowed = allowed
		return d.app.PlanPublish(ctx, req)
	})
}

func (d *publishDialog) actions() []ui.Action {
	return d.actionsOf(d, d.agreeAction(d),
		ui.Action{Keys: "t", Hint: "target", Help: "Choose another target", Run: d.chooseTarget},
		ui.Action{Keys: "e", Hint: "body", Help: "Edit the body in $EDITOR", Run: func() { d.edit(bodyPart{}) }},
		ui.Action{Keys: "E", Hint: "headers", Help: "Edit the headers and properties in $EDITOR", Run: func() { d.edit(envelopePart{}) }})
}

func (d *publishDialog) view(width, height int) []ui.Line {
	f := form{width: width - ui.Margin}
	f.add("Copy of", ui.Plain.Text(d.what+", which stays where it is"))
	f.add("To", when(d.plan == nil, ui.Warn.Text("! it does not say where it failed: t chooses a target")))
	d.addState(&f)
	if d.change != nil {
		d.addProposal(&f)
		f.add("Headers", ui.Dim.Text("those of its failure are taken off, as in a replay"))
		if d.diff == "" {
			f.add("Edits", ui.Dim.Text("none"))
		} else {
			f.add("Edits", ui.Diff(d.diff)...)
		}
	}
	return d.frame(d, width, height, f.lines)
}
