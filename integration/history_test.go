package integration

import (
	"path/filepath"
	"testing"
)

func TestADamagedJournalStopsOnlyWhatDependsOnIt(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.fail(billing, orders(0, 6)...)
		first, _ := s.change(0, "discard", dlq, "--limit", "2")
		undo, _ := s.change(0, "undo", first.Run)
		second, _ := s.change(0, "discard", dlq, "--limit", "2")
		path := filepath.Join("state", "acemq-tui", "runs", undo.Run+".jsonl")
		s.write(path, "garbage\n")

		s.run(1, "undo", first.Run, "--yes").Says("may have been undone already", path, "move it out of its folder")
		s.run(0, "history").Says(first.Run, second.Run, path)
		s.change(0, "undo", second.Run)
		s.change(0, "replay", dlq, "--all")
		s.AwaitDepth(billing, 6)
	})
}
