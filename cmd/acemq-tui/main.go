// Command acemq-tui finds out why RabbitMQ messages failed, fixes them and replays them.
package main

import (
	"os"

	"github.com/acemq/acemq-tui/internal/cli"
	"github.com/acemq/acemq-tui/internal/system/hush"
	"github.com/acemq/acemq-tui/views"
)

func main() {
	hush.Undo()
	os.Exit(withBallast(func() int { return cli.Main(untilSignal(), os.Args[1:], views.Run) }))
}
