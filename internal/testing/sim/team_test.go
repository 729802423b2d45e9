package sim_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

const record, originals = "acemq-tui.record", "acemq-tui.originals"

// betweenMessages is a time at which a run at --rate 5 has moved some, and has none in flight.
const betweenMessages = 2100 * time.Millisecond

// crew is a shop with a record, and two operators.
type crew struct {
	*shop
	t          *testing.T
	alice, bob *sim.Machine
}

func withCrew(t *testing.T, test func(c crew)) {
	t.Parallel()
	sim.Run(t, simbroker.Versions[0], 1, func(t *testing.T, w *sim.World) {
		c := crew{newShop(w, "classic"), t, w.Machine(), w.Machine()}
		c.alice.Run(0, "team", "init", "--originals", "--yes")
		time.Sleep(time.Second) // The history goes by time.
		test(c)
	})
}

func change(m *sim.Machine, args ...string) (run string) {
	return sim.Decode[listedRun](m.Run(0, append(args, "--yes", "-o", "json")...)).Run
}

func historyOf(m *sim.Machine) []listedRun {
	return sim.Decode[[]listedRun](m.Run(0, "history", "-o", "json"))
}

// killed starts a slow change, and kills it once it has moved some messages.
func killed(m *sim.Machine, args ...string) {
	time.Sleep(time.Second) // It is then the newest run.
	c := m.Command(append(args, "--yes", "--rate", "5")...).Start()
	time.Sleep(betweenMessages)
	c.Kill()
	c.Wait().Exits(sim.Killed)
}

func (c crew) holds(queue string, count int) {
	c.t.Helper()
	if ids := c.IDs(queue); len(ids) != count || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != count {
		c.t.Fatalf("%s has %v, want %d different messages", queue, ids, count)
	}
}

// entries returns what is in one of the record's streams.
func (c crew) entries(stream string) (all []amqp.Delivery) {
	ch := c.Channel()
	defer ch.Close()
	_ = ch.Qos(10_000, 0, false)
	deliveries, err := ch.Consume(stream, "test", false, false, false, false, amqp.Table{"x-stream-offset": int64(0)})
	if err != nil {
		c.t.Fatal(err)
	}
	_ = ch.Cancel("test", false)
	for d := range deliveries {
		all = append(all, d)
	}
	return all
}

func (c crew) textOfRecord() (text []byte) {
	reader, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	for _, d := range c.entries(record) {
		var err error
		if text, err = reader.DecodeAll(d.Body, text); err != nil {
			c.t.Fatal(err)
		}
	}
	return text
}

// forge adds an entry as docs/scripting.md describes it. fields are further ones of its first line.
func (c crew) forge(fields string, lines ...string) {
	writer, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	head := `{"format":"acemq-tui-record","version":1,"kind":"lines","id":"x","record":"x","at":"2026-06-01T12:00:00Z","operator":"mallory",` + fields + "}"
	c.Broker.Publish(c.Name, record, "", amqp.Publishing{Body: writer.EncodeAll([]byte(strings.Join(append([]string{head}, lines...), "\n")+"\n"), nil)})
}

func forgedHeader(run, vhost string) string {
	return fmt.Sprintf(`{"format":"acemq-tui-journal","version":2,"run":%q,"action":"replay","started":"2026-06-01T12:30:00Z",`+
		`"operator":"mallory\u001b[2J","broker":{"cluster":"elsewhere","vhost":%q},"source":"orders.dlq"}`, run, vhost)
}

const forgedAttempt = `{"attempt":{"at":"2026-06-01T12:30:00Z","depth":5}}`

