package journal

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/message"
)

// confirming is the outcome of the first entries, one for each shelf, with bodies that do not compress.
func confirming(bodySize int, on ...Shelf) (o Outcome) {
	for n, shelf := range on {
		m := &message.Message{Properties: message.Properties{MessageID: entry(byte(n)).MessageID}, Body: make([]byte, bodySize)}
		_, _ = rand.Read(m.Body)
		o.Confirmed = append(o.Confirmed, n)
		o.Originals = append(o.Originals, Original{Entry: n, Message: m, Shelf: shelf})
	}
	return o
}

// moved makes a run that has moved a message for each shelf, and was last written to so long ago.
func moved(t *testing.T, s *Store, h Header, end End, age time.Duration, o Outcome) string {
	t.Helper()
	w, run := start(t, s, h)
	must(t, w.Report(o), w.Settled(o.Confirmed), w.Close(end))
	_ = os.Chtimes(s.originalsPath(run, Evictable), time.Time{}, time.Now().Add(-age)) // It may have none.
	return run
}

// originalsOf returns the message_ids of the originals that a run still has.
func originalsOf(t *testing.T, s *Store, run string) (all string) {
	t.Helper()
	moves, err := s.Moves(run)
	must(t, err)
	defer moves.Close()
	for move, err := moves.Next(); !errors.Is(err, io.EOF); move, err = moves.Next() {
		m, readErr := move.Message()
		if must(t, err, readErr); m != nil {
			all += m.Properties.MessageID
		}
	}
	state, err := s.Load(run)
	if must(t, err); state.Originals() != len(all) {
		t.Errorf("run %s counts %d originals, and has %q", run, state.Originals(), all)
	}
	return all
}

var finished = End{Finished: true}

func TestOriginalsComeBackInOrderFromBothShelves(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), Keeping{Originals: time.Hour, MaxBytes: 1 << 30})
	run := moved(t, s, Header{}, finished, 0, confirming(frameText, Evictable, Lasting, Evictable))
	if got := originalsOf(t, s, run); got != "abc" {
		t.Errorf("got %q", got)
	}
}

func TestWithNoTimeForOriginalsOnlyTheLastingAreKept(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), Keeping{MaxBytes: 1 << 30})
	if got := originalsOf(t, s, moved(t, s, Header{}, finished, 0, confirming(10, Evictable, Lasting, Evictable))); got != "b" {
		t.Errorf("got %q", got)
	}
}

func TestTheCapEvictsTheOldestFinishedRunsAndNothingLasting(t *testing.T) {
	const size = 160 << 10
	s := NewStore(disk.OS{}, t.TempDir(), keeping)
	unfinished := moved(t, s, Header{}, End{}, 50*time.Minute, confirming(size, Evictable))
	read := moved(t, s, Header{}, finished, 40*time.Minute, confirming(size, Evictable))
	moved(t, s, Header{Reads: read}, End{}, 0, Outcome{})
	oldest := moved(t, s, Header{}, finished, 30*time.Minute, confirming(size, Evictable, Lasting, Lasting))
	newer := moved(t, s, Header{}, finished, 20*time.Minute, confirming(size, Evictable))
	newest := moved(t, s, Header{}, finished, 0, confirming(size*3/2, Evictable))
	for run, want := range map[string]string{unfinished: "a", read: "a", oldest: "bc", newer: "a", newest: "a"} {
		if got := originalsOf(t, s, run); got != want {
			t.Errorf("run %s has %q, want %q", run, got, want)
		}
	}
}

func TestARunThatOutgrowsTheCapGoesOnAndSaysSo(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), Keeping{Originals: time.Hour, MaxBytes: frameText * 3 / 2})
	run := moved(t, s, Header{}, finished, 0, confirming(frameText, Evictable, Evictable, Lasting))
	state, err := s.Load(run)
	if must(t, err); originalsOf(t, s, run) != "ac" || !state.OverCap || state.Moved != 3 {
		t.Errorf("state: %+v", state)
	}
}

func TestOriginalsAreKeptAsLongAsTheirOwnProfileSays(t *testing.T) {
	dir := t.TempDir()
	prod := NewStore(disk.OS{}, dir, Keeping{Journals: time.Hour, Originals: time.Hour, MaxBytes: 1 << 20, Profile: "prod"})
	header := Header{Broker: Broker{Profile: "prod"}}
	old := moved(t, prod, header, finished, 61*time.Minute, confirming(10, Evictable, Lasting))
	recent := moved(t, prod, header, finished, 59*time.Minute, confirming(10, Evictable, Lasting))
	NewStore(disk.OS{}, dir, Keeping{Journals: time.Hour, Profile: "test"}).Prune()
	if got := originalsOf(t, prod, old) + " " + originalsOf(t, prod, recent); got != "b ab" {
		t.Errorf("got %q", got)
	}
}

func TestHalfAFrameFromAKillIsCutOff(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), keeping)
	run := moved(t, s, Header{}, End{}, 0, confirming(10, Lasting))
	path := s.originalsPath(run, Lasting)
	whole, err := os.ReadFile(path)
	must(t, err, os.WriteFile(path, append(whole, whole[:len(whole)/2]...), 0o600))
	w, err := s.Reopen(run)
	must(t, err)
	second := confirming(10, Lasting, Lasting)
	second.Confirmed, second.Originals = second.Confirmed[1:], second.Originals[1:]
	must(t, w.Report(second), w.Settled(second.Confirmed), w.Close(finished))
	if got := originalsOf(t, s, run); got != "ab" {
		t.Errorf("got %q", got)
	}
	plain, err := archive.Open(disk.OS{}, path)
	must(t, err)
	defer plain.Close()
	_, firstErr := plain.Next()
	_, secondErr := plain.Next()
	must(t, firstErr, secondErr)
}

func TestOriginalsThatCannotBeWrittenAreNotAcknowledged(t *testing.T) {
	dir := t.TempDir()
	w, _ := start(t, NewStore(disk.OS{}, dir, keeping), Header{})
	must(t, os.WriteFile(filepath.Join(dir, evictableFolder), nil, 0o600))
	if err := w.Report(confirming(10, Evictable)); !errors.Is(err, errWrite) {
		t.Errorf("got %v", err)
	}
	if open := w.state.Unsettled()[0]; !open.Confirmed || !open.Unacked {
		t.Errorf("a resume would not know that it was sent: %+v", open)
	}
}

func TestAFrameOfTheSameSizeDoesNotPassForAnother(t *testing.T) {
	s := NewStore(disk.OS{}, t.TempDir(), keeping)
	frameOf := func(body string) (string, []byte) {
		o := confirming(0, Lasting)
		o.Originals[0].Message.Body = []byte(body)
		run := moved(t, s, Header{}, finished, 0, o)
		data, err := os.ReadFile(s.originalsPath(run, Lasting))
		must(t, err, os.Truncate(s.originalsPath(run, Lasting), 0))
		return run, data
	}
	run, own := frameOf("1")
	_, other := frameOf("2")
	missing, err := s.MissingFrames(run)
	if must(t, err); len(missing) != 1 || len(own) != len(other) {
		t.Fatalf("%d frames are missing, of %d and %d bytes", len(missing), len(own), len(other))
	}
	if err := s.PutFrame(run, missing[0], other); !errors.Is(err, ErrNotTheFrame) {
		t.Errorf("another message's frame gives %v", err)
	}
	must(t, s.PutFrame(run, missing[0], own))
}
