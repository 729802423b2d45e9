package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

func (sh *shell) addQueryFlags(cmd *cobra.Command, q *app.Query, force *bool) {
	q.Remember = true
	sh.addSelectFlags(cmd, &q.Select, &q.Source)
	sh.takesSource(cmd, &q.Source, force)
	if !q.Source.Stream {
		addRotateFlag(cmd, &q.Rotate)
		flags(cmd).StringVar(&q.Confirm, "confirm", "", "the queue's `NAME`, which a production profile asks for with --rotate")
		flags(cmd).BoolP("yes", "y", false, "")
		_ = flags(cmd).MarkHidden("yes") // Nothing is asked here, but scripts pass it wherever something is written.
	}
}

// hasResult reports whether a command got far enough to have something to print.
func hasResult(err error) bool {
	return err == nil || problem.IsPartial(err)
}

// tellCoverage says what a reading command covered.
func (sh *shell) tellCoverage(source app.Source, r app.Report) {
	line := fmt.Sprintf("%s: read %s", source, r.Read())
	if source.Many != nil {
		line += inQueues(r)
	}
	line += r.Missed()
	if r.Matched != r.Scanned {
		line += fmt.Sprintf("; %s matched", text.Number(r.Matched))
	}
	if r.Lacking > 0 {
		line += "; " + present.Unanswered(r.Lacking, r.Scanned, r.FilterHint)
	}
	if r.Limit > 0 && r.Scanned > 0 {
		line += fmt.Sprintf("; %d of %d looks left", r.LooksLeft, r.Limit)
	}
	sh.tell("%s", line)
	sh.tellOfUnmetIDs(r.Misses)
}

func (sh *shell) tellOfUnmetIDs(m replay.Misses) {
	if err := m.UnmetIDs(); err != nil {
		sh.say("WARNING: " + sh.word(remedy.Of(err)))
	}
	if len(m.NotFound) == 0 {
		return
	}
	shown := m.NotFound
	if isTerminal(sh.process.Stderr) {
		shown = shown[:min(len(shown), 20)]
	}
	lines := []string{fmt.Sprintf("WARNING: not found among the messages that were read: %s", text.Count(len(m.NotFound), "id"))}
	for _, id := range shown {
		lines = append(lines, "  "+text.Line(id))
	}
	if more := len(m.NotFound) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("  and %s more; add 2>FILE to list them all", text.Number(more)))
	}
	sh.say(strings.Join(lines, "\n"))
}

func inQueues(r app.Report) string {
	read := 0
	for _, q := range r.Queues {
		read += min(q.Scanned, 1)
	}
	line := " in " + text.Count(read, "queue")
	if r.Empty > 0 {
		line += fmt.Sprintf(", and %s more had no messages", text.Number(r.Empty))
	}
	return line
}