func TestAForgedRunReachesNothingBeyondTheBroker(t *testing.T) {
	withCrew(t, func(c crew) {
		c.fail(5)
		c.bob.Configure("[profiles.prod]\nurl = \"amqp://127.0.0.1:1/\"\n")
		proof := filepath.Join(c.t.TempDir(), "proof")
		const all = `"action":"replay","select":{"all":true},"force":true,"allow":["from-record"]`
		const own = all + `,"source":{"name":"orders.dlq"}`
		transform := fmt.Sprintf(`,"edits":{"transform":"touch %s; cat"}`, proof)
		for i, forged := range []struct{ request, shown string }{
			{own + transform, "run the command touch"},
			{all + `,"source":{"file":"/etc/hostname"}`, "open the file /etc/hostname"},
			{own + `,"target":{"profile":"prod","queue":"q"}`, "connect to the profile prod"},
			{`"action":"replay","source":{"name":"orders.dlq"},"select":{"where":"violates(\"/etc/hostname\")"}`, "open the file that this names"},
			{all + `,"source":{"many":{"names":["*.dlq"]}},"parts":[{"vhost":"shop","queue":"orders.dlq","request":{` + own + transform + `}}]`, "run the command touch"},
		} {
			run := fmt.Sprintf("f000000%d", i)
			c.forge(`"run":"`+run+`"`, forgedHeader(run, c.Name), `{"request":{`+forged.request+`}}`, forgedAttempt)
			if out := c.bob.Run(4, "resume", run, "--yes", "--force").Says(forged.shown, "--allow from-record"); strings.Contains(out.Stderr, "\x1b") {
				c.t.Errorf("the operator's name is not shown as text: %q", out.Stderr)
			}
		}
		c.bob.Run(4, "verify", "f0000002").Says("connect to the profile prod")

		// The run as a whole is harmless, and the journal of its part is not.
		whole := strings.Replace(forgedHeader("f0000009", c.Name), `"source"`, `"parts":1,"source"`, 1)
		c.forge(`"run":"f0000009"`, whole, `{"request":{`+all+`,"source":{"many":{"names":["*.dlq"]}},"parts":[{"vhost":"shop","queue":"orders.dlq"}]}}`)
		c.forge(`"run":"f0000009.1"`, forgedHeader("f0000009.1", c.Name), `{"request":{`+own+transform+`}}`, forgedAttempt)
		c.bob.Run(4, "resume", "f0000009", "--yes").Says("run the command touch")

		if _, err := os.Stat(proof); err == nil {
			c.t.Error("the command has run")
		}
		c.holds(dlq, 5)
	})
}

func TestWhatNoRunCouldHaveWrittenIsNamedAndSkipped(t *testing.T) {
	withCrew(t, func(c crew) {
		c.fail(20)
		finished := change(c.alice, "discard", dlq, "--limit", "1")
		killed(c.alice, "replay", dlq, "--all")
		before := historyOf(c.bob)
		endOf := func(run string) string {
			journal := c.bob.Run(0, "history", run, "-o", "json")
			text, _ := c.bob.ReadFile(sim.Decode[struct{ Journal string }](journal).Journal)
			lines := slices.Collect(bytes.Lines(text))
			return fmt.Sprintf(`"run":%q,"from":{"lines":%d,"sum":%d}`, run, len(lines), crc32.ChecksumIEEE(bytes.Join(lines[2:], nil)))
		}
		const request = `{"request":{"action":"replay","source":{"name":"orders.dlq"},"select":{"all":true},"edits":{"transform":"false"}}}`
		unfinishedEnd, finishedEnd := endOf(before[0].Run), endOf(finished)
		c.forge(`"run":"../../config/x"`, forgedHeader("../../config/x", c.Name), request)
		c.forge(`"run":"f0000001"`, forgedHeader("f0000002", c.Name), request)
		c.forge(`"run":"f0000003"`, forgedHeader("f0000003", "another"), request)
		c.forge(`"run":"f0000004"`, forgedHeader("f0000004", c.Name), request, `{"intent":`)
		c.forge(`"run":"f0000005"`, forgedHeader("f0000005", c.Name), request, `{"outcome":{"kept":[{"shelf":1,"at":0,"size":99999999999,"entries":[0]}]}}`)
		c.forge(unfinishedEnd, request)
		c.forge(finishedEnd, forgedAttempt)
		c.forge(`"version":2`)
		c.Broker.Publish(c.Name, record, "", amqp.Publishing{Body: []byte("hello")})

		c.alice.Run(0, "history").Says("offset", "is skipped", "9 messages")
		c.bob.Run(0, "team", "status").Says("names no run", "not that of this run", `vhost "another"`, "line 3 of run f0000004", "frame that cannot exist",
			"one request", "after the end of the run", "needs a newer acemq-tui", "cannot be decompressed")
		if after := historyOf(c.bob); !slices.Equal(after, before) {
			c.t.Errorf("the history was %v, and is %v", before, after)
		}
		c.bob.Run(0, "resume", "--rate", "1000")
		c.holds(dlq, 0)
	})
}

