package replay

import (
	"context"
	"runtime"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/schema"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// This file is the Mover's part in mending a message: its edits, and the check of their result.

// startedEdit has its patch or its error once done is closed.
type startedEdit struct {
	done   chan struct{}
	cancel context.CancelFunc
	patch  edit.Patch
	err    error
}

// Lead is how many later messages should have had EditAhead before Move is asked about one. It is 0 unless there is a
// transform. Nearly two processes for each core keep them all busy while the oldest is awaited, and one core has one.
func (m *Mover) Lead() int {
	if m.Editor == nil || !m.Editor.RunsCommand() {
		return 0
	}
	return 2 * (runtime.GOMAXPROCS(0) - 1)
}

// EditAhead starts a message's transform, whose result Move then takes. Call DropEdits in the end.
func (m *Mover) EditAhead(ctx context.Context, l *letter.Letter) {
	if _, patched := m.Patches[l.ID()]; patched || m.Lead() == 0 {
		return
	}
	editor, _ := m.editorOf(l)
	e, own := &startedEdit{done: make(chan struct{})}, l.With(l.Content())
	ctx, e.cancel = context.WithCancel(ctx)
	m.editing[l] = e
	go func() {
		defer close(e.done)
		defer e.cancel()
		e.patch, e.err = editor.Patch(ctx, own)
	}()
}

// DropEdits ends the transforms that Move has not asked for, so that no process outlives its run.
func (m *Mover) DropEdits() {
	for _, e := range m.editing {
		e.cancel()
		<-e.done
	}
	clear(m.editing)
}

func (m *Mover) patch(ctx context.Context, l *letter.Letter) (edit.Patch, error) {
	if e := m.editing[l]; e != nil {
		delete(m.editing, l)
		<-e.done
		return e.patch, e.err
	}
	if patch, ok := m.Patches[l.ID()]; ok || m.Editor == nil {
		return patch, nil
	}
	editor, _ := m.editorOf(l)
	return editor.Patch(ctx, l)
}

// editorOf keeps a message that has come back from getting the same edit twice, which would turn 19.99 into 199900. It
// names the run that has made the edit, if one has.
func (m *Mover) editorOf(l *letter.Letter) (_ *edit.Editor, editedBy string) {
	if m.EditorAfter == nil {
		return m.Editor, ""
	}
	if run := convention.ReplayedBy(l.Content()); run != "" && convention.ReplaysTo("", l.Content(), l.Failure()) > 0 {
		if rest := m.EditorAfter(run); rest != nil {
			return rest, run
		}
	}
	return m.Editor, ""
}

// WhyInvalid checks the body that a consumer would get against a schema, which may be nil. The reason has none of the
// body's values, so messages with the same faults are counted together.
func WhyInvalid(required *schema.Schema, l *letter.Letter, patch edit.Patch) *Obstacle {
	const mostNamed = 3
	if required == nil {
		return nil
	}
	if !patch.IsZero() {
		l = l.With(patch.Apply(l.Content()))
	}
	body := l.Decoded()
	if body.JSON == nil || body.Partial {
		return obstacle("the body cannot be read as fields, so it cannot be checked against the schema")
	}
	var faults []string
	for _, violation := range required.Check(body.JSON) {
		faults = append(faults, violation.Text)
	}
	if len(faults) == 0 {
		return nil
	} else if more := len(faults) - mostNamed; more > 0 {
		faults = append(faults[:mostNamed], "and "+text.Count(more, "more fault"))
	}
	return obstacle("%s", strings.Join(faults, "; "))
}
