package views

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/internal/triage/weblink"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/ui"
)

// inspector shows one message in full.
type inspector struct {
	page
	// neighbour moves the cursor of the list beneath, and returns the message that it is then on.
	neighbour func(step int) (subject, bool)
	removable bool
	subject   subject
	// serial counts the messages shown, so that a late answer about an earlier one is dropped.
	serial int
	// revealed turns the built-in masks off, until the next message.
	revealed bool

	loading, routing job
	message          *inspected
	err              error
	tab              int
	// pagers has one for each tab, and drawnFor the width that its lines were made for.
	pagers   [len(tabs)]ui.Pager
	drawnFor [len(tabs)]int
	drawing  job
}

// inspected is a message as it may be shown, with its lazy parts worked out so that workers can share it.
type inspected struct {
	letter  *letter.Letter
	body    *payload.Body
	failure *convention.Failure
	headers message.Table
	label   string
	links   weblink.Links
	// masked means that a part of the body is hidden.
	masked bool
	// unfolded shows the stack trace as it was printed.
	unfolded bool
	// route is what a replay of it would do. It is made only for the journey, since that asks the broker.
	route    *app.Plan
	routeErr error
}

func newInspected(original *letter.Letter, level mask.Level) *inspected {
	l := original.At(level)
	l.ID()
	l.Exceptions()
	body := l.Decoded().Readable()
	return &inspected{
		letter: l, body: body, failure: l.Failure(), headers: l.Content().Headers, label: label(l),
		masked: !bytes.Equal(body.Text, original.Decoded().Readable().Text),
	}
}

func (s *session) inspect(neighbour func(step int) (subject, bool), removable bool) {
	in := &inspector{neighbour: neighbour, removable: removable}
	in.subject, _ = neighbour(0)
	s.push(in)
}

func (in *inspector) title() string {
	if in.message == nil {
		return "message"
	}
	return in.message.label
}

func (in *inspector) sync() {
	sub := in.subject
	m := in.message
	serial := in.serial
	tab := in.tab
	level := in.mask().Level()
	width := in.session.width - ui.Margin
	current := func(apply change) change {
		return func() {
			if serial == in.serial {
				apply()
			}
		}
	}
	switch {
	case in.err != nil:
	case m == nil:
		in.repeat(&in.loading, 0, func() change {
			l, err := sub.load(in.ctx)
			if err != nil {
				return current(func() { in.err = err })
			}
			loaded := newInspected(l, level)
			loaded.links = in.app.Links.Of(loaded.letter)
			return current(func() { in.message = loaded })
		})
	case in.drawnFor[tab] != width:
		in.repeat(&in.drawing, 0, func() change {
			lines := tabs[tab].lines(m, width)
			return current(func() {
				in.drawnFor[tab] = width
				in.pagers[tab].SetLines(lines)
			})
		})
	case tab == journeyTab && m.route == nil && m.routeErr == nil:
		in.repeat(&in.routing, 0, func() change {
			routed := *m
			routed.route, routed.routeErr = sub.plan(in.ctx, app.Request{Action: app.Replay, Source: sub.source, Select: sub.selection()})
			if routed.route != nil {
				routed.routeErr = routed.route.Close()
			}
			return current(func() { in.message, in.drawnFor[journeyTab] = &routed, 0 })
		})
	}
}

func (in *inspector) step(by int) {
	sub, ok := in.neighbour(by)
	if !ok {
		in.session.notices.flash(ui.Warn, "This is the end of the list.")
		return
	}
	in.subject, in.revealed = sub, false
	in.reload()
}

func (in *inspector) mask() *mask.Mask {
	if in.revealed {
		return in.app.Mask.At(mask.Revealed)
	}
	return in.app.Mask
}

func (in *inspector) toggleSecrets() {
	in.revealed = !in.revealed
	in.reload()
}

func (in *inspector) reload() {
	in.serial++
	in.message = nil
	in.err = nil
	in.pagers, in.drawnFor = [len(tabs)]ui.Pager{}, [len(tabs)]int{}
}

// current is the subject, such that the inspector closes once the message has left its queue.
func (in *inspector) current() subject {
	sub := in.subject
	if done := sub.done; in.removable {
		sub.done = func(result app.Result) {
			done(result)
			in.session.close(in)
		}
	}
	return sub
}