func TestTheFirstStreamHasNoSecretAndNoMessage(t *testing.T) {
	withCrew(t, func(c crew) {
		c.fail(60)
		change(c.alice, "replay", dlq, "--limit", "2", "--set", "password+=hunter2-a", "--show-secrets", "--note", "see amqp://ops:hunter2-b@host/")
		change(c.alice, "discard", "*.dlq", "--where", `body.n < 4 or body.api_key == "hunter2-c"`)
		failing := []string{"replay", dlq, "--limit", "2", "--set", "currency.code=EUR"}
		plan := c.alice.Write("plan.json", "")
		c.alice.Run(0, append(failing, "--save-plan", plan)...).Says("the edit failed: ")
		c.alice.Command("apply", plan, "--yes").Start().Wait()
		failed := sim.Decode[listedRun](c.alice.Run(3, append(failing, "--yes", "-o", "json")...)).Run
		c.alice.Run(0, "history", failed).Says("the edit failed: ")
		c.bob.Run(0, "history", failed).Says("only the machine that tried it")
		killed(c.alice, "replay", dlq, "--all", "--set-header", "authorization=hunter2-d")
		c.alice.Run(0, "resume", failed, "--abandon", "--note", "token=hunter2-e")
		if text := c.textOfRecord(); bytes.Contains(text, []byte("hunter2")) || bytes.Contains(text, []byte("EURO")) || bytes.Contains(text, []byte("the edit failed: ")) {
			c.t.Errorf("the record has: %s", text)
		}
		c.bob.Run(4, "resume", "--yes").Says("lacks the filter and the edits", "--abandon")
		c.alice.Run(0, "resume", "--rate", "1000")
		if run := historyOf(c.bob)[0]; run.State != "finished" {
			c.t.Errorf("a colleague sees %v", run)
		}
	})
}

func TestWhatAMachineDidAloneOutlivesAColleaguesAbandon(t *testing.T) {
	withCrew(t, func(c crew) {
		c.fail(40)
		discard := c.alice.Command("discard", dlq, "--all", "--rate", "5", "--yes").Start()
		time.Sleep(betweenMessages)
		c.Broker.SetAlarm("disk")
		discard.Wait().Exits(0).Says("the team's record cannot be written", "low on disk")
		c.Broker.SetAlarm("")
		time.Sleep(time.Minute)

		start := historyOf(c.bob)[0]
		c.bob.Run(0, "resume", start.Run, "--abandon", "--note", "it seems to have died")
		c.alice.Run(0, "history").Says("another machine has gone on with run " + start.Run)
		rest := historyOf(c.bob)[0]
		c.bob.Run(0, "history", rest.Run, "-o", "json").Says(`"split_from": "` + start.Run)
		change(c.bob, "undo", start.Run)
		change(c.bob, "undo", rest.Run)
		c.holds(dlq, 40)
	})
}

func TestALargeMessageGoesInPieces(t *testing.T) {
	withCrew(t, func(c crew) {
		body := make([]byte, 5<<20)
		_, _ = rand.Read(body)
		c.Broker.Publish(c.Name, "", dlq, amqp.Publishing{Body: body})
		discard := change(c.alice, "discard", dlq, "--all")
		if pieces := c.entries(originals); len(pieces) < 5 || slices.ContainsFunc(pieces, func(d amqp.Delivery) bool { return len(d.Body) > 1<<20 }) {
			c.t.Errorf("it is in %d pieces, or one is too large", len(pieces))
		}
		change(c.bob, "undo", discard)
		if back := c.Broker.Contents(c.Name)[dlq]; len(back) != 1 || !bytes.Equal(back[0].Body, body) {
			c.t.Error("it has not come back whole")
		}
	})
}

