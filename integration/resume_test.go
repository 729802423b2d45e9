package integration

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// newestRun is the id at the top of the history.
func (o *operator) newestRun() string {
	o.tb.Helper()
	return decode[[]runResult](o.run(0, "history", "-o", "json"))[0].Run
}

// tearOff removes a journal's last lines, which leaves it as a kill before them would have.
func (o *operator) tearOff(run string, count int) {
	o.tb.Helper()
	path := filepath.Join("state", "acemq-tui", "runs", run+".jsonl")
	whole, err := os.ReadFile(filepath.Join(o.home, path))
	if err != nil {
		o.tb.Fatal(err)
	}
	lines := bytes.SplitAfter(bytes.TrimSpace(whole), []byte("\n"))
	o.write(path, string(bytes.Join(lines[:len(lines)-count], nil)))
}

// The second rotation stamps every message anew, so the first can no longer know its own copies.
func TestAKilledRotationIsResumedAfterAnother(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		s.stock(200, noTwins, nil)
		s.run(0, "groups", dlq, "--rotate")
		killed := s.newestRun()
		s.tearOff(killed, 1)
		s.run(0, "groups", dlq, "--rotate")
		s.change(0, "resume", killed)
		s.holds(dlq, ids(200))
	})
}
