package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/story"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

// storyJSON has the message as it was last seen, if an original of it is at hand.
type storyJSON struct {
	story.Message
	Outcome string       `json:"outcome"`
	Last    *messageJSON `json:"message,omitempty"`
}

func (sh *shell) printStories(ctx context.Context, a *app.App, q app.Query, words []string, full bool) error {
	stories, report, err := a.FindStories(ctx, q, words)
	if !hasResult(err) {
		return err
	}
	if sh.format == formatTable {
		whole := messagePrinter{jsonList: jsonList{console: sh.console}, full: true, links: a.Links, among: q.Source.Many}
		for _, m := range stories {
			sh.printStory(m, q.Source.Many.SpansVhosts(), full, &whole)
		}
	} else {
		list := make([]storyJSON, len(stories))
		for i, m := range stories {
			if list[i] = (storyJSON{Message: m, Outcome: present.Fate(m)}); m.Letter != nil {
				list[i].Last = toJSON(m.Letter.At(mask.Revealed))
			}
		}
		err = errors.Join(err, printList(sh.console, list, "", nil))
	}
	sh.tellCoverage(q.Source, report)
	sh.tell("%s found in the queues and the history", text.Count(len(stories), "message"))
	return err
}

func (sh *shell) printStory(m story.Message, withVhost, full bool, whole *messagePrinter) {
	fmt.Fprintf(sh.out, "%s  %s", m.ID, text.Line(m.MessageID))
	if withVhost {
		fmt.Fprintf(sh.out, "  in vhost %q", m.Vhost)
	}
	fmt.Fprintln(sh.out)
	if m.Letter != nil && full {
		_ = whole.print(m.Letter) // A write error is the same at the final flush.
	} else if m.Letter != nil {
		limit := width(sh.process.Stdout, 200) - 2
		fmt.Fprintf(sh.out, "  %s\n", text.Cut(text.Line(present.BodyLine(m.Letter.Whole().Decoded(), limit)), limit))
	}
	printTimeline(sh.out, present.MessageTimeline(m))
	fmt.Fprintf(sh.out, "Now: %s.\n\n", text.Line(present.Fate(m)))
}