func TestARecordThatWasMadeAnewIsReadFromItsStart(t *testing.T) {
	withCrew(t, func(c crew) {
		c.fail(6)
		old := change(c.alice, "discard", dlq, "--limit", "1")
		c.bob.Run(0, "peek", "--run", old)
		for _, stream := range []string{record, originals} {
			if _, err := c.Channel().QueueDelete(stream, false, false, false); err != nil {
				c.t.Fatal(err)
			}
		}
		c.bob.Run(4, "undo", old, "--yes").Says("no longer has the team's record", "--allow duplicate")
		alone := change(c.alice, "discard", dlq, "--limit", "1")
		carol := c.Machine()
		carol.Run(0, "team", "init", "--yes")
		for range 4 {
			change(carol, "discard", dlq, "--limit", "1")
		}
		if known := historyOf(c.bob); len(known) != 7 {
			c.t.Errorf("a machine that knew the old record has %v", known)
		}
		historyOf(c.alice)
		if text := c.textOfRecord(); bytes.Contains(text, []byte(old)) || bytes.Contains(text, []byte(alone)) {
			c.t.Error("a run that was not meant for this record is in it")
		}
	})
}

// testdata/record-1.jsonl has the entries of a discard with its originals, a replay that was verified, and a replay that was killed.
func TestAVersion1RecordOpens(t *testing.T) {
	t.Parallel()
	frozen, err := os.ReadFile("testdata/record-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	sim.Run(t, simbroker.Versions[0], 1, func(t *testing.T, w *sim.World) {
		c := crew{shop: newShop(w, "classic"), t: t, bob: w.Machine()}
		for _, stream := range []string{record, originals} {
			w.Queue(stream, "stream", nil)
			w.Exchange(stream, "fanout", nil)
			w.Bind(stream, stream, "")
		}
		for line := range bytes.Lines(frozen) {
			var e struct {
				Stream string
				Body   []byte
			}
			if err := json.Unmarshal(line, &e); err != nil {
				t.Fatal(err)
			}
			w.Publish(e.Stream, "", amqp.Publishing{Body: e.Body})
		}
		runs := historyOf(c.bob)
		if got := fmt.Sprint(len(runs), runs[0].State, runs[1].Action, runs[2].Action); got != "4unfinishedreplaydiscard" {
			t.Fatalf("the history is %v", runs)
		}
		c.bob.Run(0, "history", runs[1].Run).Says("2 waiting")
		c.bob.Run(0, "history", runs[2].Run).Says("test orders")
		change(c.bob, "undo", runs[2].Run)
		if back := c.IDs(dlq); !slices.Equal(back, []string{"m0", "m1", "m2"}) {
			t.Errorf("the undo has put back %v", back)
		}
		c.bob.Run(0, "resume", "--dry-run").Says("resume the replay of orders.dlq")
	})
}

