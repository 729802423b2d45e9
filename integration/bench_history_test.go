//go:build bench

package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkHistory replays two messages with a new state folder, and with one that has 5,000 receipts of the same queue.
func BenchmarkHistory(b *testing.B) {
	q := newBacklog(b, "classic")
	q.reset(2)
	receipt, _ := q.change(0, "replay", dlq, "--all")
	q.multiply(receipt.Run, 5000)
	known, newcomer := q.replayer("after 5,000 runs", q.operator, 2, 2, "--all"), q.replayer("a replay of two", newOperator(b, q.Vhost), 2, 2, "--all")
	known.run() // It indexes and prunes the copies, as the runs that wrote them would have.
	race(b, 5**rounds, newcomer, known)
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
	first := tool(b, colleague, "history")
	if listed := len(colleague.history()); listed < runs {
		b.Fatalf("only %d runs are listed", listed)
	}
	race(b, 1,
		contender{"history, on a new machine", runs, func() sample { return first }},
		contender{"from then on", runs, func() sample { return tool(b, colleague, "history") }},
	)
}

// multiply copies a run's journal and originals under so many other ids.
func (q *backlog) multiply(run string, count int) {
	for _, pattern := range []string{"runs/%s.jsonl", "originals/%s.jsonl.zst"} {
		path := func(run string) string { return filepath.Join(q.home, "state", "acemq-tui", fmt.Sprintf(pattern, run)) }
		content, err := os.ReadFile(path(run))
		q.must(err)
		for i := range count {
			other := fmt.Sprintf("%08x", uint32(i)*2654435761)
			q.must(os.WriteFile(path(other), bytes.Replace(content, []byte(run), []byte(other), 1), 0o600))
		}
	}
}
