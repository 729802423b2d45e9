// Package shell runs a command line that the operator wrote, in the system's shell.
package shell

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Command can prompt on the terminal, as a password manager does.
func Command(ctx context.Context, line string) *exec.Cmd {
	cmd := command(ctx, line)
	cmd.Env = without(logins)
	return cmd
}

// Pipeline cannot prompt, and on Unix the end of ctx kills all that it started.
func Pipeline(ctx context.Context, line string) *exec.Cmd {
	cmd := command(ctx, line)
	cmd.Env = Environment()
	group(cmd)
	return cmd
}

// logins are the variables that have a password, or a URL in which one can stand.
var logins = []string{"ACEMQ_PASSWORD", "ACEMQ_URL", "ACEMQ_MANAGEMENT_URL"}

// withheld is the process's, as its environment is.
var withheld struct {
	sync.Mutex
	names []string
}

// Withhold names more variables that have a secret of ours: a broker's password, or a webhook's URL.
func Withhold(names ...string) {
	withheld.Lock()
	defer withheld.Unlock()
	withheld.names = slices.Compact(slices.Sorted(slices.Values(slices.Concat(withheld.names, names))))
}

// Environment is this process's without any of those secrets, for a child that works on messages.
func Environment() []string {
	withheld.Lock()
	defer withheld.Unlock()
	return without(slices.Concat(logins, withheld.names))
}

func without(names []string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name != "" && slices.Contains(names, name)
	})
}

// Editor opens a file in the editor that $VISUAL or $EDITOR names.
func Editor(ctx context.Context, path string) *exec.Cmd {
	name := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	if runtime.GOOS == "windows" {
		return exec.CommandContext(ctx, "cmd", "/C", cmp.Or(name, "notepad"), path)
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", "exec "+cmp.Or(name, "vi")+` "$1"`, "sh", path)
	// An editor that is asked to end restores the terminal; one that is killed cannot.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	return cmd
}
