// Package shell runs a command line that the operator wrote, in the system's shell.
package shell

import (
	"context"
	"os/exec"
)

// Command can prompt on the terminal, as a password manager does.
func Command(ctx context.Context, line string) *exec.Cmd { return command(ctx, line) }

// Pipeline cannot prompt, and on Unix the end of ctx kills all that it started.
func Pipeline(ctx context.Context, line string) *exec.Cmd {
	cmd := command(ctx, line)
	group(cmd)
	return cmd
}
