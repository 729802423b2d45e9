package sim_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

type listedCause struct{ ID, Cause, State, Latest string }

type grouping struct{ Groups, Causes []listedCause }

func groupsOf(m *sim.Machine) grouping {
	return sim.Decode[grouping](m.Run(0, "groups", dlq, "-o", "json"))
}

// failWith adds messages that a consumer has set aside with an error. They say nothing of a time that is zero.
func (c crew) failWith(failure string, count int, at time.Time) {
	orders := c.orders(dlq, count, at)
	for i := range orders {
		orders[i].Headers = amqp.Table{"x-error-message": failure, "x-failed-queue": billing}
		if !at.IsZero() {
			orders[i].Headers["x-failed-at"] = at.Format(time.RFC3339)
		}
	}
	c.add(dlq, orders)
}

func (c crew) stands(m *sim.Machine, want string) {
	c.t.Helper()
	var states []string
	for _, cause := range groupsOf(m).Causes {
		states = append(states, cause.State)
	}
	if got := strings.Join(states, " "); got != want {
		c.t.Fatalf("the causes are %q, want %q", got, want)
	}
}

func TestAVerificationDoesNotSpeakForWhatAResumeHasSentSince(t *testing.T) {
	for _, source := range []string{dlq, "--all-dlqs"} {
		t.Run(source, func(t *testing.T) {
			withCrew(t, func(c crew) {
				c.failWith("TimeoutError: the ledger is slow", 30, time.Now())
				c.serve(c.t, billing, false)
				time.Sleep(10 * time.Second) // The statistics have the queues by then.
				slow := groupsOf(c.alice).Causes[0].ID
				replay := c.alice.Command("replay", source, "--all", "--rate", "1", "--yes").Start()
				time.Sleep(15 * time.Second)
				replay.Interrupt()
				replay.Wait()
				c.alice.Run(0, "verify", "--wait", "1m")
				c.alice.Run(0, "cause", slow).Says("none came back; the run did not finish")

				c.alice.Run(0, "resume")
				c.alice.Run(0, "cause", slow).Says("replayed 30", "not verified")
				c.alice.Run(0, "verify", "--wait", "1m")
				c.bob.Run(0, "cause", slow).Says("replayed 30", "none came back")
			})
		})
	}
}

func TestACauseRemembersForTheWholeTeam(t *testing.T) {
	withCrew(t, func(c crew) {
		c.failWith("TimeoutError: the ledger is slow", 5, time.Now())
		c.failWith("KeyError: no tariff", 2, time.Now())
		c.stands(c.bob, "new new")
		listed := groupsOf(c.alice)
		slow, group := listed.Causes[0].ID, listed.Groups[0].ID

		c.alice.Run(0, "cause", slow, "--mute", "1h", "--dry-run").Says("mute cause " + slow)
		c.stands(c.bob, "new new")
		c.alice.Run(0, "cause", group, "--mute", "1h", "--note", "the ledger is being moved").Says("Muted cause " + slow)
		c.stands(c.bob, "new muted")
		c.bob.Run(0, "groups", dlq).Says("[muted]", "the ledger is being moved")
		time.Sleep(61 * time.Minute)
		c.stands(c.bob, "known new")

		c.bob.Run(0, "cause", slow, "--fixed")
		c.stands(c.alice, "fixed new")
		c.alice.Run(0, "undo", change(c.alice, "discard", dlq, "--cause", slow), "--yes")
		c.stands(c.bob, "fixed new")
		c.failWith("TimeoutError: the ledger is slow", 1, time.Now())
		c.stands(c.alice, "regressed new")

		c.serve(t, billing, false)
		run := change(c.alice, "replay", dlq, "--cause", slow, "--note", "after the restart")
		c.alice.Run(0, "verify", run, "--wait", "1m")
		c.bob.Run(0, "cause", group).Says("regressed", "replayed 6", "none came back", "after the restart", "discarded 5", "the ledger is being moved")
		c.bob.Run(0, "report", dlq).Says("Causes already dealt with", "the ledger is slow", "none came back")
		c.bob.Run(0, "cause", slow, "--reopen")
		c.alice.Run(0, "cause", slow).Says(slow + "  known")
		c.alice.Run(1, "cause", "0123456789", "--fixed").Says("no such cause")
	})
}

