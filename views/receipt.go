package views

import (
	"strings"

	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/ui"
)

func (p *page) showReceipt(run string) {
	s := p.session
	p.spawn(func() change {
		p.app.SyncRun(p.ctx, run)
		receipt, err := p.app.Receipt(run)
		if err != nil {
			s.notices.fail(err)
			return nil
		}
		return p.ifOnTop(func() {
			s.read("receipt", receiptLines(receipt, s.width-ui.Margin), ui.Action{Keys: "C", Hint: "copy", Help: "Copy the receipt as Markdown", Run: func() { s.copy("receipt", receipt.Markdown()) }})
		})
	})
}

func receiptLines(receipt present.Receipt, width int) []ui.Line {
	const nameWidth = 18
	title, tables := receipt.Layout(text.Line)
	lines := []ui.Line{ui.Strong.Text(title)}
	for _, t := range tables {
		lines = append(lines, nil)
		if t.Caption != "" {
			lines = append(lines, ui.Strong.Text(t.Caption), nil)
		}
		for _, row := range append([][]string{t.Columns}, t.Rows...) {
			if row[0] != "" {
				lines = append(lines, ui.Hang(ui.Dim.Textf("%-*s", nameWidth, row[0]+" "), width, ui.Plain.Text(strings.Join(row[1:], " · ")))...)
			}
		}
	}
	return lines
}
