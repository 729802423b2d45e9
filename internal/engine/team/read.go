package team

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

const (
	// cachePatience is how long another process of this machine may be reading the record, as for the first time.
	cachePatience = time.Minute
	// A reading puts what it has gathered into the journals whenever that has grown to mostGathered bytes.
	mostGathered = 64 << 20
	// mostProbed is how many of the newest runs without an end are asked after.
	mostProbed = 16
)

// errOtherStream ends a reading that does not find the last message of the one before.
var errOtherStream = errors.New("the stream is not the one that was read before")

// reading is one pass over what is new in the record.
type reading struct {
	*Record
	here journal.Broker
	// news has the lines that are yet to be put into each journal, and gathered their size.
	news     map[string]*news
	gathered int
	// verifications has the latest of each run.
	verifications map[string][]byte
	// first is the offset of the first message that it has taken in.
	first int64
	// isHeldUp means that a journal could not be written, so the next reading must start where this one did.
	isHeldUp bool
	// needsAll means that a journal lacks lines that were read before, as when it has been restored from a backup.
	needsAll bool
}

type news struct {
	from  journal.Mark
	lines [][]byte
}

// read copies what is new in the record into this machine's history. The caller has r.reading.
func (r *Record) read(ctx context.Context) error {
	lock, err := r.cacheFile().Lock(cachePatience)
	if err != nil {
		return err
	}
	defer lock.Close()
	return r.readLocked(ctx)
}

// readLocked is read for a caller who also has the cache's lock.
func (r *Record) readLocked(ctx context.Context) error {
	here, err := r.Vhost.Identity(ctx)
	if err != nil {
		return err
	}
	r.loadCache()

	before := r.cache
	rd, err := r.readOn(ctx, here)
	if errors.Is(err, errOtherStream) || rd.needsAll || err == nil && !rd.isHeldUp && r.hasLostAJournal() {
		r.cache, before.SkippedCount = newCache(), 0
		if rd, err = r.readOn(ctx, here); r.cache.ID == before.ID && rd.first > before.Next {
			r.Notify(remedy.Plain("retention has removed entries of the team's record that this machine had not read, so its history has a gap"))
		}
	}
	r.tellOfSkipped(r.cache.SkippedCount - before.SkippedCount)
	if r.cache.file == nil && !rd.isHeldUp {
		err = cmp.Or(err, r.saveCache())
	}
	r.mu.Lock()
	r.id = cmp.Or(r.cache.ID, r.id)
	r.mu.Unlock()
	if err == nil {
		r.findRunning(ctx)
	}
	return err
}

// hasLostAJournal reports whether one that was read from the record has been deleted before its time. A guard that goes by the
// history would take its run for one that was never made.
func (r *Record) hasLostAJournal() bool {
	runs, err := r.Journals.IDs(journal.Everything())
	if err != nil {
		return false
	}
	isHere := make(map[string]bool, len(runs))
	for _, run := range runs {
		isHere[run] = true
	}
	for id, run := range r.cache.Runs {
		if !isHere[id] && !run.ByRule && !r.Journals.MayHavePruned(time.Unix(run.At, 0)) && !r.Journals.Has(id) {
			return true
		}
	}
	return false
}

// readOn makes one reading. What it has read counts, even if the rest could not be.
func (r *Record) readOn(ctx context.Context, here journal.Broker) (*reading, error) {
	rd := &reading{Record: r, here: here, first: -1, news: map[string]*news{}, verifications: map[string][]byte{}}
	err := rd.follow(ctx)
	return rd, cmp.Or(rd.merge(), err)
}

// follow reads on from the cache's last message, which it expects to meet again.
func (rd *reading) follow(ctx context.Context) error {
	c := &rd.cache
	isKnown := c.Next == 0
	err := rd.readStream(ctx, broker.StreamRead{
		Stream: Stream, Offset: max(c.Next-1, 0),
		Unreadable: func(offset int64) { c.skip(offset, errors.New("the broker cannot deliver it over AMQP 0-9-1")) },
		Visit: func(m *message.Message) error {
			if isKnown {
				return rd.take(m)
			}
			if isKnown = c.isLast(m); !isKnown {
				return errOtherStream
			}
			return nil
		},
	})
	if err == nil && !isKnown {
		return errOtherStream
	}
	return err
}

