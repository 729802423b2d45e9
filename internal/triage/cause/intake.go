package cause

import "github.com/acemq/acemq-tui/internal/triage/letter"

const (
	// A batch ends at either of these, so that large messages are not piled up.
	batchMessages = 64
	batchBytes    = 512 << 10
	// mostBatches is how many may be under way at once.
	mostBatches = 4
)

// Intake adds messages to a tally in their order, and diagnoses them on other cores meanwhile. It is for
// a source that is read faster than one core can diagnose it. It is not safe for concurrent use.
type Intake struct {
	tally   *Tally
	filling batch
	started []*batch
}

type batch struct {
	letters   []*letter.Letter
	bytes     int
	diagnoses []diagnosis
	done      chan struct{}
}

// NewIntake returns an intake to the tally, which is complete only after Flush.
func NewIntake(t *Tally) *Intake { return &Intake{tally: t} }

// Add takes a letter over: the caller must not use it again. It must have none of a profile's
// masks, which unpack every body.
func (in *Intake) Add(l *letter.Letter) {
	size := l.HeaderSize() + len(l.Body)
	// A key's expression can be run by one goroutine only.
	if in.tally.key != nil || size > batchBytes {
		in.Flush()
		in.tally.Add(l)
		return
	}
	in.filling.letters = append(in.filling.letters, l)
	in.filling.bytes += size
	if len(in.filling.letters) == batchMessages || in.filling.bytes >= batchBytes {
		in.start()
	}
	if len(in.started) > mostBatches {
		in.countOldest()
	}
}

// Flush returns once every message that was added has been counted.
func (in *Intake) Flush() {
	if len(in.filling.letters) > 0 {
		in.start()
	}
	for len(in.started) > 0 {
		in.countOldest()
	}
}

func (in *Intake) start() {
	b := in.filling
	b.done = make(chan struct{})
	in.started, in.filling = append(in.started, &b), batch{}
	go func() {
		defer close(b.done)
		b.diagnoses = make([]diagnosis, len(b.letters))
		for i, l := range b.letters {
			// A task's name may be in the body, and bodies must not be unpacked a batch at once.
			if !l.NamesTaskInBody() || !Unexplained(l) {
				b.diagnoses[i] = in.tally.key.diagnose(l)
			}
		}
	}()
}

func (in *Intake) countOldest() {
	b := in.started[0]
	in.started = in.started[1:]
	<-b.done
	for i, d := range b.diagnoses {
		if d.original != nil {
			in.tally.count(d)
		} else {
			in.tally.Add(b.letters[i])
		}
		b.letters[i], b.diagnoses[i] = nil, diagnosis{}
	}
}
