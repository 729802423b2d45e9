package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/story"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/replay"
)

func newCause(sh *shell) *cobra.Command {
	c := &change{shell: sh}
	var how app.Marking
	cmd := &cobra.Command{
		Use:     "cause ID [SOURCE...]",
		Short:   "Tell a cause's story, or note it, mute it or mark it as fixed",
		GroupID: looking,
		Long: `Tell a cause's story: when it was first and last seen, its notes, and the runs that dealt with it.
The id is one that groups prints. Its messages are looked for in every dead-letter and parking
queue, or in the queues or the archive that you name. A mark moves nothing, and asks for no yes.`,
		Example: `  acemq-tui cause 3f9a1c07be
  acemq-tui cause 3f9a1c07be --note 'pg-main fails over at 03:00; replay afterwards'
  acemq-tui cause 3f9a1c07be orders.dlq --mute 2d
  acemq-tui cause 3f9a1c07be --fixed --note 'release 4.18'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || !cause.IsID(args[0]) || args[0] == cause.OtherID {
				return errors.New("give the id of a cause: the 10 hex digits that groups shows")
			}
			if cmd.Flags().Changed("note") && c.Note == "" {
				return errors.New("--note is empty")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: sh.with(func(ctx context.Context, a *app.App, args []string) error {
			return c.cause(ctx, a, args[0], app.SourceOfFailures(args[1:], sh.vhosts.Vhosts, sh.vhosts.AllVhosts), how)
		}),
	}
	f := flags(cmd)
	f.Var(note(&c.Note), "note", "add `TEXT` to its story, for whoever meets it next")
	f.Var(value{"duration", func(s string) (err error) {
		how.Mute, err = app.ParseMute(s)
		return err
	}}, "mute", "send no alert for it, and list it last, for a `DURATION` such as 4h or 7d")
	f.BoolVar(&how.Fixed, "fixed", false, "mark it as fixed, so that a new failure makes it regressed")
	f.BoolVar(&how.Reopen, "reopen", false, "take back a mute or a fix")
	f.BoolVarP(&c.yes, "yes", "y", false, "not needed: a mark is not asked about")
	f.StringVar(&c.Confirm, "confirm", "", "not needed")
	_, _ = f.MarkHidden("yes"), f.MarkHidden("confirm") // A script may give them to every change.
	cmd.MarkFlagsMutuallyExclusive("mute", "fixed", "reopen")
	c.addDryRunFlag(cmd)
	return allowVhosts(cmd)
}

func (c *change) cause(ctx context.Context, a *app.App, id string, source app.Source, how app.Marking) error {
	marks := how != app.Marking{} || c.Note != ""
	if marks {
		if err := c.checkWritable(a, app.Request{Action: plan.Mark, Source: app.Source{Name: id}}); err != nil {
			return err
		}
	}
	var found *app.FoundCause
	var unread error
	if marks && !how.Fixed && !c.vhosts.SpansVhosts() {
		found = a.RecallCause(ctx, id)
	}
	if found == nil {
		found, unread = a.FindCause(ctx, id, source)
	}
	if found == nil {
		return unread
	}
	if found.Report != nil {
		read := *found.Report
		read.Matched, read.Misses = read.Scanned, replay.Misses{} // The story has the count, which may well be none.
		c.tellCoverage(source, read)
	}
	if marks {
		if unread != nil {
			c.advise(remedy.Of(unread)) // The mark is whole all the same.
		}
		c.yes, unread = true, nil
		if _, err := c.carryOut(ctx, a.PlanMark(found, how)); err != nil || c.format == formatTable {
			return err
		}
	}
	if c.format != formatTable {
		return errors.Join(unread, printWithList(c.console, struct {
			story.Cause
			Elsewhere []story.Cause `json:"other_vhosts,omitempty"`
		}{found.Stories[0], found.Stories[1:]}, found.Stories))
	}
	for _, s := range found.Stories {
		c.printCause(s, source.Many != nil && source.Many.SpansVhosts())
	}
	return unread
}

func (sh *shell) printCause(s story.Cause, withVhost bool) {
	fmt.Fprintf(sh.out, "%s  %s", text.Line(s.ID), present.Standing(s, time.Local))
	if withVhost {
		fmt.Fprintf(sh.out, ", in vhost %q", s.Vhost)
	}
	fmt.Fprintf(sh.out, "\n  %s\n", text.Line(s.Cause))
	if !s.First.IsZero() {
		fmt.Fprintf(sh.out, "  first seen %s, last seen %s\n", clock(s.First), clock(s.Last))
	}
	if s.Count == 0 {
		fmt.Fprintln(sh.out, "  no message that was read has it now")
	} else if len(s.Queues) == 0 {
		fmt.Fprintf(sh.out, "  %s in what was read\n", text.Count(s.Count, "message"))
	}
	sh.printShares(s.Queues, false)
	fmt.Fprintln(sh.out)
	timeline := present.CauseTimeline(s, time.Local)
	if len(timeline) == 0 {
		fmt.Fprintln(sh.out, "It has no note, and no run has dealt with it.")
	}
	printTimeline(sh.out, timeline)
}

// printTimeline gives a reason a line of its own, since it rarely fits beside what was done.
func printTimeline(w io.Writer, timeline []present.Happening) {
	t := newTable(w, "WHEN,BY,WHAT")
	for _, h := range timeline {
		t.row(clock(h.At), orDash(h.By), h.What)
		if h.Why != "" {
			t.row("", "", "“"+h.Why+"”")
		}
	}
	_ = t.Flush() // A write error is the same at the final flush.
}
