//go:build bench

package integration

import (
	"testing"
)

// BenchmarkTeam replays in a vhost without a record, and in one whose record keeps the originals. The aim is a ratio of 0.7.
func BenchmarkTeam(b *testing.B) {
	const count = 50_000
	eachBacklog(b, func(b *testing.B, alone *backlog) {
		shared := newBacklog(b, alone.queueType)
		shared.run(0, "team", "init", "--originals", "--yes")
		race(b, *rounds,
			alone.replayer("no record", alone.operator, count, count, "--all"),
			shared.replayer("with --originals", shared.operator, count, count, "--all"),
		)
	})
}

// BenchmarkTeamHistory lists 10,000 runs that a colleague has made.
func BenchmarkTeamHistory(b *testing.B) {
	const runs = 10_000
	q := newBacklog(b, "classic")
	q.reset(2)
	receipt, _ := q.change(0, "replay", dlq, "--all")
	q.multiply(receipt.Run, runs)
	q.run(0, "team", "init", "--yes")
	colleague := newOperator(b, q.Vhost)
	list := func(o *operator) sample { return tool(b, o, "history") }
	list(colleague)
	if listed := len(colleague.history()); listed < runs {
		b.Fatalf("only %d runs are listed", listed)
	}
	race(b, *rounds,
		contender{"cached", runs, func() sample { return list(colleague) }},
		contender{"an empty state folder", runs, func() sample { return list(newOperator(b, q.Vhost)) }},
	)
}