func (in *inspector) actions() []ui.Action {
	const notLoaded = "the message is not loaded"
	m := in.message
	turn := func(by int) func() { return func() { in.tab = (in.tab + by + len(tabs)) % len(tabs) } }
	actions := []ui.Action{
		{Keys: "tab", Hint: "next tab", Help: "Go to the next tab", Run: turn(1)},
		{Keys: "shift+tab", Help: "Go to the previous tab", Run: turn(-1)},
	}
	for i, tab := range tabs {
		actions = append(actions, ui.Action{Keys: strconv.Itoa(i + 1), Help: "Show " + tab.help, Run: func() { in.tab = i }})
	}
	changes := in.changeActions(in.current, "", in.removable)
	reading := in.readingActions(&in.pagers[in.tab])
	return slices.Concat(actions, reading[:2], changes[:2], in.linkActions(), []ui.Action{
		{Keys: "] J", Hint: "next message", Help: "Go to the next message", Run: func() { in.step(1) }},
		{Keys: "[ K", Help: "Go to the previous message", Run: func() { in.step(-1) }},
		ui.Action{Keys: "C", Hint: "copy", Help: "Copy what this tab shows", Run: in.copyTab}.Unless(m == nil, notLoaded).
			Unless(m != nil && tabs[in.tab].isBody && m.body.TextIs == payload.Start, "only its start was decoded: S saves all of it"),
		ui.Action{Keys: "z", Hint: "whole trace", Help: "Show the stack trace as it was printed, or fold it again", Run: in.toggleFolding}.
			Unless(m == nil, notLoaded).Unless(in.tab != errorTab, "this is for the Error tab").Unless(m != nil && !m.letter.Exceptions().HasFrames(), "there are no frames to fold"),
		ui.Action{Keys: "*", Hint: "secrets", Help: "Show this message's passwords, tokens and card numbers, or hide them again", Run: in.toggleSecrets}.
			Unless(in.app.Mask.Level() == mask.Revealed, "--show-secrets shows them already"),
		ui.Action{Keys: "S", Hint: "save", Help: "Save the body to a file, byte for byte", Run: func() { in.askSave(m) }}.Unless(m == nil, notLoaded),
		in.storyAction(in.current).Unless(m == nil, notLoaded),
	}, changes[2:], []ui.Action{in.backAction(in)}, reading[2:])
}

func (in *inspector) linkActions() []ui.Action {
	var links weblink.Links
	if in.message != nil {
		links = in.message.links
	}
	action := func(key, what, template, url string) ui.Action {
		return ui.Action{Keys: key, Hint: what, Help: "Copy the link to its " + what, Run: func() { in.session.copy("link", url) }}.
			Unless(template == "", "the profile has no "+what+"_url").Unless(url == "", "the message lacks a field that "+what+"_url needs, or a mask hides it")
	}
	settings := in.app.Settings
	return []ui.Action{action("t", "trace", settings.TraceURL, links.Trace), action("L", "logs", settings.LogsURL, links.Logs)}
}

func (in *inspector) toggleFolding() {
	toggled := *in.message
	toggled.unfolded = !toggled.unfolded
	in.message = &toggled
	in.serial++
	in.drawnFor[errorTab] = 0
}

// copyTab lays the tab out afresh, so that no line is broken at the window's edge.
func (in *inspector) copyTab() {
	const unbroken = 1 << 16
	s, m, tab := in.session, in.message, tabs[in.tab]
	if tab.isBody {
		s.copy("body", string(m.body.Text))
		return
	}
	in.spawn(func() change {
		content := ui.Unstyled(tab.lines(m, unbroken))
		return func() { s.copy(tab.name+" tab", content) }
	})
}

func (in *inspector) askSave(m *inspected) {
	body := m.letter.Content().Body
	in.askPath("Save the body", "A new file for its bytes as they were published. Nothing is masked.", m.label+".body", func(path string) (string, error) {
		return text.Bytes(len(body)), createFile(path, body)
	})
}

func (in *inspector) view(width, height int) []ui.Line {
	inner, m := width-ui.Margin, in.message
	switch {
	case in.err != nil:
		return single(width, height, "Message", nil, in.failure(inner, height-2, "The message could not be read", in.err, "Esc goes back"))
	case m == nil:
		return single(width, height, "Message", nil, ui.Centre(inner, height-2, ui.Busy("Reading…")))
	}
	var bar ui.Line
	for i, tab := range tabs {
		name := ui.Join(ui.Accent.Textf(" %d", i+1), ui.Plain.Textf(" %s ", tab.name))
		if i == in.tab {
			name = ui.Badge.Textf(" %d %s ", i+1, tab.name)
		}
		bar = ui.Join(bar, name, ui.Plain.Text(" "))
	}
	if in.revealed {
		bar = ui.Join(bar, ui.Warn.Text(" secrets shown"))
	}
	head := append(m.headline(), bar)
	body, place := in.pagers[in.tab].View(inner, height-len(head)-3)
	return ui.Frame(width,
		ui.Pane{Title: m.label, Note: ui.List(ui.Dim.Text(m.body.Format), ui.Dim.Text(text.Bytes(len(m.letter.Body)))), Body: head, Height: len(head)},
		ui.Pane{Title: tabs[in.tab].name, Note: place, Body: body, Height: height - len(head) - 3, Focused: true})
}
