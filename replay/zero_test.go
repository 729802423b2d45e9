package replay_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// oneMessage is a source that counts what becomes of its message.
type oneMessage struct{ taken, settled, kept int }

func aLetter() *letter.Letter {
	return (&letter.Reader{Conventions: &convention.Set{}}).Read(&message.Message{})
}

func (s *oneMessage) Next(context.Context) (replay.Item, error) {
	if s.taken > 0 {
		return replay.Item{}, io.EOF
	}
	s.taken++
	return replay.Item{Letter: aLetter()}, nil
}

func (s *oneMessage) Settle(tags []broker.Tag) error {
	s.settled += len(tags)
	return nil
}

func (s *oneMessage) Keep(replay.Item) { s.kept++ }

func TestARunRemovesNothingByAZeroValue(t *testing.T) {
	discarder, err := replay.NewMover(t.Context(), replay.Orders{Mode: replay.Discard})
	if err != nil {
		t.Fatal(err)
	}
	discard, err := discarder.Move(t.Context(), aLetter())
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		step    replay.Step
		pacer   *replay.Pacer
		refusal string
		want    oneMessage
	}{
		"a discard at the zero Pacer": {discard, &replay.Pacer{}, "", oneMessage{taken: 1, settled: 1}},
		"the zero Step":               {replay.Step{}, &replay.Pacer{}, "is empty", oneMessage{taken: 1, kept: 1}},
		"no Pacer":                    {discard, nil, "a Pacer", oneMessage{}},
		"a canary with no Watcher":    {discard, replay.NewPacer(replay.Pace{Canary: 1}, nil), "a Watcher", oneMessage{}},
	} {
		t.Run(name, func(t *testing.T) {
			writer, err := journal.NewStore(t.TempDir()).Create(journal.Header{}, []byte("{}"))
			if err != nil {
				t.Fatal(err)
			}
			defer writer.Unlock()
			var source oneMessage
			decide := func(context.Context, replay.Item) (*replay.Step, error) { return &c.step, nil }
			run := replay.Run{Source: &source, Decide: decide, Journal: writer, Pacer: c.pacer}
			err = run.Do(t.Context())
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) || source != c.want {
				t.Errorf("%v, with %+v", err, source)
			}
		})
	}
}

func TestZeroValuesAreRefusedOrInert(t *testing.T) {
	if new(replay.Run).Do(t.Context()) == nil {
		t.Error("the zero Run has succeeded")
	}
	if _, err := replay.NewMover(t.Context(), replay.Orders{}); err == nil {
		t.Error("the zero Orders are taken")
	}
	if new(replay.Selector).Select(aLetter()) {
		t.Error("the zero Selector selects")
	}
}
