// Package report writes an incident up in Markdown, for a ticket. Whatever it takes from a message has
// had the profile's masks applied, and stands in a code span or block, so that none of it is markup.
package report

import (
	"time"

	"github.com/acemq/acemq-tui/internal/cause"
	"github.com/acemq/acemq-tui/internal/clue"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/mask"
	"github.com/acemq/acemq-tui/internal/source"
)

const (
	// mostSampled bounds the causes that keep samples. Large causes are among the first that are met.
	mostSampled = 500
	// mostProbed is how many messages are searched for the masks that have not matched yet.
	mostProbed = 1000
)

// Incident is what a report says.
type Incident struct {
	Source string
	// Broker is zero for a file.
	Broker journal.Broker
	At     time.Time
	source.Coverage
	// Matched is the number of messages that the report is about. Narrowed means that they were selected.
	Matched  int
	Narrowed bool
	// Gaps says what could not be read, if anything.
	Gaps   string
	Causes []cause.Group
	// Runs are newest first.
	Runs []journal.Summary
	// Masked means that the profile has masks. Unmatched names those that hid nothing.
	Masked    bool
	Unmatched []string

	samples map[string][]sample
}

// Collector gathers an Incident in bounded memory. It is not safe for concurrent use.
type Collector struct {
	tally   *cause.Tally
	count   int
	each    int
	samples map[string][]sample
	// probe is nil without masks.
	probe *mask.Sampler
}

// NewCollector keeps so many samples of each cause.
func NewCollector(r *letter.Reader, standard clue.Standard, samples int) *Collector {
	c := &Collector{tally: cause.NewTally(nil), each: samples, samples: map[string][]sample{}}
	c.tally.CompareWith(standard)
	if r.Mask != nil {
		c.probe = mask.NewSampler(r.Mask, r.Decoder)
	}
	return c
}

// Add counts a message.
func (c *Collector) Add(l *letter.Letter) {
	id := c.tally.CauseOf(c.tally.Add(l))
	if kept := len(c.samples[id]); kept < c.each && (kept > 0 || len(c.samples) < mostSampled) {
		c.samples[id] = append(c.samples[id], newSample(l.Shown(), c.probe != nil))
	}
	if c.probe != nil && (c.count == 0 || c.count < mostProbed && len(c.probe.Unmatched()) > 0) {
		l.Sample(c.probe)
	}
	c.count++
}

// Incident has what the messages tell. The caller adds where they were read, and the runs.
func (c *Collector) Incident() *Incident {
	i := &Incident{At: time.Now(), Matched: c.count, Causes: c.tally.Causes(), Masked: c.probe != nil, Unmatched: []string{}, samples: c.samples}
	if c.probe != nil {
		i.Unmatched = c.probe.Unmatched()
	}
	return i
}

// Cautions are for whoever is about to paste the report, and are no part of it.
func (i *Incident) Cautions() (cautions []string) {
	if !i.Masked && i.Matched > 0 {
		cautions = append(cautions, "no masks are set, so the report has what the messages have: add mask_body or mask_headers to the profile, or read it before you pass it on")
	}
	for _, name := range i.Unmatched {
		cautions = append(cautions, mask.UnmatchedNote(name))
	}
	return cautions
}
