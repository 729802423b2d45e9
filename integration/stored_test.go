package integration

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// Each folder in testdata/stored is the home of an operator of one release, with its state folder, a plan and an
// archive. The release wrote them, and they were then given a neutral operator and broker. They must never be changed.
// scenes.json says how the release left each queue, which had begun with the storedOrders.

const storedCount = 12

// storedOrders have two causes, by turns.
func storedOrders() []amqp.Publishing {
	all := orders(0, storedCount)
	for n := range all {
		all[n].Headers = amqp.Table{
			"x-error": []string{"connection refused", "no such customer"}[n%2],
			"x-death": []any{amqp.Table{
				"queue": billing, "reason": "rejected", "count": int64(1), "time": time.Unix(1_790_000_000, 0),
				"exchange": "events", "routing-keys": []any{keys[billing]},
			}},
		}
	}
	return all
}

// scene is a queue, and the run that the release made on it.
type scene struct {
	Run string
	// Left has the message_ids that were still in the queue.
	Left []string
}

// unpack gives the shop a release's files, and the queues as that left them.
func (s *shop) unpack(release string, queues ...string) map[string]scene {
	var cluster struct{ Name string }
	s.API("GET", "cluster-name", "", &cluster)
	here := strings.NewReplacer("rabbit@stored", cluster.Name, "stored-vhost", s.Name)
	files := os.DirFS(filepath.Join("testdata", "stored", release))
	var scenes map[string]scene
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		if path == "scenes.json" {
			return cmp.Or(err, json.Unmarshal(content, &scenes))
		}
		s.write(path, here.Replace(string(content)))
		return err
	})
	if err != nil {
		s.tb.Fatal(err)
	}
	for _, queue := range queues {
		s.Queue(queue, "classic", nil)
		s.Publish("", queue, slices.DeleteFunc(storedOrders(), func(m amqp.Publishing) bool { return !slices.Contains(scenes[queue].Left, m.MessageId) })...)
		// The release had held them. A message that was never delivered would pass for a later arrival.
		ch := s.Channel()
		s.Hold(ch, queue, len(scenes[queue].Left))
		_ = ch.Close()
		s.AwaitDepth(queue, len(scenes[queue].Left))
	}
	return scenes
}

func TestWhatAReleaseStoredStillWorks(t *testing.T) {
	t.Parallel()
	all, refused := ids(storedCount), ids(storedCount, func(n int) bool { return n%2 == 0 })
	among := func(some, others []string) []string {
		return slices.DeleteFunc(slices.Clone(some), func(id string) bool { return !slices.Contains(others, id) })
	}
	for _, release := range []string{"89306da", "d5f29f1"} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, brokertest.Nodes(t)[0].NewVhost(t), "classic", nil)
			scenes := s.unpack(release, "replay.dlq", "discard.dlq", "plan.dlq", "cause.dlq")
			history := s.run(0, "history").Hides("cannot be read")
			for _, scene := range scenes {
				history.Says(scene.Run)
			}

			if result, _ := s.change(0, "resume", scenes["replay.dlq"].Run, "--rate", "1000"); result.Moved != storedCount {
				t.Errorf("the killed replay: %+v", result)
			}
			s.holds(billing, scenes["replay.dlq"].Left)

			s.change(0, "resume", scenes["discard.dlq"].Run, "--rate", "1000")
			s.change(0, "undo", scenes["discard.dlq"].Run)
			s.holds("discard.dlq", all)

			s.change(0, "apply", "plan.json")
			s.holds(billing, refused)

			s.change(0, "import", "all.jsonl.zst", "--to-queue", audit)
			s.holds(audit, all)

			// This run selects by the id of a group, and those of the first release mean nothing today.
			resume := []string{"resume", scenes["cause.dlq"].Run, "--rate", "1000", "--yes"}
			if release == "89306da" {
				s.run(3, resume...).Says("Ids can change with an upgrade", "groups again")
				s.holds("cause.dlq", scenes["cause.dlq"].Left)
			} else {
				s.run(0, resume...).Hides("Ids can change")
				s.holds(billing, among(refused, scenes["cause.dlq"].Left))
			}
		})
	}
}

func TestAStoredRunOverManyQueuesIsResumedAndUndone(t *testing.T) {
	t.Parallel()
	s := newShop(t, brokertest.Nodes(t)[0].NewVhost(t), "classic", nil)
	run := s.unpack("d5f29f1", "one.dlq", "two.dlq")["one.dlq"].Run
	s.change(0, "resume", run, "--rate", "1000")
	s.change(0, "undo", run)
	s.holds("one.dlq", ids(storedCount))
	s.holds("two.dlq", ids(storedCount))
}

func TestAnIDThatMatchesNothingSaysThatIDsCanChange(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, storedOrders()...)
		for _, command := range [][]string{{"peek"}, {"replay", "--dry-run"}, {"discard", "--yes"}} {
			s.run(0, append(command, dlq, "--group", "0cd1f9267e")...).Says("0cd1f9267e. Ids can change with an upgrade", "groups again")
		}
		s.holds(dlq, ids(storedCount))
	})
}
