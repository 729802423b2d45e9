// Command acemq-tui finds out why RabbitMQ messages failed, fixes them and replays them.
package main

import (
	"os"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cli"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/system/hush"
	"github.com/acemq/acemq-tui/views"
)

func main() {
	hush.Undo()
	process := cli.Process{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Env: os.Getenv, Dial: broker.DialTCP, Disk: disk.OS{}, Launch: views.Run, Reloads: reloads,
	}
	os.Exit(withBallast(func() int { return cli.Main(untilSignal(), os.Args[1:], process) }))
}
