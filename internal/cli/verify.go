package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

func newVerify(sh *shell) *cobra.Command {
	var wait time.Duration
	cmd := &cobra.Command{
		Use:   "verify [RUN]",
		Short: "Say what became of a replay's messages",
		Long: `Say what became of the messages of a replay, by default the newest. Each is waiting in its target, has come back,
has not been seen again, or is unknown. It exits 0 only if none waits, came back or is unknown.

It moves nothing. It looks at a dead-letter queue only if that queue's counts have changed.`,
		GroupID: runs,
		Example: `  acemq-tui verify
  acemq-tui verify 7f3a --wait 5m`,
		Args:              arguments(0, 1),
		ValidArgsFunction: sh.completeRuns,
		RunE: sh.with(func(ctx context.Context, a *app.App, args []string) error {
			id := ""
			if len(args) > 0 {
				id = args[0]
			}
			result, err := sh.verify(ctx, id, wait)
			if !hasResult(err) {
				return err
			}
			if sh.format != formatTable {
				return cmp.Or(sh.printJSON(result), err)
			}
			return cmp.Or(sh.printVerification(result), err)
		}),
	}
	flags(cmd).Var(patience(&wait), "wait", "wait up to `DURATION` for the consumers to get through them")
	return allowVhosts(cmd)
}

// addVerifyFlag is for the commands that can start a replay.
func (sh *shell) addVerifyFlag(cmd *cobra.Command) {
	flags(cmd).Var(patience(&sh.verifyFor), "verify", "then wait up to `DURATION` for the consumers, and say what became of the messages")
}

func (sh *shell) verify(ctx context.Context, run string, wait time.Duration) (app.Verification, error) {
	defer sh.setStatus("")
	return sh.opened.Verify(ctx, run, verify.Order{Wait: wait, Progress: func(waiting int) {
		if isTerminal(sh.process.Stderr) {
			sh.setStatus(fmt.Sprintf("verifying: %s waiting", text.Number(waiting)))
		}
	}})
}

func (sh *shell) printVerification(v app.Verification) error {
	fmt.Fprintf(sh.out, "Run %s sent %s: %s.\n", v.Run, text.Count(v.Sent, "message"), present.Fates(v))
	lines := make([]replay.Line, len(v.Causes))
	for i, c := range v.Causes {
		lines[i] = replay.Line{Text: c.ID + "  " + present.Comeback(c), Count: c.Count}
	}
	sh.printLines(sh.out, "Came back", lines)
	return sh.out.Flush()
}
