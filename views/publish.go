package views

import (
	"errors"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/publish"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/ui"
)

// publishDialog shows where a copy of a message would go, and lets the operator change it first.
type publishDialog struct {
	page
	what string
	// original is the copy before any edit.
	original *message.Message
	req      publish.Request

	// plan, diff and challenge are for req as it is: a change clears the plan, and sync makes it again.
	plan            *publish.Plan
	err             error
	diff, challenge string
	revision        int
	answered        time.Time
	working         job
	pager           ui.Pager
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
			d := &publishDialog{page: page{place: middle}, what: sub.what, original: req.Message, req: req}
			s.push(d)
			d.app = there // The list may have the messages of several vhosts.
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

func (d *publishDialog) revise() {
	d.plan = nil
	d.err = nil
	d.revision++
}

func (d *publishDialog) sync() {
	if d.plan != nil || d.err != nil || d.req.TargetName() == "" {
		return
	}
	req, revision := d.req, d.revision
	d.repeat(&d.working, 0, func() change {
		plan, err := d.app.PlanPublish(d.ctx, req)
		diff := d.app.Mask.Diff(d.app.Reader.Decoder, d.original, req.Message)
		challenge := d.app.Challenge(app.Publishing(req))
		return func() {
			if revision == d.revision {
				d.plan = plan
				d.err = err
				d.diff = diff
				d.challenge = challenge
				d.answered = time.Now()
			}
		}
	})
}

func (*publishDialog) title() string { return "Publish a copy" }

func (d *publishDialog) actions() []ui.Action {
	send := ui.Action{Keys: "y", Hint: "publish", Help: "Publish the copy", Run: func() { d.session.challenge(d.challenge, d.send) }}.
		Unless(d.app.Settings.ReadOnly, "this profile is read-only").Unless(d.plan == nil, "the plan is not ready").
		Unless(d.plan != nil && d.plan.Obstacle != nil, "the copy cannot be sent")
	var obstacles []replay.Line
	if d.plan != nil {
		obstacles = d.plan.Obstacles
	}
	return append([]ui.Action{
		d.session.needsConsent(send, d.answered),
		d.cancelAction("esc n", d),
		{Keys: "t", Hint: "target", Help: "Choose another target", Run: d.chooseTarget},
		{Keys: "e", Hint: "body", Help: "Edit the body in $EDITOR", Run: func() { d.edit(bodyPart{}) }},
		{Keys: "E", Hint: "headers", Help: "Edit the headers and properties in $EDITOR", Run: func() { d.edit(envelopePart{}) }},
		d.session.acceptAction(&d.req.Allowed, namedHazard(d.err, obstacles), d.revise),
	}, d.pager.Actions()...)
}

func (d *publishDialog) chooseTarget() {
	ask := func(help, advice string, set func(typed string)) ui.Action {
		return ui.Action{Help: help + "…", Run: func() {
			d.session.prompt(help, advice, "", func(typed string) error {
				if typed == "" {
					return errors.New("write its name")
				}
				set(typed)
				d.revise()
				return nil
			})
		}}
	}
	const withKey = "Its name, then a space and a routing key unless the copy keeps its own."
	keyed := func(typed string) (name string, key *string) {
		if name, rest, found := strings.Cut(typed, " "); found {
			return name, &rest
		}
		return typed, nil
	}
	d.session.pick("Publish to", []ui.Action{
		ask("A queue", "Its name. It must exist.", func(name string) { d.req.Target, d.req.ToStream = replay.Target{Queue: name}, false }),
		ask("An exchange", withKey, func(typed string) {
			name, key := keyed(typed)
			d.req.Target, d.req.ToStream = replay.Target{Exchange: name, RoutingKey: key}, false
		}),
		ask("A stream or a super stream", withKey, func(typed string) {
			name, key := keyed(typed)
			d.req.Target, d.req.ToStream = replay.Target{Queue: name, RoutingKey: key}, true
		}),
	})
}

// send works on the link, which outlives the dialog, so that the confirm is waited for.
func (d *publishDialog) send(typed string) {
	s, plan, link := d.session, d.plan, d.session.link
	s.close(d)
	link.spawn(func() change {
		result, err := d.app.Publish(link.ctx, plan, typed)
		s.notices.report(err, "Published a copy to "+plan.Targets[0].Text+" (run "+result.Run+")")
		return nil
	})
}

func (d *publishDialog) view(width, height int) []ui.Line {
	inner := width - ui.Margin
	d.pager.SetLines(d.lines(inner))
	body, place := d.pager.View(inner, height-4)
	return dialog(d, width, height, place, body)
}

func (d *publishDialog) lines(width int) []ui.Line {
	f, p, w := form{width: width}, d.plan, d.wording(copyKeys)
	f.add("Copy of", ui.Plain.Text(d.what+", which stays where it is"))
	switch {
	case d.req.TargetName() == "":
		f.add("To", ui.Warn.Text("! it does not say where it failed: t chooses a target"))
	case d.err != nil:
		f.add("Failed", append(ui.Bad.Lines("✗ "+w.Error(d.err)), ui.Dim.Text("t chooses a target"))...)
	case p == nil:
		f.add("", ui.Busy("Working out what would happen…"))
	}
	if p == nil {
		return f.lines
	}
	values := width - labelWidth
	f.add("To", counted(w, ui.Plain, "", values, p.Targets)...)
	f.add("Refused", counted(w, ui.Bad, "✗ ", values, p.Obstacles)...)
	f.add("Warnings", counted(w, ui.Warn, "! ", values, p.Warnings)...)
	f.add("Accepted", acceptedHazards(d.req.Allowed)...)
	for _, note := range p.Notes {
		f.add("Note", ui.Plain.Text(w.Sentence(note)))
	}
	f.add("Headers", ui.Dim.Text("those of its failure are taken off, as in a replay"))
	if d.diff == "" {
		f.add("Edits", ui.Dim.Text("none; the body has "+text.Count(len(d.req.Message.Body), "byte")))
	} else {
		f.add("Edits", ui.Diff(d.diff)...)
	}
	return f.lines
}
