package simdisk_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

func TestAKillKeepsWritesAndReleasesLocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := simdisk.New()
		victim, other := m.Start(), m.Start()
		must(disk.Lock(victim, "/s/lock", 0))
		file := must(victim.OpenFile("/s/a", os.O_WRONLY|os.O_CREATE))
		must(file.Write([]byte("unsynced")))
		time.AfterFunc(time.Minute, victim.Kill)

		start := time.Now()
		must(disk.Lock(other, "/s/lock", time.Hour))
		if waited := time.Since(start).Round(time.Second); waited != time.Minute {
			t.Errorf("waited %v for the lock", waited)
		}
		if err := errOf(file.Write([]byte("!"))); !errors.Is(err, simdisk.ErrKilled) || victim.Remove("/s/a") == nil {
			t.Errorf("a dead process went on: %v", err)
		}
		expectContent(t, other, "/s/a", "unsynced")
	})
}

func TestAPowerCutKeepsOnlyWhatWasSyncedForCertain(t *testing.T) {
	contents, unnamed := map[string]bool{}, map[bool]bool{}
	for seed := range uint64(100) {
		m := simdisk.New()
		p := m.Start()
		ok(t, p.MkdirAll("/s"))
		file := must(p.OpenFile("/s/a", os.O_WRONLY|os.O_CREATE))
		must(t, p.SyncDir("/s"))
		ok(t, errOf(file.Write([]byte("ab"))), file.Sync(), errOf(file.Write([]byte("cd"))), errOf(file.Write([]byte("e"))))
		ok(t, must(p.OpenFile("/s/b", os.O_WRONLY|os.O_CREATE)).Sync())
		m.PowerCut(rand.New(rand.NewPCG(seed, 0)))

		after := m.Start()
		got := string(must(disk.ReadFile(after, "/s/a")))
		if !slices.Contains([]string{"ab", "abc", "abcd", "abcde"}, got) || !p.Killed() {
			t.Fatalf("seed %d left %q", seed, got)
		}
		contents[got] = true
		unnamed[errors.Is(errOf(after.Stat("/s/b")), fs.ErrNotExist)] = true
	}
	if len(contents) != 4 || len(unnamed) != 2 {
		t.Errorf("not every outcome came up: %v, %v", contents, unnamed)
	}
}

func TestReplaceLeavesTheOldOrTheNewWhereverThePowerIsCut(t *testing.T) {
	for seed := range uint64(200) {
		m, steps := simdisk.New(), seed%8
		p, chance := m.Start(), rand.New(rand.NewPCG(seed, 0))
		ok(t, disk.Replace(p, "/s/a", []byte("old"), disk.Synced))
		p.Before(func(simdisk.Op) error {
			if steps == 0 {
				m.PowerCut(chance)
			}
			steps--
			return nil
		})
		_ = disk.Replace(p, "/s/a", []byte("new"), disk.Synced)
		finished := !p.Killed()
		m.PowerCut(chance)
		if got := string(must(disk.ReadFile(m.Start(), "/s/a"))); got != "new" && (got != "old" || finished) {
			t.Fatalf("seed %d left %q", seed, got)
		}
	}
}

func TestAFullDiskTearsAWriteButAllowsARewrite(t *testing.T) {
	m := simdisk.New()
	p := m.Start()
	file := must(p.OpenFile("/a", os.O_WRONLY|os.O_CREATE))
	m.SetFree(3)
	if n, err := file.Write([]byte("abcde")); n != 3 || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("wrote %d: %v", n, err)
	}
	must(file.WriteAt([]byte("AB"), 0))
	expectContent(t, p, "/a", "ABc")
}

func TestAHookFailsOneOperation(t *testing.T) {
	p := simdisk.New().Start()
	ok(t, disk.Replace(p, "/s/a", []byte("old"), disk.Synced))
	p.Before(func(op simdisk.Op) error {
		if op.Kind == simdisk.Sync {
			return syscall.EIO
		}
		return nil
	})
	if err := disk.Replace(p, "/s/a", []byte("new"), disk.Synced); !errors.Is(err, syscall.EIO) || len(names(p, "/s")) != 1 {
		t.Errorf("got %v, and the files %v", err, names(p, "/s"))
	}
	expectContent(t, p, "/s/a", "old")
}