func TestTwoRunsAtOnceDoNotSendTheSameCopies(t *testing.T) {
	second := func(first *sim.Command, m *sim.Machine, args ...string) {
		time.Sleep(time.Second)
		m.Run(exitRefused, append(args, "--yes")...).Says("wait for it", "history")
		first.Wait().Exits(0)
	}
	t.Run("originals", func(t *testing.T) {
		withCrew(t, func(c crew) {
			for _, m := range []*sim.Machine{c.alice, c.bob} {
				c.fail(20)
				run := change(c.alice, "discard", dlq, "--all")
				second(c.alice.Command("replay", "--run", run[:5], "--all", "--rate", "2", "--yes").Start(), m, "undo", run)
			}
			c.holds(billing, 40)
			c.holds(dlq, 0)
		})
	})
	t.Run("a queue and its export", func(t *testing.T) {
		withCrew(t, func(c crew) {
			c.fail(20)
			c.bob.WriteFile("/simulated/notes", nil) // It makes the folder.
			c.bob.Run(0, "export", dlq, "--out", "/simulated/export.jsonl")
			first := c.alice.Command("replay", dlq, "--all", "--rate", "2", "--yes").Start()
			time.Sleep(betweenMessages)
			c.bob.Command("replay", "--file", "/simulated/export.jsonl", "--all", "--yes").Start().Wait().Says("is sending copies of the same messages")
			first.Wait().Exits(0)
			c.holds(billing, 20)
		})
	})
	t.Run("a file under two names", func(t *testing.T) {
		withCrew(t, func(c crew) {
			for m, path := range map[*sim.Machine]string{c.alice: "/simulated/a.jsonl", c.bob: "/simulated/b.jsonl"} {
				m.WriteFile(path, []byte(`{"properties":{"message_id":"m0"},"payload":"x","payload_encoding":"string"}`+"\n"+
					strings.Repeat(`{"properties":{},"payload":"y","payload_encoding":"string"}`+"\n", 19)))
			}
			first := c.alice.Command("import", "/simulated/a.jsonl", "--to-queue", audit, "--rate", "2", "--yes").Start()
			second(first, c.bob, "import", "/simulated/b.jsonl", "--to-queue", audit)
			if got := len(c.IDs(audit)); got != 20 {
				c.t.Errorf("%d have arrived", got)
			}
		})
	})
}

// The operator's laptop sleeps: the broker gives its connections up, and it notices only later.
func TestAMachineThatWakesStopsARunThatAColleagueHasTakenUp(t *testing.T) {
	asleep := func(c crew, args ...string) (_ *sim.Command, run string) {
		var isAsleep atomic.Bool
		time.Sleep(time.Second)
		command := c.alice.Command(append(args, "--yes", "--rate", "5", "--timeout", "10m")...)
		command.OnStep = func(simbroker.Step) (f simbroker.Fault) {
			if isAsleep.Load() {
				f.Kind = simbroker.Cut
			}
			return f
		}
		command.Start()
		time.Sleep(betweenMessages)
		isAsleep.Store(true)
		c.Broker.Restart(0)
		time.AfterFunc(time.Minute, func() { isAsleep.Store(false) })
		time.Sleep(time.Second)
		return command, historyOf(c.bob)[0].Run
	}
	t.Run("a discard is abandoned and undone", func(t *testing.T) {
		withCrew(t, func(c crew) {
			c.fail(40)
			discard, run := asleep(c, "discard", dlq, "--all")
			c.bob.Run(0, "resume", run, "--abandon")
			change(c.bob, "undo", run)
			discard.Wait().Exits(exitPartial).Says("another machine has taken up the run")
			c.holds(dlq, 40)
		})
	})
	t.Run("a copy is finished", func(t *testing.T) {
		withCrew(t, func(c crew) {
			c.fail(40)
			replay, _ := asleep(c, "replay", "--run", change(c.alice, "discard", dlq, "--all"), "--all")
			c.bob.Run(0, "resume", "--rate", "1000")
			replay.Wait().Exits(exitPartial).Says("another machine has taken up the run")
			c.holds(billing, 40)
		})
	})
}

func TestARunThatIsTakenOverInSpiteOfItsLockLosesNothing(t *testing.T) {
	withCrew(t, func(c crew) {
		c.fail(40)
		discard := c.alice.Command("discard", dlq, "--all", "--rate", "5", "--yes").Start()
		time.Sleep(betweenMessages)
		c.bob.Run(0, "resume", historyOf(c.bob)[0].Run, "--abandon", "--allow", "locked")
		discard.Wait().Exits(0)
		historyOf(c.alice)
		for _, run := range historyOf(c.bob)[:2] {
			change(c.bob, "undo", run.Run)
		}
		c.holds(dlq, 40)
	})
}

