package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/watch"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// watching is the watch command's options. Of the change it has only the consent.
type watching struct {
	change
	once bool
	// archive is a file or a run, whose messages the rules are to be tried on.
	archive app.Source
	metrics string
	vhosts  source.Scope
}

func newWatch(sh *shell) *cobra.Command {
	w := &watching{change: change{shell: sh}}
	cmd := &cobra.Command{
		Use:        "watch FILE",
		SuggestFor: []string{"daemon", "monitor", "rules"},
		Short:      "Replay, park or discard by rules, with back-off, metrics and alerts",
		GroupID:    changing,
		Long: `Replay, park or discard dead letters by the rules in FILE, until stopped.

The first rule that matches a message decides, and a message that none matches stays.
A change to the file takes effect by itself, if it is good. A file with no rules only
monitors.

  version = 1
  interval = "30s"

  [[rules]]
  name = "transient"
  queues = ["*.dlq"]
  where = 'error contains "timed out"'
  action = "replay"              # or park, discard or leave
  backoff = ["1m", "10m", "1h"]  # one replay for each entry
  then = "park"

  [[alerts]]
  on = "new-cause"               # or older-than, deeper-than, paused or lagging
  webhook_env = "SLACK_WEBHOOK"
  format = "slack"               # or teams, discord or alertmanager`,
		Example: `  acemq-tui watch rules.toml --dry-run
  acemq-tui watch rules.toml --dry-run --file incident.jsonl
  acemq-tui watch rules.toml --yes --metrics 127.0.0.1:9419
  acemq-tui watch rules.toml --yes --once`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return w.run(cmd.Context(), args[0]) },
	}
	f := flags(cmd)
	f.BoolVar(&w.once, "once", false, "make one pass and exit, for cron")
	f.BoolVar(&w.dryRun, "dry-run", false, "show what each rule would do now, and change nothing")
	f.Var(name(&w.archive.File), "file", "with --dry-run, try the rules on the archive at `PATH`")
	sh.addRunFlag(cmd, &w.archive)
	cmd.MarkFlagsMutuallyExclusive("file", "run")
	f.BoolVarP(&w.yes, "yes", "y", false, "do not ask")
	f.StringVar(&w.Confirm, "confirm", "", "the `NAMES` of the rules that move messages, with commas, which a production profile asks for")
	f.Var(name(&w.metrics), "metrics", "serve /metrics and /healthz at `ADDRESS`, such as 127.0.0.1:9419")
	f.Var(names(&w.vhosts.Vhosts), "vhost", "watch the vhost `NAME`, not the connection's; repeatable")
	f.BoolVar(&w.vhosts.AllVhosts, "all-vhosts", false, "watch every vhost that the login may use")
	cmd.MarkFlagsMutuallyExclusive("vhost", "all-vhosts")
	return cmd
}

func (w *watching) run(ctx context.Context, path string) error {
	if w.archive.String() != "" && !w.dryRun {
		return app.Usage(errors.New("--file is for trying rules out: add --dry-run"))
	}
	file, err := rules.Load(path)
	if err != nil {
		return err
	}
	a, err := w.app()
	if err != nil {
		return err
	}
	switch {
	case w.archive.String() != "":
		report, err := watch.TryOnArchive(ctx, a, file, w.archive)
		return w.printReport(report, err)
	case w.dryRun:
		return w.printReport(w.preview(ctx, a, file))
	}
	if err := w.seekConsent(ctx, a, file); err != nil {
		return err
	}

	mode, reload := watch.Once, (<-chan os.Signal)(nil)
	if !w.once {
		mode, reload = watch.Continuous, w.process.Reloads()
	}
	watcher, err := watch.New(a, file, w.watchOptions(mode))
	if err != nil {
		return err
	}
	defer watcher.Close()
	if w.metrics != "" {
		server, err := serveMetrics(ctx, w.metrics, watcher)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	if w.once {
		return w.printReport(watcher.Once(ctx))
	}
	return watcher.Run(ctx, reload)
}

func (w *watching) watchOptions(mode watch.Mode) watch.Options {
	return watch.Options{Mode: mode, Vhosts: w.vhosts, Agreed: w.yes, Confirm: w.Confirm, Scraped: w.metrics != "", Log: w.newLog()}
}

func (w *watching) preview(ctx context.Context, a *app.App, file *rules.File) (watch.Report, error) {
	watcher, err := watch.New(a, file, w.watchOptions(watch.DryRun))
	if err != nil {
		return watch.Report{}, err
	}
	defer watcher.Close()
	return watcher.Once(ctx)
}

// seekConsent asks on a terminal, after a dry run. Elsewhere it is left to the watcher to refuse.
func (w *watching) seekConsent(ctx context.Context, a *app.App, file *rules.File) error {
	challenge, err := watch.Challenge(a, file)
	if err != nil || len(file.Acting()) == 0 || !w.interactive() {
		return err
	}
	if w.yes {
		return w.challenge(ctx, challenge)
	}
	report, err := w.preview(ctx, a, file)
	if err != nil {
		return err
	}
	if err := printDecisions(w.err, report); err != nil {
		return err
	}
	question := "Apply these rules, now and to all that arrives?"
	if w.once {
		question = "Apply these rules?"
	}
	err = w.agree(ctx, question, challenge)
	w.yes = err == nil
	return err
}

func serveMetrics(ctx context.Context, address string, watcher *watch.Watcher) (*http.Server, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, app.Usage(fmt.Errorf("--metrics %q: write HOST:PORT, such as 127.0.0.1:9419, or :9419 for every interface", address))
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w; choose another address", err)
	}
	server := &http.Server{Handler: watcher.Handler(), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	go func() { _ = server.Serve(listener) }() // It ends only when it is closed.
	watcher.Log.Info("serving metrics", "address", listener.Addr().String())
	return server, nil
}

// printReport ends a single pass. What the pass did is printed even if it then failed.
func (w *watching) printReport(report watch.Report, passErr error) error {
	if passErr != nil && len(report.Decisions)+len(report.Runs) == 0 {
		return passErr
	}
	var err error
	if w.format == formatTable {
		err = printDecisions(w.out, report)
	} else {
		err = printWithList(w.console, report, report.Decisions)
	}
	switch {
	case report.DryRun:
		w.tell("Nothing was changed. %s would move now.", text.Count(report.Moving, "message"))
	case w.format == formatTable:
		w.tell("Moved %s in %s.", text.Count(report.Moved, "message"), text.Count(len(report.Runs), "run"))
	}
	return errors.Join(report.Err(passErr), err)
}

func printDecisions(out io.Writer, report watch.Report) error {
	spansVhosts := slices.ContainsFunc(report.Decisions, func(d watch.Decision) bool { return d.Vhost != report.Decisions[0].Vhost })
	t := newTable(out, "QUEUE,RULE,ACTION,MESSAGES,DETAIL")
	for _, d := range report.Decisions {
		queue, detail := "-", d.Detail
		if d.Queue != "" {
			queue = d.Label(spansVhosts)
		}
		if !d.Due.IsZero() {
			detail = "the first is due at " + clock(d.Due)
		}
		t.row(queue, orDash(d.Rule), string(d.Outcome), text.Number(d.Count), detail)
	}
	if report.DryRun {
		for _, rule := range report.IdleRules {
			t.row("-", rule, "-", "0", "it matches no message")
		}
	}
	return t.Flush()
}
