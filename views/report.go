package views

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/ui"
)

// reportAction writes up all that is left in the source, whatever the list is narrowed to.
func (t *triage) reportAction() ui.Action {
	s, look := t.session, t.look
	show := func() {
		t.spawn(func() change {
			incident, err := t.app.IncidentOf(t.ctx, look, look.Rows(""))
			if err != nil {
				s.notices.fail(err)
				return nil
			}
			markdown := incident.Markdown()
			var lines []ui.Line
			for _, caution := range incident.Cautions() {
				lines = append(lines, ui.Warn.Text("! "+caution), nil)
			}
			return t.ifOnTop(func() {
				s.read("report", append(lines, markdownLines(markdown)...),
					ui.Action{Keys: "C", Hint: "copy", Help: "Copy the report as Markdown", Run: func() { s.copy("report", markdown) }},
					ui.Action{Keys: "S", Hint: "save", Help: "Save the report to a file", Run: func() { t.askSaveReport(markdown) }})
			})
		})
	}
	return ui.Action{Keys: "M", Hint: "report", Help: "Write the incident up in Markdown, for a ticket", Run: show}.Unless(t.taking, incomplete)
}

func markdownLines(markdown string) (lines []ui.Line) {
	for line := range strings.SplitSeq(markdown, "\n") {
		style := ui.Plain
		if strings.HasPrefix(line, "#") {
			style = ui.Strong
		}
		lines = append(lines, style.Text(line))
	}
	return lines
}

func (t *triage) askSaveReport(markdown string) {
	suggestion := filepath.Base(t.source.String()) + time.Now().Format("-20060102-150405.md")
	t.askPath("Save the report", "A new file for the Markdown.", suggestion, func(path string) (string, error) {
		return "the report", createFile(path, []byte(markdown))
	})
}

// createFile replaces no file.
func createFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return cmp.Or(err, file.Close())
}