func TestAJournalThatHasGoneIsReadFromTheRecordAgain(t *testing.T) {
	withCrew(t, func(c crew) {
		c.fail(5)
		discard := change(c.alice, "discard", dlq, "--all")
		undo := change(c.bob, "undo", discard)
		path := sim.Decode[struct{ Journal string }](c.alice.Run(0, "history", undo, "-o", "json")).Journal
		if err := c.alice.Disk.Start().Remove(path); err != nil {
			c.t.Fatal(err)
		}
		c.alice.Run(0, "undo", discard, "--yes").Says("already been undone")
		c.holds(dlq, 5)
	})
}

// unsharedUndo begins an undo whose journal does not reach the record.
func unsharedUndo(m *sim.Machine, run string) {
	var hasClaimed atomic.Bool
	time.Sleep(time.Second) // The history goes by time.
	undo := m.Command("undo", run, "--yes")
	undo.OnStep = func(step simbroker.Step) (f simbroker.Fault) {
		if step.Request == "basic.publish" && strings.Contains(step.Connection, "write the team's record") && hasClaimed.Swap(true) {
			f.Kind = simbroker.Nack
		}
		return f
	}
	undo.Start().Wait().Exits(exitRefused).Says("cannot take this undo")
}

func TestTwoUndosThatKnewNothingOfEachOtherPutBackOnce(t *testing.T) {
	withCrew(t, func(c crew) {
		c.fail(40)
		run := change(c.alice, "discard", dlq, "--all")
		unsharedUndo(c.bob, run)
		killed(c.alice, "undo", run)
		undos := historyOf(c.bob)[:2]
		first, second := undos[0].Run, undos[1].Run
		c.bob.Run(exitRefused, "resume", second, "--yes").Says("began to undo it first", "resume "+first)
		c.bob.Run(0, "resume", first, "--yes")
		c.bob.Run(exitRefused, "resume", second, "--yes").Says("run " + first + " has already sent them")
		c.holds(dlq, 40)
		c.bob.Run(0, "resume", "--yes").Says("nothing to resume")
	})
}

func TestATeamInitThatIsCutShortLetsNothingBeSentTwice(t *testing.T) {
	t.Parallel()
	for _, again := range []string{"undo", "replay --all --run"} {
		for nth, isCut := int32(1), true; isCut; nth++ {
			onNewest(t, func(t *testing.T, s *shop, alice *sim.Machine) {
				s.fail(3)
				run := change(alice, "discard", dlq, "--all")
				time.Sleep(time.Second)
				change(alice, append(strings.Fields(again), run)...)
				setup := alice.Command("team", "init", "--originals", "--yes")
				var publishes atomic.Int32
				setup.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
					if step.Request == "basic.publish" && publishes.Add(1) == nth {
						setup.Kill()
					}
					return none
				}
				isCut = setup.Start().Wait().Code == sim.Killed
				out := s.Machine().Command("undo", run, "--yes").Start().Wait()
				if ids := append(s.IDs(dlq), s.IDs(billing)...); len(ids) != 3 {
					t.Errorf("after %s and a kill at publish %d there are %v: %s", again, nth, ids, out)
				}
			})
		}
	}
}

func TestARunFromBeforeTheRecordIsResumedIntoItWithItsSequels(t *testing.T) {
	t.Parallel()
	for again, then := range map[string]string{"undo": "--abandon", "replay --all --run": "--yes"} {
		onNewest(t, func(t *testing.T, s *shop, bob *sim.Machine) {
			s.fail(40)
			killed(bob, "discard", dlq, "--all")
			run := historyOf(bob)[0].Run
			change(bob, append(strings.Fields(again), run)...)
			time.Sleep(time.Hour)
			alice := s.Machine()
			alice.Run(0, "team", "init", "--originals", "--yes")
			bob.Run(0, "resume", run, then)
			out := alice.Command("undo", run, "--yes").Start().Wait()
			if ids := append(s.IDs(dlq), s.IDs(billing)...); len(ids) != 40 {
				t.Errorf("after %s there are %d: %s", again, len(ids), out)
			}
		})
	}
}