func TestAFixedCauseWithoutTimesRegressesByItsCount(t *testing.T) {
	withCrew(t, func(c crew) {
		c.failWith("KeyError: no tariff", 3, time.Time{})
		c.alice.Run(0, "cause", groupsOf(c.alice).Causes[0].ID, "--fixed")
		time.Sleep(time.Second)
		change(c.alice, "discard", dlq, "--limit", "2")
		c.stands(c.bob, "fixed")
		c.failWith("KeyError: no tariff", 1, time.Time{})
		c.stands(c.bob, "regressed")
	})
}

func TestARunInAQueueThatAFixHasNotCountedRegressesNothing(t *testing.T) {
	withCrew(t, func(c crew) {
		c.failWith("KeyError: no tariff", 3, time.Time{})
		change(c.alice, "park", dlq, "--limit", "2")
		c.alice.Run(0, "cause", groupsOf(c.alice).Causes[0].ID, dlq, "--fixed")
		time.Sleep(time.Second)
		change(c.alice, "discard", "*.parked", "--all")
		c.stands(c.bob, "fixed")
	})
}

func TestAConsumersFastClockRegressesNothing(t *testing.T) {
	withCrew(t, func(c crew) {
		c.failWith("KeyError: no tariff", 3, time.Now().Add(time.Hour))
		c.alice.Run(0, "cause", groupsOf(c.alice).Causes[0].ID, "--fixed")
		c.stands(c.bob, "fixed")
	})
}

func TestAMarkOutlastsPruningAndObeysTheProfile(t *testing.T) {
	withCrew(t, func(c crew) {
		c.failWith("KeyError: no tariff", 3, time.Now())
		id := groupsOf(c.alice).Causes[0].ID
		c.alice.Run(4, "cause", id, "--fixed", "--read-only")
		c.alice.Run(2, "cause", id, "--fixed", "--mute", "1h")
		c.alice.Run(2, "cause", id, "--mute", "0s")
		c.alice.Run(0, "cause", id, "--fixed")
		c.alice.Run(4, "undo", historyOf(c.alice)[0].Run, "--yes").Says("--reopen")
		time.Sleep(40 * 24 * time.Hour)
		change(c.alice, "discard", dlq, "--limit", "1")
		if runs := historyOf(c.alice); len(runs) != 2 {
			t.Fatalf("the history has %v, want the mark and the discard", runs)
		}
		c.stands(c.alice, "fixed")
	})
}

func TestAMarkIsFoundByItsExampleUnderAnotherID(t *testing.T) {
	withCrew(t, func(c crew) {
		c.failWith("KeyError: no tariff for order 84213", 3, time.Now())
		id := groupsOf(c.alice).Causes[0].ID
		c.alice.Run(0, "cause", id, "--note", "first")
		_, header, _ := strings.Cut(string(c.textOfRecord()), `"marked":`)
		marked, _, _ := strings.Cut(header, "\n")
		marked = strings.Replace(strings.ReplaceAll(marked, id, "0123456789"), `"at"`, `"fixed":true,"at"`, 1)
		time.Sleep(time.Second)
		c.forge(`"run":"abcd1234"`, strings.TrimSuffix(forgedHeader("abcd1234", c.Name), "}")+`,"note":"an earlier release\u001b[2J","marked":`+marked,
			`{"request":{"action":"mark"}}`, `{"end":{"at":"2026-06-01T12:30:00Z","finished":true}}`)
		c.stands(c.bob, "fixed")
		if out := c.bob.Run(0, "cause", "0123456789").Says(id, "an earlier release"); strings.Contains(out.String(), "\x1b") {
			t.Fatalf("an escape has reached the terminal: %q", out)
		}
	})
}

func TestTheRecordGetsNoSecretWithACause(t *testing.T) {
	withCrew(t, func(c crew) {
		c.failWith("OperationalError: postgres://app:hunter2hunter2@db/orders refused ann@example.com", 2, time.Now())
		id := groupsOf(c.alice).Causes[0].ID
		c.alice.Run(0, "cause", id, "--note", "password=hunter2hunter2 is stale", "--show-secrets")
		change(c.alice, "discard", dlq, "--all", "--show-secrets")
		for _, secret := range []string{"hunter2", "ann@example.com", "EURO"} {
			if all := c.textOfRecord(); bytes.Contains(all, []byte(secret)) {
				t.Fatalf("the record has %q: %s", secret, all)
			}
		}
		c.bob.Run(0, "cause", id).Says("discarded 2", "is stale")
	})
}

