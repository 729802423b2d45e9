package hold

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/message"
)

func TestASafetyCopyIsLeftOverOnlyOnceItsLeaseHasGone(t *testing.T) {
	dir := memory{disk.OS{}, filepath.Join(t.TempDir(), "queue")}
	kept, moved := &message.Message{Body: []byte("kept")}, &message.Message{Body: []byte("moved")}
	c := safetyCopy{dir: dir}
	if err := errors.Join(c.add(kept), c.add(moved), c.sync(), c.noteMoved([]message.ID{moved.ID()}), remember(dir, countsFile, KnownCounts{}, true)); err != nil {
		t.Fatal(err)
	}
	if left, err := claimLeftovers(dir); err != nil || left.exist() {
		t.Fatalf("a copy in use was claimed: %v", err)
	}
	err := filepath.Walk(dir.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("others can read %s", path)
		}
		return err
	})
	_, tornErr := io.WriteString(c.messages, `{"body":"torn by a ki`)
	c.leave()

	left, claimErr := claimLeftovers(dir)
	if err := errors.Join(err, tornErr, claimErr); err != nil {
		t.Fatal(err)
	}
	if got := Missing(left.copies, nil); !maps.Equal(got, map[message.ID]int{kept.ID(): 1}) {
		t.Errorf("missing: %v", got)
	}
	left.discard()
	if files, _ := os.ReadDir(dir.dir); len(files) != 1 {
		t.Errorf("left behind: %v", files)
	}
}
