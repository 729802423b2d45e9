package spool

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

func TestMessagesComeBack(t *testing.T) {
	for name, dir := range map[string]string{"from disk": t.TempDir(), "when the disk refuses": filepath.Join(t.TempDir(), "missing")} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TMPDIR", dir)
			var s Spool
			defer s.Close()
			body := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, i*i%70_000) }
			refs := make([]Ref, 600)
			for i := range refs {
				refs[i] = s.Add(&message.Message{Body: body(i), Headers: message.Table{"i": message.Int32(i)}})
			}
			if (s.written > 0) == s.stuck {
				t.Fatalf("%d bytes written, stuck %v", s.written, s.stuck)
			}
			for i, ref := range refs {
				if m, err := s.Get(ref); err != nil || !bytes.Equal(m.Body, body(i)) || m.Headers["i"] != message.Int32(i) {
					t.Fatalf("message %d: %v", i, err)
				}
			}
			if left, _ := filepath.Glob(filepath.Join(dir, "*")); len(left) > 0 {
				t.Errorf("a kill would leave %v behind", left)
			}
		})
	}
}
