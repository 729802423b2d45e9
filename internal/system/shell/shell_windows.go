package shell

import (
	"context"
	"os/exec"
	"syscall"
)

// command writes the command line itself, because cmd.exe does not undo Go's quoting of arguments.
func command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + line + `"`}
	return cmd
}

func group(*exec.Cmd) {}