// readStream gives up on a broker that sends nothing, however long the reading as a whole takes. Visit ends it with io.EOF.
func (r *Record) readStream(ctx context.Context, read broker.StreamRead) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(patience, func() { cancel(context.DeadlineExceeded) })
	defer stall.Stop()
	visit := read.Visit
	read.Visit = func(m *message.Message) error {
		stall.Stop()
		defer stall.Reset(patience)
		return visit(m)
	}
	err := r.Broker.Read(ctx, read)
	if err == nil || errors.Is(err, io.EOF) {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (rd *reading) take(m *message.Message) error {
	if rd.first < 0 {
		rd.first = m.Offset
	}
	c := &rd.cache
	e := c.take(rd.codec, m)
	if e == nil {
		return nil
	}
	var flaw error
	switch e.Kind {
	case kindLines:
		flaw = rd.gather(e)
	case kindKept:
		if run := c.Runs[e.Run]; run != nil {
			run.Lacks = false
			c.addKept(run, e)
		}
	case kindVerification:
		if c.Runs[e.Run] != nil {
			rd.verifications[e.Run] = e.payload
		}
	case kindMemo:
		flaw = c.addMemo(e)
	}
	if flaw != nil {
		c.skip(m.Offset, flaw)
	}
	if e.ID == rd.awaited {
		rd.awaited = ""
	}
	if rd.gathered > mostGathered {
		return rd.merge()
	}
	return nil
}

func (rd *reading) gather(e *entry) error {
	from, lines, err := rd.cache.addLines(e, rd.here.Vhost)
	if len(lines) == 0 {
		return err
	}
	if rd.news[e.Run] == nil {
		rd.news[e.Run] = &news{from: from}
	}
	rd.news[e.Run].lines = append(rd.news[e.Run].lines, lines...)
	rd.gathered += len(e.payload)
	return nil
}

// merge puts what has been gathered on disk. It writes many journals at a time, so that they share the disk's syncs.
func (rd *reading) merge() error {
	runs := slices.Collect(maps.Keys(rd.news))
	merged, errs := make([]journal.Merged, len(runs)), make([]error, len(runs))
	var writes errgroup.Group
	writes.SetLimit(32)
	for i, run := range runs {
		writes.Go(func() error {
			merged[i], errs[i] = rd.Journals.Merge(run, rd.news[run].from, rd.news[run].lines, rd.here)
			return nil
		})
	}
	_ = writes.Wait() // Each has its own error.
	var failure error
	for i, run := range runs {
		rd.forgetPushed(run)
		rd.cache.Runs[run].Size = merged[i].Size
		switch err := errs[i]; {
		case errors.Is(err, journal.ErrRunning):
			rd.isHeldUp = true
		case errors.Is(err, journal.ErrDiverged):
			rd.needsAll = rd.needsAll || rd.news[run].from.Lines > 0
		case err != nil:
			rd.isHeldUp, failure = true, err
		case merged[i].Split != "":
			rd.Notify(remedy.Say("another machine has gone on with run %s, without the last of what it had done here. That is now a run of its own: %s",
				run, remedy.Command("history", merged[i].Split)))
		}
	}
	for run, verification := range rd.verifications {
		rd.keepVerification(run, verification)
	}
	clear(rd.news)
	clear(rd.verifications)
	rd.gathered = 0
	return failure
}

// keepVerification replaces this machine's, if that is older. Without it, the next verification only knows less.
func (rd *reading) keepVerification(run string, verification []byte) {
	madeAt := func(verification []byte) time.Time {
		var v struct{ Result struct{ At time.Time } }
		_ = json.Unmarshal(verification, &v) // One that cannot be read is older than any.
		return v.Result.At
	}
	d, path := rd.Journals.Disk(), rd.Journals.VerificationPath(run)
	own, _ := disk.ReadFile(d, path)
	if rd.Journals.Has(run) && madeAt(verification).After(madeAt(own)) {
		_ = disk.Replace(d, path, verification, disk.Unsynced)
	}
}

func (r *Record) tellOfSkipped(count int) {
	const mostTold = 3
	latest := r.cache.Skipped[max(len(r.cache.Skipped)-min(count, mostTold), 0):]
	for _, s := range latest {
		r.Notify(remedy.Plain(fmt.Sprintf("the entry at offset %d of %s is skipped: %s", s.Offset, Stream, s.Why)))
	}
	if count > len(latest) {
		r.Notify(remedy.Say("%s of it are skipped in all: %s lists the latest", text.Count(count, "message"), remedy.Command("team", "status")))
	}
}

// findRunning tells the history which of the runs without an end have their lock held.
func (r *Record) findRunning(ctx context.Context) {
	lastHeard := map[string]int64{}
	for id, run := range r.cache.Runs {
		if whole := journal.WholeOf(id); !run.Ended {
			lastHeard[whole] = max(lastHeard[whole], run.At)
		}
	}
	open := slices.SortedFunc(maps.Keys(lastHeard), func(a, b string) int { return cmp.Compare(lastHeard[b], lastHeard[a]) })
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	running := slices.DeleteFunc(open[:min(len(open), mostProbed)], func(run string) bool {
		return r.Journals.RunningHere(run) || !r.Broker.IsLocked(ctx, runLock(run))
	})
	for _, run := range slices.Concat(r.running, running) {
		r.Journals.SetRunningElsewhere(run, slices.Contains(running, run))
	}
	r.running = running
}
