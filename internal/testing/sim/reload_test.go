package sim_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAWatcherFollowsItsRulesAsAConfigMapChanges(t *testing.T) {
	withQueues(t, 1, func(t *testing.T, e outage) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		m, mount := e.Machine(), t.TempDir()
		path := filepath.Join(mount, "rules.toml")
		discarding := func(why string) string {
			return "version = 1\n[[rules]]\nname = 'junk'\nqueues = ['*.dlq']\naction = 'discard'\nwhere = 'error == \"" + why + "\"'\n"
		}
		// The file is a link through "..data", which the kubelet replaces with a link to a new folder.
		swap := func(content string) {
			must(os.Symlink(filepath.Dir(m.Write("rules.toml", content)), filepath.Join(mount, "..data_tmp")))
			must(os.Rename(filepath.Join(mount, "..data_tmp"), filepath.Join(mount, "..data")))
			time.Sleep(3 * time.Second)
		}
		leaves := func(why string, want int) {
			t.Helper()
			e.drain(0, 1)
			time.Sleep(time.Minute)
			e.fill(0, 1, why)
			time.Sleep(time.Minute)
			if got := e.Depth(nth(0)); got != want {
				t.Errorf("%d messages with %q are left, want %d", got, why, want)
			}
		}
		swap(discarding("old"))
		must(os.Symlink("..data/rules.toml", path))
		c := m.Command("watch", path, "--yes").Start()
		time.Sleep(time.Second / 2) // The steps below then fall between its readings of the file.
		leaves("new", 2)
		swap(discarding("new"))
		leaves("new", 0)
		swap(discarding("bad") + "backof = 1\n")
		leaves("new", 0)
		must(os.Remove(path))
		leaves("new", 0)

		// A file that is caught half written has a rule that would discard everything.
		leaves("precious", 2)
		half, _, _ := strings.Cut(discarding("last"), "where")
		must(os.WriteFile(path, []byte(half), 0o600))
		time.Sleep(999 * time.Millisecond)
		must(os.WriteFile(path, []byte(discarding("last")), 0o600))
		time.Sleep(time.Minute)
		if e.Depth(nth(0)) != 2 {
			t.Error("half a file was put in force")
		}
		leaves("last", 0)

		c.Interrupt()
		log := c.Wait().Exits(0).Says(`line 7`, "no such file").Stderr
		if good, bad := strings.Count(log, "rules reloaded"), strings.Count(log, "the old ones stay in force"); good != 2 || bad != 2 {
			t.Errorf("%d reloads and %d refusals: %s", good, bad, log)
		}
	})
}
