package views

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/system/shell"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/ui"
)

// part is what of a message an editor is given.
type part interface {
	document(a *app.App, m *message.Message) (doc []byte, extension string, err error)
	parse(a *app.App, m *message.Message, doc []byte) (edit.Patch, error)
}

var errMasked = errors.New("an editor would show what this profile masks: change a field with f instead")

type bodyPart struct{}

func (bodyPart) document(a *app.App, m *message.Message) ([]byte, string, error) {
	if l := a.Reader.Read(m); !bytes.Equal(l.Decoded().Readable().Text, l.At(mask.Revealed).Decoded().Readable().Text) {
		return nil, "", errMasked
	}
	return edit.Document(a.Reader.Decoder, m)
}

func (bodyPart) parse(a *app.App, m *message.Message, doc []byte) (edit.Patch, error) {
	return edit.ParseDocument(a.Reader.Decoder, m, doc)
}

type envelopePart struct{}

func (envelopePart) document(a *app.App, m *message.Message) ([]byte, string, error) {
	if shown := a.Reader.Read(m).At(mask.Revealed); !message.Equal(m.Headers.Clone(), shown.Headers.Clone()) || m.Properties != shown.Properties {
		return nil, "", errMasked
	}
	doc, err := edit.EnvelopeDocument(m)
	return doc, ".json", err
}

func (envelopePart) parse(_ *app.App, m *message.Message, doc []byte) (edit.Patch, error) {
	return edit.ParseEnvelope(m, doc)
}

// draftKey finds an edit that was not valid, and is kept for another try.
type draftKey struct {
	id   message.ID
	part part
}

// editing is one message on its way through an editor.
type editing struct {
	*page
	draftKey
	// content has the request's earlier patch applied.
	content   *message.Message
	original  []byte
	extension string
	// mayKeep accepts a document that was saved as it was.
	mayKeep bool
	accept  func(edit.Patch)
}

// edit adds to a request what the operator changes in an editor.
func (p *page) edit(sub subject, part part, req app.Request, then func(app.Request)) {
	p.spawn(func() change {
		l, err := sub.load(p.ctx)
		if err != nil {
			p.session.notices.fail(err)
			return nil
		}
		earlier := req.Patches[l.ID()]
		e := &editing{page: p, draftKey: draftKey{l.ID(), part}, content: earlier.Apply(l.Content())}
		e.accept = func(patch edit.Patch) {
			req.Patches = map[message.ID]edit.Patch{e.id: earlier.Then(patch)}
			then(req)
		}
		if e.original, e.extension, err = part.document(p.app, e.content); err != nil {
			p.session.notices.fail(err)
			return nil
		}
		return p.ifOnTop(e.start)
	})
}

func (e *editing) start() {
	s := e.session
	doc, ok := s.drafts[e.draftKey]
	if !ok {
		doc = e.original
	}
	e.spawn(func() change {
		file, err := os.CreateTemp("", "acemq-tui-*"+e.extension)
		if err == nil {
			e.onClose(func() error { return os.RemoveAll(file.Name()) })
			_, err = file.Write(doc)
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			s.notices.fail(err)
			return nil
		}
		return func() {
			s.commands = append(s.commands, tea.ExecProcess(editor(e.ctx, file.Name()), func(err error) tea.Msg {
				return change(func() { e.spawn(func() change { return e.finish(file.Name(), err) }) })
			}))
		}
	})
}

func (e *editing) finish(path string, editorErr error) change {
	s := e.session
	doc, err := os.ReadFile(path)
	_ = os.Remove(path) // The page tries again when it closes.
	if editorErr != nil {
		err = cmp.Or(e.ctx.Err(), fmt.Errorf("the editor failed, so nothing was changed (%w); $VISUAL or $EDITOR names it", editorErr))
	}
	if err != nil {
		s.notices.fail(err)
		return nil
	}
	patch, err := e.part.parse(e.app, e.content, doc)
	return func() {
		delete(s.drafts, e.draftKey)
		switch {
		case err != nil:
			s.drafts[e.draftKey] = doc
			e.offerRetry(err)
		case patch.IsZero() && !e.mayKeep:
			s.notices.flash(ui.Warn, "Nothing was changed. r replays the message as it is.")
		default:
			e.accept(patch)
		}
	}
}

func (e *editing) offerRetry(problem error) {
	e.session.ask("The edit is not valid", append(ui.Bad.Lines("✗ "+problem.Error()), nil, ui.Plain.Text("Your text is kept until you quit. The message is unchanged.")),
		ui.Action{Keys: "e enter", Hint: "edit again", Help: "Go on with the edit", Run: e.start},
		ui.Action{Keys: "s", Hint: "start over", Help: "Edit the original again", Run: func() {
			delete(e.session.drafts, e.draftKey)
			e.start()
		}})
}

// editor goes through a shell, as git does, since the variable may hold arguments.
func editor(ctx context.Context, path string) *exec.Cmd {
	cmd := shell.Editor(ctx, path)
	cmd.Env = shell.Environment()
	return cmd
}
