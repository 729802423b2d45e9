package team

import (
	"bytes"
	"cmp"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/system/statefile"
	"github.com/acemq/acemq-tui/message"
)

// cache is what the record adds up to, as far as this machine has read it. The runs' lines are in their journals. It can
// be deleted at any time, and is then read again. Its file is named for the version, so that a later release reads
// the entries that this one has had to pass over.
type cache struct {
	// ID is that of the oldest entry, and Since its time.
	ID    string    `json:"id"`
	Since time.Time `json:"since"`
	// Next is the offset behind the last message that has been read, and LastSum the checksum of that message. It
	// tells the stream from another of the same name.
	Next    int64  `json:"next"`
	LastSum uint32 `json:"last_sum"`

	Runs     map[string]*sharedRun `json:"runs"`
	Memos    map[string]Memo       `json:"memos"`
	Partials assembly              `json:"partials"`

	Entries        int               `json:"entries"`
	Bytes          int64             `json:"bytes"`
	OriginalsBytes int64             `json:"originals_bytes"`
	Writers        map[string]Writer `json:"writers"`
	// Skipped has the latest of the entries that could not be used, and SkippedCount counts them all.
	Skipped      []Skipped `json:"skipped"`
	SkippedCount int       `json:"skipped_count"`

	// file is the one that this was read from or written to, or nil if it has changed since.
	file fs.FileInfo
}

// sharedRun is what the record has of one journal.
type sharedRun struct {
	journal.Progress
	// First puts the runs in the order in which the record came to have them.
	First int64 `json:"first,omitempty"`
	// Size is that of this machine's journal when it was last seen to end where the record's does.
	Size int64 `json:"size,omitempty"`
	// At is when its last lines were written, in seconds of the writer's clock. From KeptFrom on, that has also written
	// originals to the second stream.
	At       int64 `json:"at"`
	KeptFrom int64 `json:"kept_from,omitempty"`
	// Lacks means that some of its originals were not sent there.
	Lacks bool `json:"lacks,omitempty"`
}

// Writer is somebody who has written to the record, by their own account.
type Writer struct {
	Operator string    `json:"operator"`
	Runs     int       `json:"runs"`
	Last     time.Time `json:"last"`
}

// Skipped is an entry that is damaged, forged or too new.
type Skipped struct {
	Offset int64  `json:"offset"`
	Why    string `json:"why"`
}

const mostSkipped = 20

func newCache() cache {
	return cache{Runs: map[string]*sharedRun{}, Memos: map[string]Memo{}, Partials: assembly{}, Writers: map[string]Writer{}}
}

func (r *Record) cacheFile() statefile.File[cache] {
	return statefile.File[cache]{Disk: r.Journals.Disk(), Path: filepath.Join(r.Dir, "record-1.json")}
}

// loadCache takes up what another process has read meanwhile. The caller has r.reading.
func (r *Record) loadCache() {
	file := r.cacheFile()
	info, err := file.Disk.Stat(file.Path)
	if known := r.cache.file; err == nil && known != nil && file.Disk.SameFile(known, info) && known.ModTime().Equal(info.ModTime()) {
		return
	}
	c, err := file.Read()
	if err != nil || c.Runs == nil || c.Memos == nil || c.Partials == nil || c.Writers == nil {
		c, info = newCache(), nil
	}
	r.cache, r.cache.file = c, info
}

func (r *Record) saveCache() error {
	// An expired memo is kept for a day, for the sake of writers whose clocks are behind.
	maps.DeleteFunc(r.cache.Memos, func(_ string, m Memo) bool { return time.Since(m.Until) > 24*time.Hour })
	file := r.cacheFile()
	err := file.Write(r.cache)
	if err == nil {
		r.cache.file, _ = file.Disk.Stat(file.Path) // Without it the file is read again.
	}
	return err
}

// isLast reports whether a message is the last one that the cache has taken in.
func (c *cache) isLast(m *message.Message) bool {
	return m.Offset == c.Next-1 && crc32.ChecksumIEEE(m.Body) == c.LastSum
}

// take moves on to a message, and returns the entry that it completes, or nil.
func (c *cache) take(codec codec, m *message.Message) *entry {
	c.file = nil
	c.Next, c.LastSum = m.Offset+1, crc32.ChecksumIEEE(m.Body)
	c.Bytes += int64(len(m.Body))
	e, err := c.Partials.add(codec, m)
	if err != nil {
		c.skip(m.Offset, err)
	}
	if e == nil {
		return nil
	}
	if c.ID == "" {
		c.ID, c.Since = e.Record, e.At
	}
	c.Entries++
	writer := c.Writers[e.Operator]
	writer.Operator, writer.Last = e.Operator, e.At
	c.Writers[e.Operator] = writer
	return e
}

func (c *cache) skip(offset int64, why error) {
	if slices.ContainsFunc(c.Skipped, func(s Skipped) bool { return s.Offset == offset }) {
		return
	}
	c.file = nil
	c.SkippedCount++
	c.Skipped = append(c.Skipped[max(len(c.Skipped)+1-mostSkipped, 0):], Skipped{offset, why.Error()})
}

// addLines returns those of an entry's lines that carry its run's journal on, and the mark that they follow.
//
// Lines count only if they continue the journal exactly as the record has it so far. A writer that has not heard its
// confirm sends some a second time, and those are dropped. And of two machines that go on from the same point,
// the first in the record has written the run's history.
func (c *cache) addLines(e *entry, vhost string) (from journal.Mark, lines [][]byte, err error) {
	run := sharedRun{First: c.Next}
	if known := c.Runs[e.Run]; known != nil {
		run = *known
	}
	lines = slices.Collect(bytes.Lines(e.payload))
	if e.From.Lines < 0 {
		return from, nil, errors.New("its lines have no place in a journal")
	}
	known := run.Lines - e.From.Lines
	if known < 0 || known >= len(lines) || e.From.After(lines[:known]...) != run.Mark {
		return from, nil, nil
	}
	from, lines = run.Mark, lines[known:]
	if run.Progress, err = run.With(e.Run, vhost, lines); err != nil {
		return from, nil, err
	}
	run.Size, run.Lacks = 0, run.Lacks || e.Lacks
	c.addKept(&run, e)
	if from.Lines == 0 && journal.WholeOf(e.Run) == e.Run {
		writer := c.Writers[e.Operator]
		writer.Runs++
		c.Writers[e.Operator] = writer
	}
	c.Runs[e.Run] = &run
	return from, lines, nil
}

// addKept notes where in the second stream to look for the originals that an entry tells of.
func (c *cache) addKept(run *sharedRun, e *entry) {
	run.At = e.At.Unix()
	if e.Kept > 0 {
		c.OriginalsBytes += e.Kept
		run.KeptFrom = cmp.Or(run.KeptFrom, run.At)
	}
}