func TestALargeRunCountsEachOfItsCauses(t *testing.T) {
	withCrew(t, func(c crew) {
		for n := range 25 {
			c.failWith(fmt.Sprintf("HTTPError: status 503 for order %d", 10_000+n), 100, time.Now())
		}
		c.failWith("HTTPError: status 404 for order 10001", 1, time.Now())
		causes := groupsOf(c.alice).Causes
		change(c.alice, "discard", dlq, "--all")
		c.bob.Run(0, "cause", causes[0].ID).Says("discarded 2,500 ")
		c.bob.Run(0, "cause", causes[1].ID).Says("discarded 1 ")
	})
}

func TestAColleagueFindsWhoReplayedAnOrder(t *testing.T) {
	for _, withOriginals := range []bool{true, false} {
		sim.Run(t, simbroker.Versions[0], 1, func(t *testing.T, w *sim.World) {
			c := crew{newShop(w, "classic"), t, w.Machine(), w.Machine()}
			c.alice.Run(0, "team", "init", fmt.Sprint("--originals=", withOriginals), "--yes")
			c.fail(20)
			service := c.serve(t, billing, true)
			first := change(c.alice, "replay", dlq, "--id", "m17", "--note", "it may be the network")
			time.Sleep(time.Minute)
			c.bob.Run(0, "find", "m17", "--history").Says(first, "it came back, and is in "+dlq)
			service.mend()
			second := change(c.alice, "replay", dlq, "--id", "m17", "--set", "body.currency=EUR", "--note", "INC-412")
			c.alice.Run(0, "verify", second, "--wait", "1m")

			out := c.bob.Run(0, "find", "m17", "--history").Says(first, second, "it may be the network", "INC-412", "edited", "body.currency", "none had come back")
			if strings.Count(out.String(), "  failed") != 2 {
				t.Fatalf("want two failures: %s", out)
			}
			byBody := c.bob.Run(0, "find", "--where", "body.n == 17", "--history", "-o", "json")
			if found := sim.Decode[[]struct{ Events []struct{} }](byBody); !withOriginals {
				byBody.Says("only the ids and message_ids could be searched")
			} else if len(found) != 1 || len(found[0].Events) != 4 {
				t.Fatalf("want one story of two failures and two runs: %s", byBody)
			}
		})
	}
}

func TestAStoryFollowsAnEditedMessageThatHasNoMessageID(t *testing.T) {
	withCrew(t, func(c crew) {
		for _, order := range c.orders(dlq, 3, longAgo) {
			order.MessageId = ""
			c.Broker.Publish(c.Name, "", dlq, order)
		}
		c.serve(t, billing, true)
		run := change(c.alice, "replay", dlq, "--where", "body.n == 1", "--set", "body.n:=7")
		time.Sleep(time.Minute)
		c.bob.Run(0, "find", "--where", "body.n == 1", "--history").Says(run, "it came back", "1 message found")
		c.bob.Run(0, "find", "--where", "body.n == 7", "--history").Says(run, "it came back", "1 message found")
	})
}

func TestACausesLastRunCountsAllItsQueues(t *testing.T) {
	withQueues(t, 12, func(t *testing.T, e outage) {
		m := e.Machine()
		e.fill(0, 12, "no database")
		change(m, "discard", "--all-dlqs", "--all")
		e.fill(0, 1, "no database")
		m.Run(0, "groups", nth(0)).Says("[known]", "discarded 24 ")
	})
}

func TestAWatcherIsSilentOnAMutedCauseAndTellsOfARegression(t *testing.T) {
	withQueues(t, 1, func(t *testing.T, e outage) {
		alice := e.Machine()
		alice.Run(0, "team", "init", "--yes")
		e.fill(0, 1, "no database")
		id := sim.Decode[grouping](alice.Run(0, "groups", nth(0), "-o", "json")).Causes[0].ID
		alice.Run(0, "cause", id, "--mute", "2h")
		defer watching(e.Machine(), e.on("new-cause")+e.on("older-than", "age = '10m'"))()
		e.hears(time.Hour)
		e.hears(61*time.Minute, "older than", "a new cause")

		e.drain(0, 1)
		e.hears(10*time.Minute, "Resolved", "Resolved")
		for range 2 {
			alice.Run(0, "cause", id, "--fixed")
			e.hears(time.Minute)
			e.fill(0, 1, "no database")
			e.hears(time.Minute, "has regressed")
			e.fill(0, 1, "no database")
			e.hears(time.Minute)
		}
	})
}
