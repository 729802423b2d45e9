//go:build bench

package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkHistory replays two messages from each of some queues, with a new state folder and with one that has
// 5,000 receipts of the first of those queues.
func BenchmarkHistory(b *testing.B) {
	for _, queues := range []int{1, 60, 600} {
		b.Run(fmt.Sprint(queues), func(b *testing.B) {
			q := newBacklog(b, "classic")
			q.reset(0)
			name := func(i int) string { return fmt.Sprintf("svc%03d.dlq", i) }
			for i := range queues {
				q.Queue(name(i), "classic", nil)
			}
			source := name(0)
			if queues > 1 {
				source = "svc*.dlq"
			}
			replay := func(o *operator) sample {
				q.reset(0)
				for i := range queues {
					q.fill(name(i), 2)
				}
				if queues > 1 {
					q.awaitListed(2 * queues)
				}
				s := tool(b, o, "replay", source, "--all", "--yes")
				q.AwaitDepth(billing, 2*queues)
				return s
			}

			q.fill(name(0), 2)
			receipt, _ := q.change(0, "replay", name(0), "--all")
			q.multiply(receipt.Run, 5000)
			replay(q.operator) // It indexes and prunes the copies, as the runs that wrote them would have.
			newcomer := q.with("XDG_STATE_HOME=" + b.TempDir())
			replay(newcomer)
			race(b, *rounds,
				contender{"a new state folder", 2 * queues, func() sample { return replay(newcomer) }},
				contender{"5,000 receipts", 2 * queues, func() sample { return replay(q.operator) }},
			)
		})
	}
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
