// Package report writes an incident up in Markdown, for a ticket. Whatever it takes from a message has
// had the masks applied, and stands in a code span or block, so that none of it is markup.
package report

import (
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/engine/story"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/clue"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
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
	// Distinct counts them with the copies of each as one.
	Distinct int
	// Gaps says what could not be read, if anything.
	Gaps   string
	Causes []cause.Group
	// Stories has that of each cause by its id. DealtWith are the causes that the Runs have moved, and that are no longer there.
	Stories   map[string]story.Cause
	DealtWith []story.Cause
	// Runs are newest first.
	Runs []journal.Summary
	// Verified has the latest verification of each replay that has had one.
	Verified map[string]*verify.Result
	// Masked means that any mask was applied, and HasOwnMasks that the profile has some.
	Masked, HasOwnMasks bool
	// Unmatched names those of the profile's that hid nothing.
	Unmatched []string
	// MaskCaution says what is not hidden, where the profile has no masks.
	MaskCaution string

	// unreached tells of the messages that the profile's masks did not reach.
	unreached []string
	samples   map[string][]sample
	// hide masks a text from the history.
	hide func(string) string
}

// Collector gathers an Incident in bounded memory. It is not safe for concurrent use.
type Collector struct {
	tally   *cause.Tally
	count   int
	each    int
	samples map[string][]sample
	mask    *mask.Mask
	// probe is nil unless the profile has masks.
	probe *mask.Sampler
}

// NewCollector keeps so many samples of each cause.
func NewCollector(r *letter.Reader, standard clue.Standard, samples int) *Collector {
	c := &Collector{tally: cause.NewTally(nil), each: samples, samples: map[string][]sample{}, mask: r.Mask}
	c.tally.CompareWith(standard)
	if r.Mask.Level() == mask.Secrets {
		c.mask = r.Mask.At(mask.ForOthers)
	}
	if r.Mask.HasOwn() {
		c.probe = mask.NewSampler(r.Mask, r.Decoder)
	}
	return c
}

// Add counts a message.
func (c *Collector) Add(l *letter.Letter) {
	l = l.ForOthers()
	id := c.tally.CauseOf(c.tally.Add(l))
	kept := len(c.samples[id])
	isSample := kept < c.each && (kept > 0 || len(c.samples) < mostSampled)
	if isSample {
		c.samples[id] = append(c.samples[id], newSample(l.Whole(), c.probe != nil))
	}
	if c.probe != nil && (isSample || c.count == 0 || c.count < mostProbed && len(c.probe.Unmatched()) > 0) {
		l.Sample(c.probe)
	}
	c.count++
}

// Incident has what the messages tell. The caller adds where they were read, and the runs.
func (c *Collector) Incident() *Incident {
	i := &Incident{
		At: time.Now(), Matched: c.count, Distinct: c.tally.Distinct(), Causes: c.tally.Causes(), samples: c.samples,
		Masked: !c.mask.HidesNothing(), HasOwnMasks: c.mask.HasOwn(), Unmatched: []string{}, hide: c.mask.Text,
	}
	// A cause is made with the addresses in it, so that its id is the one that groups prints.
	for n := range i.Causes {
		g := &i.Causes[n]
		g.Cause, g.Example.Root = c.mask.Text(g.Cause), c.mask.Text(g.Example.Root)
	}
	if c.probe != nil {
		i.Unmatched, i.unreached = c.probe.Unmatched(), c.probe.Unreached()
	}
	return i
}

// Cautions are for whoever is about to paste the report, and are no part of it.
func (i *Incident) Cautions() (cautions []string) {
	if i.MaskCaution != "" && i.Matched > 0 {
		cautions = append(cautions, i.MaskCaution)
	}
	cautions = append(cautions, i.unreached...)
	for _, name := range i.Unmatched {
		cautions = append(cautions, mask.UnmatchedNote(name))
	}
	return cautions
}
