package simdisk_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

// onBoth runs a test on the real disk and on the simulated one. at gives the path of a name in an empty folder.
func onBoth(t *testing.T, test func(t *testing.T, d disk.Disk, at func(name string) string)) {
	for name, d := range map[string]disk.Disk{"real": disk.OS{}, "simulated": simdisk.New().Start()} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			ok(t, d.MkdirAll(dir))
			test(t, d, func(name string) string { return filepath.Join(dir, name) })
		})
	}
}

func ok(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func expectContent(t *testing.T, d disk.Disk, path, want string) {
	t.Helper()
	if got, err := disk.ReadFile(d, path); err != nil || string(got) != want {
		t.Errorf("%s has %q (%v), want %q", filepath.Base(path), got, err, want)
	}
}

func names(d disk.Disk, dir string) (found []string) {
	for _, entry := range must(d.ReadDir(dir)) {
		found = append(found, entry.Name())
	}
	return found
}

func TestWhatIsMissingOrTakenIsNamedAsSuch(t *testing.T) {
	onBoth(t, func(t *testing.T, d disk.Disk, at func(string) string) {
		for i, err := range []error{
			errOf(disk.Open(d, at("a"))), errOf(d.Stat(at("a"))), errOf(d.Lstat(at("a"))), errOf(d.ReadDir(at("a"))), d.Remove(at("a")),
			d.Rename(at("a"), at("b")), disk.WriteFile(d, at("a/b"), nil), errOf(d.TryLock(at("a/b"))),
		} {
			if !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("operation %d: %v", i, err)
			}
		}
		ok(t, disk.WriteFile(d, at("a"), nil))
		if _, err := d.OpenFile(at("a"), os.O_WRONLY|os.O_CREATE|os.O_EXCL); !errors.Is(err, fs.ErrExist) {
			t.Errorf("an exclusive creation: %v", err)
		}
		if d.MkdirAll(at("a/b")) == nil {
			t.Error("a folder was made inside a file")
		}
	})
}

func TestWritesLandWhereTheFlagsSay(t *testing.T) {
	onBoth(t, func(t *testing.T, d disk.Disk, at func(string) string) {
		ok(t, disk.WriteFile(d, at("a"), []byte("0123456789")), disk.WriteFile(d, at("a"), []byte("abcd")))
		appending, placing, reading := must(d.OpenFile(at("a"), os.O_RDWR|os.O_APPEND)), must(d.OpenFile(at("a"), os.O_WRONLY)), must(disk.Open(d, at("a")))
		ok(t, disk.Truncate(d, at("a"), 3), errOf(appending.Write([]byte("e"))), errOf(placing.WriteAt([]byte("XY"), 5)), errOf(placing.Write([]byte("A"))))
		expectContent(t, d, at("a"), "Abce\x00XY")
		if n, err := reading.ReadAt(make([]byte, 4), 5); n != 2 || !errors.Is(err, io.EOF) {
			t.Errorf("a read past the end: %d, %v", n, err)
		}
		if errOf(reading.Write([]byte("x"))) == nil || errOf(placing.Read(make([]byte, 1))) == nil || errOf(appending.WriteAt([]byte("x"), 0)) == nil {
			t.Error("a file did what it was not opened for")
		}
		ok(t, appending.Sync(), appending.Close(), placing.Close(), reading.Close())
		if err := appending.Sync(); !errors.Is(err, fs.ErrClosed) {
			t.Errorf("a closed file: %v", err)
		}
	})
}

func TestAnOpenFileOutlivesItsName(t *testing.T) {
	onBoth(t, func(t *testing.T, d disk.Disk, at func(string) string) {
		file := must(d.OpenFile(at("a"), os.O_RDWR|os.O_CREATE))
		defer file.Close()
		if !d.SameFile(must(file.Stat()), must(d.Stat(at("a")))) {
			t.Error("a file is not itself")
		}
		ok(t, disk.Replace(d, at("a"), []byte("new"), disk.Synced), errOf(file.Write([]byte("older"))), file.Sync())
		expectContent(t, d, at("a"), "new")
		if info := must(file.Stat()); info.Size() != 5 || d.SameFile(info, must(d.Stat(at("a")))) {
			t.Error("the open file was replaced too")
		}
	})
}

func TestAFolderListsItsFilesAndFoldersInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, d disk.Disk, at func(string) string) {
		ok(t, disk.WriteFile(d, at("c"), []byte("12")), disk.Replace(d, at("b/deep/x"), nil, disk.Unsynced), disk.WriteFile(d, at("z"), nil), d.Rename(at("z"), at("a")))
		must(disk.NewDraft(d, at("aborted"), disk.Synced)).Abort()
		entries := must(d.ReadDir(at("")))
		if got := names(d, at("")); !slices.Equal(got, []string{"a", "b", "c"}) || !entries[1].IsDir() || must(entries[2].Info()).Size() != 2 {
			t.Errorf("got %v", entries)
		}
	})
}

func TestALockHasOneHolder(t *testing.T) {
	onBoth(t, func(t *testing.T, d disk.Disk, at func(string) string) {
		if d.IsLocked(at("lock")) || len(names(d, at(""))) > 0 {
			t.Error("asking about a lock made one")
		}
		lock := must(d.TryLock(at("lock")))
		if _, err := disk.Lock(d, at("lock"), 0); !errors.Is(err, disk.ErrLocked) || !d.IsLocked(at("lock")) {
			t.Errorf("a held lock: %v", err)
		}
		ok(t, lock.Close())
		second := must(d.TryLock(at("lock")))
		ok(t, lock.Close())
		if !d.IsLocked(at("lock")) {
			t.Error("closing a lock again released its next holder's")
		}
		// The lock is the file's, so it does not cover another file of the same name.
		ok(t, d.Remove(at("lock")), must(d.TryLock(at("lock"))).Close(), second.Close())
	})
}
