package journal

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
	"github.com/acemq/acemq-tui/message"
)

var keeping = Keeping{Journals: 24 * time.Hour, Originals: time.Hour, MaxBytes: 1 << 20}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// start begins a run that intends to send three messages to "billing".
func start(t *testing.T, s *Store, h Header) (w *Writer, run string) {
	t.Helper()
	w, err := s.Create(h, json.RawMessage(`{"action":"replay"}`))
	must(t, err)
	t.Cleanup(w.Unlock)
	must(t, w.Begin(3))
	_, err = w.Intend([]Entry{entry(0), entry(1), entry(2)})
	must(t, err)
	return w, w.state.Run
}

func entry(n byte) Entry {
	return Entry{Ref: Ref{ID: message.ID{n}, MessageID: string('a' + n)}, To: "billing"}
}

func names(refs []Ref) (all string) {
	for _, ref := range refs {
		all += ref.MessageID
	}
	return all
}

func TestAJournalCutAtAnyByteOfItsLastLineGoesOn(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), keeping)
	w, run := start(t, s, Header{})
	must(t, w.Report(Outcome{Confirmed: []int{0, 1}}), w.Settled([]int{0, 1}))
	w.Unlock()
	whole, err := os.ReadFile(s.Path(run))
	must(t, err)

	last := len(whole) - len(`{"settled":[0,1]}`+"\n")
	for end := last; end < len(whole)-1; end++ {
		for _, rest := range []string{"", "\x00\x00\x00", "\n"} {
			must(t, os.WriteFile(s.Path(run), append(whole[:end:end], rest...), 0o600))
			w, err := s.Reopen(run)
			must(t, err)
			if w.state.Moved != 0 || names(w.state.InDoubt()) != "abc" {
				t.Fatalf("cut at %d: moved %d, in doubt %v", end, w.state.Moved, w.state.InDoubt())
			}
			must(t, w.Settled([]int{0}), w.Close(End{}))
			state, err := s.Load(run)
			if must(t, err); state.Moved != 1 || state.End == nil {
				t.Fatalf("cut at %d, then written to: %+v", end, state)
			}
		}
	}
}

func TestAJournalThatCannotBeTrustedIsNamed(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{`{"attempt"`, `{attempt`, "damaged at line 3"},
		{`"version":2`, `"version":3`, "needs a newer acemq-tui"},
		{format, "other", "is not a journal"},
	} {
		s := NewStore(disk.OS{}, t.TempDir(), keeping)
		w, run := start(t, s, Header{})
		w.Unlock()
		text, err := os.ReadFile(s.Path(run))
		must(t, err, os.WriteFile(s.Path(run), []byte(strings.Replace(string(text), c.old, c.replacement, 1)), 0o600))
		if _, err := s.Reopen(run); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if runs, damaged := s.Runs(Everything()); len(runs) != 0 || damaged == nil || !strings.Contains(damaged.Error(), c.want) {
			t.Errorf("%s: listed %v and %v", c.want, runs, damaged)
		}
	}
}

func TestARunKilledBeforeItsFirstWriteIsNoRun(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), keeping)
	must(t, s.Writable(), os.WriteFile(s.Path("00000000"), nil, 0o600))
	if runs, damaged := s.Runs(Everything()); len(runs) > 0 || damaged != nil {
		t.Errorf("listed %v and %v", runs, damaged)
	}
}

func TestOnlyItsOwnerCanReadTheStore(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	dir := filepath.Join(t.TempDir(), "state")
	s := NewStore(disk.OS{}, dir, keeping)
	w, _ := start(t, s, Header{})
	must(t, w.Report(confirming(10, Evictable, Lasting)))
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode() != 0o600 && info.Mode() != fs.ModeDir|0o700 {
			t.Errorf("%s is %s", path, info.Mode())
		}
		return err
	}))
}

func TestAfterOneFailedWriteNothingMoreIsIntended(t *testing.T) {
	process := simdisk.New().Start()
	w, _ := start(t, NewStore(process, "/state", keeping), Header{})
	process.Before(func(simdisk.Op) error { return syscall.EIO })
	if err := w.Report(Outcome{Confirmed: []int{0}}); !errors.Is(err, errWrite) {
		t.Errorf("the failed write gave %v", err)
	}
	process.Before(nil)
	if _, err := w.Intend([]Entry{entry(3)}); !errors.Is(err, errWrite) || len(w.state.Unsettled()) != 3 {
		t.Errorf("the next gave %v, and %d are open", err, len(w.state.Unsettled()))
	}
}

func TestPruneKeepsWhatIsRecentOrStillNeeded(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), keeping)
	aged := func(h Header, finished bool, age time.Duration) string {
		w, run := start(t, s, h)
		must(t, w.Close(End{Finished: finished}), os.Chtimes(s.Path(run), time.Time{}, time.Now().Add(-age)))
		return run
	}
	aged(Header{}, true, 25*time.Hour)
	halfUndone := aged(Header{}, true, 25*time.Hour)
	want := []string{
		halfUndone, aged(Header{Undoes: halfUndone}, false, 0), aged(Header{}, true, 23*time.Hour), aged(Header{}, false, 1000*time.Hour),
	}
	s.Prune()
	if kept := ids(t)(s.Runs(Everything())); !slices.Equal(slices.Sorted(slices.Values(kept)), slices.Sorted(slices.Values(want))) {
		t.Errorf("kept %v, want %v", kept, want)
	}
}

