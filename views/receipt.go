package views

import (
	"regexp"
	"strings"

	"github.com/acemq/acemq-tui/ui"
)

func (p *page) showReceipt(run string) {
	s := p.session
	p.spawn(func() change {
		receipt, err := p.app.Receipt(run)
		if err != nil {
			s.notices.fail(err)
			return nil
		}
		return p.ifOnTop(func() {
			s.read("receipt", receiptLines(receipt, s.width-ui.Margin), ui.Action{Keys: "C", Hint: "copy", Help: "Copy the receipt as Markdown", Run: func() { s.copy("receipt", receipt) }})
		})
	})
}

var (
	tableRow = regexp.MustCompile(`^\| (.+?) \| (.*) \|$`)
	codeSpan = regexp.MustCompile("`([^`]*)`")
)

// receiptLines lays out a receipt's Markdown for reading.
func receiptLines(receipt string, width int) (lines []ui.Line) {
	const nameWidth = 18
	for line := range strings.SplitSeq(strings.TrimSpace(receipt), "\n") {
		if !strings.Contains(line, "``") { // Else the text has backticks of its own.
			line = codeSpan.ReplaceAllString(line, "$1")
		}
		switch row := tableRow.FindStringSubmatch(line); {
		case line == "| | |", strings.HasPrefix(line, "| --- |"):
		case row != nil:
			value := ui.Plain.Text(strings.ReplaceAll(row[2], `\|`, "|"))
			lines = append(lines, ui.Hang(ui.Dim.Textf("%-*s", nameWidth, row[1]+" "), width, value)...)
		default:
			lines = append(lines, ui.Strong.Text(strings.TrimPrefix(line, "## ")))
		}
	}
	return lines
}
