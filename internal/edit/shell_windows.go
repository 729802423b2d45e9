package edit

import (
	"context"
	"os/exec"
	"syscall"
)

// shell writes the command line itself, because cmd.exe does not undo Go's quoting of arguments.
func shell(ctx context.Context, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + command + `"`}
	return cmd
}