func TestARunHasOneWriter(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), keeping)
	w, run := start(t, s, Header{})
	if _, err := s.Reopen(run); !errors.Is(err, ErrRunning) || !s.Running(run) {
		t.Errorf("a second writer got %v", err)
	}
	if w.Unlock(); s.Running(run) {
		t.Error("it is still running")
	}
}

func TestAQueueIsLockedUnderEachOfItsNames(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), keeping)
	first := Broker{URLs: []string{"amqp://a/", "amqp://b/", "amqp://b/"}, Cluster: "rabbit@a", Vhost: "/"}
	lock, err := s.LockQueue(first, "q")
	must(t, err)
	for _, c := range []struct {
		url, cluster, vhost, queue string
		want                       error
	}{
		{"amqp://b/", "rabbit@b", "/", "q", ErrRunning},
		{"amqp://alias/", "rabbit@a", "/", "q", ErrRunning},
		{"amqp://alias/", "rabbit@c", "/", "q", nil},
		{"amqp://a/", "rabbit@a", "/", "other", nil},
		{"amqp://a/", "rabbit@a", "other", "q", nil},
	} {
		second, err := s.LockQueue(Broker{URLs: []string{c.url}, Cluster: c.cluster, Vhost: c.vhost}, c.queue)
		if !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		} else if err == nil {
			must(t, second.Close())
		}
	}
	must(t, lock.Close())
	lock, err = s.LockQueue(first, "q")
	must(t, err)
	must(t, lock.Close())
}

func TestAForgottenAcknowledgementIsCountedBack(t *testing.T) {
	w, _ := start(t, NewStore(disk.OS{}, t.TempDir(), keeping), Header{Exact: true})
	aside := entry(3)
	aside.Aside = true
	_, err := w.Intend([]Entry{aside})
	all := []int{0, 1, 2, 3}
	must(t, err, w.Report(Outcome{Confirmed: all}), w.Settled(all), w.Report(Outcome{Returned: []Ref{entry(2).Ref, aside.Ref}}))
	if s := w.state; s.Moved != 2 || s.Targets["billing"] != 2 || s.Aside != 0 || s.Done[entry(2).ID] != 0 || len(s.RecentlySettled()) != 2 {
		t.Errorf("state: %+v", s)
	}
}

// Were the mark to stay, a resume killed after its acknowledgement would let the next remove a twin.
func TestConfirmingAgainTakesBackUnacked(t *testing.T) {
	w, _ := start(t, NewStore(disk.OS{}, t.TempDir(), keeping), Header{})
	must(t, w.Report(Outcome{Confirmed: []int{0, 1}, Unacked: true}), w.Report(Outcome{Confirmed: []int{0}}))
	if open := w.state.Unsettled(); open[0].Unacked || !open[1].Unacked {
		t.Errorf("open: %+v", open)
	}
}

// After a commit that counted in part, a resume can only guess which of its lookalikes are gone.
func TestWhatAResumeDoubtedIsStillDoubtedWhenReadBack(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), keeping)
	w, run := start(t, s, Header{})
	must(t, w.Report(Outcome{Confirmed: []int{0, 1, 2}}))
	must(t, w.Report(Outcome{Dropped: []int{2}, Doubts: []Ref{entry(1).Ref, entry(2).Ref}}), w.Settled([]int{0, 1}))
	_, err := w.Intend([]Entry{entry(1), entry(2)})
	must(t, err, w.Report(Outcome{Confirmed: []int{3, 4}}), w.Settled([]int{3, 4}))

	moves, err := s.Moves(run)
	must(t, err)
	defer moves.Close()
	var all, doubted []Ref
	for move, err := moves.Next(); !errors.Is(err, io.EOF); move, err = moves.Next() {
		must(t, err)
		if all = append(all, move.Ref); move.Doubt {
			doubted = append(doubted, move.Ref)
		}
	}
	if names(all) != "abcbc" || names(doubted) != "bc" {
		t.Errorf("read back %s, with %s in doubt", names(all), names(doubted))
	}
}

// testdata/v1 was written by the first release, and then given a neutral operator and broker. It
// must never be changed: every later release has to open it.
func TestVersion1(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "v1"))))
	s := NewStore(disk.OS{}, dir, keeping)
	runs, err := s.Runs(Everything())
	if must(t, err); len(runs) != 3 {
		t.Fatalf("listed %v", runs)
	}
	if killed, done, stuck := runs[0].End, runs[1].End, runs[2].End; killed.Finished || killed.Moved != 4 || killed.InDoubt != 1 ||
		!done.Finished || done.Moved != 2 || stuck.Stayed != 2 {
		t.Errorf("listed %+v", runs)
	}
	moves, err := s.Moves(runs[0].Run)
	must(t, err)
	defer moves.Close()
	var got []string
	for move, err := moves.Next(); !errors.Is(err, io.EOF); move, err = moves.Next() {
		m, parseErr := move.Message()
		if must(t, err, parseErr); m.ID() != move.ID || move.Doubt != (move.MessageID == "m6") {
			t.Errorf("%s has the id %s, and doubt is %v", move.ID, m.ID(), move.Doubt)
		}
		got = append(got, m.Properties.MessageID)
	}
	if want := []string{"m2", "m3", "m4", "m5", "m6"}; !slices.Equal(got, want) {
		t.Errorf("the originals are %v, want %v", got, want)
	}
}
