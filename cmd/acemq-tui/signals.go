package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/acemq/acemq-tui/internal/cli"
)

// untilSignal returns a context that the first signal ends, so that what is in flight is confirmed
// and settled and what is held is released in order. A later signal ends the process; the journal
// covers that.
func untilSignal() context.Context {
	// A closed pipe must be an error that a command can clean up after, not the end of the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		if <-signals == syscall.SIGHUP {
			cancel(cli.ErrHungUp)
		}
		cancel(nil) // Only the first cause is kept.
		first := time.Now()
		for s := range signals {
			// A double tap, or a wrapper passing on what it also got, is still the first request.
			if s != syscall.SIGHUP && time.Since(first) > time.Second {
				os.Exit(cli.ExitInterrupted)
			}
		}
	}()
	return ctx
}

// reloads takes SIGHUP away from untilSignal.
func reloads() <-chan os.Signal {
	hangUps := make(chan os.Signal, 1)
	signal.Reset(syscall.SIGHUP)
	signal.Notify(hangUps, syscall.SIGHUP)
	return hangUps
}
