package views

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/ui"
)

// subject is the messages that an action applies to, wherever they are. All its functions but done
// and unread are for workers.
type subject struct {
	what   string
	source app.Source
	// narrowedBy is a filter from an earlier visit that has had a say in which they are.
	narrowedBy string
	// paths are those that the messages are known to have, for completion.
	paths     []string
	selection func() replay.Selection
	// rule, if set, stands in for selection, and can be applied to messages that have not been read.
	rule   *replay.Selection
	plan   func(context.Context, app.Request) (*app.Plan, error)
	export func(context.Context, *archive.Writer) (count int, err error)
	// load is nil unless the subject is one message.
	load func(context.Context) (*letter.Letter, error)
	// unread, if set, counts the queues that may have more such messages, and could not be read.
	unread func() int
	// done, if set, hears of a run that moved some of them.
	done func(app.Result)
}

// changeActions are those of every screen that has messages, with replay first. nothing says why
// there is no subject, if so.
func (p *page) changeActions(current func() subject, nothing string, removable bool) []ui.Action {
	const copyOnly = "nothing can be removed from a stream or a file"
	s := p.session
	plan := func(action app.Action) func() {
		return func() { s.preview(current(), app.Request{Action: action}) }
	}
	replayAfter := func(ask amendment) func() {
		return func() {
			sub := current()
			ask(sub, app.Request{Action: app.Replay}, func(req app.Request) { s.preview(sub, req) })
		}
	}
	actions := []ui.Action{
		{Keys: "r", Hint: "replay", Help: "Replay to where each message failed", Run: plan(app.Replay)},
		{Keys: "e", Hint: "edit", Help: "Edit the body in $EDITOR, or a field of several, then replay", Run: replayAfter(p.askEdit(bodyPart{}))},
		{Keys: "E", Help: "Edit the headers and properties in $EDITOR, then replay", Run: replayAfter(p.askEdit(envelopePart{}))},
		{Keys: "f", Help: "Set or remove a field, a header or a property, then replay", Run: replayAfter(p.askField)},
		{Keys: "|", Help: "Pipe each body through a shell command, then replay", Run: replayAfter(p.askTransform)},
		ui.Action{Keys: "p", Hint: "park", Help: "Park in the parking queue", Run: plan(app.Park)}.Unless(!removable, copyOnly),
		ui.Action{Keys: "d", Hint: "discard", Help: "Discard, keeping a copy for undo", Run: plan(app.Discard)}.Unless(!removable, copyOnly),
		{Keys: "P", Help: "Publish a copy of the message, after editing it in $EDITOR", Run: func() { p.publishCopy(current()) }},
		{Keys: "x", Hint: "export", Help: "Export to an archive file", Run: func() { p.askExport(current(), false) }},
		{Keys: "X", Help: "Export a masked sample, to hand to others", Run: func() { p.askExport(current(), true) }},
	}
	t, inTriage := find[*triage](s)
	for i := range actions {
		needsOriginal := !slices.Contains([]string{"P", "x", "X"}, actions[i].Keys)
		actions[i] = actions[i].Unless(needsOriginal && inTriage && t.isTap(), "a tap has only copies: x exports them, and P publishes one")
		actions[i] = actions[i].Unless(nothing != "", nothing)
	}
	return actions
}

var unfitForFileName = regexp.MustCompile(`[^\w.-]+`)

// askPath asks where to write, and writes in the background.
func (p *page) askPath(heading, advice, suggestion string, write func(path string) (what string, err error)) {
	p.session.prompt(heading, advice, unfitForFileName.ReplaceAllString(suggestion, "_"), func(path string) error {
		if path == "" {
			return errors.New("name a file")
		}
		p.spawn(func() change {
			what, err := write(path)
			if whole, absErr := filepath.Abs(path); absErr == nil {
				path = whole
			}
			p.session.notices.report(err, fmt.Sprintf("Wrote %s to %s", what, path))
			return nil
		})
		return nil
	})
}

func (p *page) askExport(sub subject, masked bool) {
	title, ending, promise := "Export", ".jsonl", "Nothing is removed, and nothing is masked."
	if masked {
		title, ending, promise = "Export a masked sample", "-masked.jsonl", "Nothing is removed. Secrets, addresses and what the profile masks are hidden."
	}
	if sub.narrowedBy != "" {
		promise = text.Capital(onlyRecalled) + sub.narrowedBy + "\n" + promise
	}
	suggestion := filepath.Base(sub.source.String()) + time.Now().Format("-20060102-150405") + ending
	p.askPath(title, "A new file for "+sub.what+".\n"+promise, suggestion, func(path string) (string, error) {
		w, err := p.app.CreateArchive(path, false)
		if problem.Refused(err) {
			return "", fmt.Errorf("%s exists: choose another name", path)
		} else if err != nil {
			return "", err
		}
		if !masked {
			count, err := sub.export(p.ctx, w)
			return text.Count(count, "message"), err
		}
		sampler := p.app.MaskInto(w)
		count, err := sub.export(p.ctx, w)
		what := text.Count(count, "masked message")
		if notes := sampler.Notes(); len(notes) > 0 {
			what += " (" + strings.Join(notes, "; ") + ")"
		}
		return what, err
	})
}
