package views

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/ui"
)

func (d *planDialog) toggle(flag *bool) func() {
	return func() {
		*flag = !*flag
		d.revise(d.req)
	}
}

func (d *planDialog) actions() []ui.Action {
	const (
		notReplay   = "this is not a replay"
		shared      = "a shared run takes all"
		edited      = "it was changed in an editor: use e or E"
		notEditable = "an editor takes one message with no field changes: use f"
		needsRule   = "choose a cause, or mark all that are listed with a"
	)
	req, pace, rule := &d.req, &d.req.Pace, d.subject.rule
	replays, canEdit := req.Action == app.Replay, d.subject.load != nil && req.Edits.IsZero()
	amend := func(keys, hint, help string, ask amendment) ui.Action {
		return ui.Action{Keys: keys, Hint: hint, Help: help, Run: func() { ask(d.subject, *req, d.revise) }}.Unless(!replays, notReplay)
	}
	plan := d.move()
	run := d.agreeAction(d).Unless(plan != nil && plan.Moving == 0 && !plan.Discards() && (!req.Rotate || plan.Matched > 0), "no message would move")
	return d.actionsOf(d, run, append(d.orderActions(notReplay), []ui.Action{
		ui.Action{Keys: "c", Hint: "canary", Help: "Send a few first, and stop if they fail again", Run: func() {
			d.askPace("Canary", "How many go first. The run stops if they fail again or are not consumed. 0 for none.", "10", func(n float64) { pace.Canary = int(math.Ceil(n)) })
		}}.Unless(!replays && req.Action != app.Import, notReplay),
		{Keys: "r", Hint: "rate", Help: "Limit the rate", Run: func() { d.askPace("Rate", rateAdvice, "100", func(n float64) { pace.Rate = n }) }},
		ui.Action{Keys: "t", Hint: "target", Help: "Choose another target", Run: d.chooseTarget}.
			Unless(req.Action == app.Discard || req.Action == app.Undo, "this action has no target to choose"),
		ui.Action{Keys: "C", Hint: "copy command", Help: "Copy the command, and let go of the queue so that it can run", Run: d.copyCommand}.Unless(d.command() == "", notReady),
		amend("f", "field", "Set or remove a field, a header or a property", d.askField).Unless(len(req.Patches) > 0, edited),
		amend("|", "transform", "Pipe each body through a shell command", d.askTransform).Unless(len(req.Patches) > 0, edited),
		amend("V", "", "Send only the bodies that keep to a JSON Schema", d.askSchema),
		amend("e", "", "Edit the body in $EDITOR", d.askEdit(bodyPart{})).Unless(!canEdit, notEditable),
		amend("E", "", "Edit the headers and properties in $EDITOR", d.askEdit(envelopePart{})).Unless(!canEdit, notEditable),
		ui.Action{Keys: "l", Hint: "limit", Help: "Take only the first few", Run: d.askLimit}.Unless(rule == nil, needsRule).Unless(req.Shared, shared),
		ui.Action{Keys: "o", Help: "Reach past the hold cap by rotating the queue (--rotate), or not", Run: d.toggle(&req.Rotate)}.
			Unless(!req.Rotate && d.move() == nil, notReady).Unless(!req.Rotate && !d.capped(), "no hold cap was reached").Unless(rule == nil, needsRule).Unless(req.Shared, shared),
		ui.Action{Keys: "S", Help: "Drain the queue together with other hosts (--shared), or not", Run: d.toggle(&req.Shared)}.
			Unless(!replays, notReplay).Unless(d.held == nil, "only a queue can be shared").
			Unless(rule == nil || !rule.All || d.limit > 0 || req.Rotate, "it takes the whole queue: with no filter, mark all with a"),
		ui.Action{Keys: "s", Help: "Save the plan to a file, for acemq-tui apply", Run: d.askSave}.
			Unless(d.command() == "", notReady).Unless(d.wholeQueue() || req.Action == app.Undo, "this plan cannot list its messages: C copies its command"),
		ui.Action{Keys: "w", Help: "Set how long a canary is watched", Run: func() {
			d.askPace("Canary wait", "Seconds for which the canary is watched. 0 for the default.", "30", func(n float64) { pace.CanaryWait = time.Duration(n * float64(time.Second)) })
		}}.Unless(pace.Canary == 0, "there is no canary"),
		ui.Action{Keys: "T", Help: "Set how much of a canary may fail for a new cause", Run: func() {
			d.askPace("Tolerance", "The percentage that may fail for another cause than they had.", "20", func(n float64) { pace.Tolerate = new(min(n, 100)) })
		}}.Unless(pace.Canary == 0, "there is no canary"),
		ui.Action{Keys: "m", Help: "Pause while a target has too many messages ready", Run: func() {
			d.askPace("Target depth", "The run waits while a target has this many ready. 0 for no limit.", "1000", func(n float64) { pace.MaxTargetDepth = int(math.Ceil(n)) })
		}}.Unless(req.Action == app.Discard, "a discard has no target"),
		ui.Action{Keys: "x", Help: "List the routine rewrites, or fold them", Run: func() { d.listsRewrites = !d.listsRewrites }}.Unless(d.move() == nil, notReady),
		ui.Action{Keys: "K", Help: "Keep the death headers, or drop them", Run: d.toggle(&req.KeepDeaths)}.Unless(!replays, notReplay),
		d.protectAction(limitBehind(d.err), d.retry),
	}...)...)
}

const rateAdvice = "Messages a second. 0 for no limit."

func (s *session) askNumber(heading, advice, suggestion string, set func(float64)) {
	s.prompt(heading, advice, suggestion, func(typed string) error {
		n, err := strconv.ParseFloat(typed, 64)
		if err != nil || !(n >= 0 && n <= 1e9) {
			return errors.New("write a number from 0 up, without separators, such as " + suggestion)
		}
		set(n)
		return nil
	})
}

// askPace changes what the plan does not depend on, so only its command is made again.
func (d *planDialog) askPace(heading, advice, suggestion string, set func(float64)) {
	d.session.askNumber(heading, advice, suggestion, func(n float64) {
		set(n)
		d.repace()
	})
}

func (d *planDialog) askLimit() {
	d.session.askNumber("Limit", "How many are taken, from the head of the queue. 0 for all.", "100", func(n float64) {
		d.limit = int(math.Ceil(n))
		d.revise(d.req)
	})
}

func (d *planDialog) askSave() {
	plan := d.move()
	d.askPath("Save the plan", "A new file. acemq-tui apply runs it, once this UI has let go of the queue.", "plan.json", func(path string) (string, error) {
		if _, err := os.Lstat(path); err == nil {
			return "", fmt.Errorf("%s exists: choose another name", path)
		}
		return "the plan", plan.Save(path)
	})
}
