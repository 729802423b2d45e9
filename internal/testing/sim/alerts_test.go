package sim_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

const deep = "count = 1"

func TestAnOutageAcrossQueuesIsOneAlertAndOneWhenItIsOver(t *testing.T) {
	withQueues(t, 60, func(t *testing.T, e outage) {
		e.fill(0, 40, "no database")
		defer watching(e.Machine(), e.on("deeper-than", deep)+e.on("new-cause"))()
		e.hears(10*time.Second, "The same in 39 more", "a new cause, in 2 messages: no database")

		// Those that join it are told of together, and the cause is no news there.
		for n := 40; n < 60; n += 5 {
			e.fill(n, n+5, "no database")
			e.hears(time.Minute)
		}
		e.hears(2*time.Minute, "The same in 19 more")

		e.drain(0, 30)
		e.hears(5 * time.Minute)
		e.drain(30, 60)
		e.hears(4*time.Minute, `"event":"resolved"`)
		e.hears(3 * time.Hour)
	})
}

func TestASlowWatcherTellsOfAnotherQueueInItsNextPass(t *testing.T) {
	withQueues(t, 2, func(t *testing.T, e outage) {
		e.fill(0, 1, "x")
		defer watching(e.Machine(), "interval = '10m'\n"+e.on("deeper-than", deep))()
		e.hears(time.Minute, nth(0))
		e.fill(1, 2, "x")
		e.hears(10*time.Minute, nth(1))
	})
}

func TestAQueueThatStaysFullDoesNotSilenceTheOthers(t *testing.T) {
	withQueues(t, 2, func(t *testing.T, e outage) {
		e.fill(0, 2, "x")
		defer watching(e.Machine(), e.on("deeper-than", deep))()
		e.hears(time.Minute, "The same in 1 more")
		e.drain(1, 2)
		e.hears(20*time.Minute, "It is over in q1.dlq, and goes on in q0.dlq")
		e.fill(1, 2, "x")
		e.hears(time.Minute, "q1.dlq in vhost shop: 2 messages")
	})
}

func TestAFlappingQueueSoonFallsSilent(t *testing.T) {
	for _, period := range []time.Duration{time.Minute, 5 * time.Minute} {
		t.Run(period.String(), func(t *testing.T) {
			withQueues(t, 1, func(t *testing.T, e outage) {
				defer watching(e.Machine(), e.on("deeper-than", deep))()
				for range 20 {
					e.fill(0, 1, "x")
					time.Sleep(period)
					e.drain(0, 1)
					time.Sleep(period)
				}
				time.Sleep(time.Hour)
				if heard := e.take(); len(heard) > 6 || len(heard)%2 != 0 || !strings.Contains(heard[len(heard)-1], "Resolved") {
					t.Errorf("the channel has heard %q", heard)
				}
			})
		})
	}
}

func TestManyNewCausesAreElevenMessagesAtTheReceiversPace(t *testing.T) {
	withQueues(t, 60, func(t *testing.T, e outage) {
		for n := range 60 {
			e.fill(n, n+1, fmt.Sprintf("com.shop.%c%cException", 'A'+n/10, 'a'+n%10))
		}
		passOnce(e.Machine(), 0, e.on("new-cause", "format = 'discord'"))
		e.hears(0, append([]string{"60 new causes"}, slices.Repeat([]string{"a new cause"}, 10)...)...)
		for calls := e.calls(); len(calls) > 1; calls = calls[1:] {
			if gap := calls[1].Sub(calls[0]); gap < 2*time.Second {
				t.Errorf("two requests are %s apart", gap)
			}
		}
	})
}

func TestRetryAfterIsKeptAcrossRunsFromCron(t *testing.T) {
	withQueues(t, 60, func(t *testing.T, e outage) {
		e.fill(0, 60, "x")
		m, rules := e.Machine(), e.on("deeper-than", deep)
		e.refusing(answering(http.StatusTooManyRequests, "300"))
		passOnce(m, 3, rules).Says("1 alert could not be delivered yet")
		e.refusing(nil)
		passOnce(m, 3, rules)
		if calls := e.calls(); len(calls) != 1 {
			t.Errorf("requests at %v", calls)
		}
		time.Sleep(5 * time.Minute)
		passOnce(m, 0, rules)
		e.hears(0, "The same in 59 more")

		e.drain(0, 60)
		time.Sleep(time.Minute)
		passOnce(m, 0, rules, "--dry-run")
		e.hears(0)
		passOnce(m, 0, rules)
		e.hears(0, "Resolved")
	})
}

func TestAnAlertOutlastsAReceiverThatIsAwayForADay(t *testing.T) {
	for name, refuse := range map[string]func(http.ResponseWriter, string) bool{
		"down": answering(http.StatusBadGateway, ""),
		"throttled by Teams": func(w http.ResponseWriter, _ string) bool {
			fmt.Fprint(w, "Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 429")
			return true
		},
	} {
		t.Run(name, func(t *testing.T) {
			withQueues(t, 1, func(t *testing.T, e outage) {
				e.fill(0, 1, "x")
				e.refusing(refuse)
				m, rules := e.Machine(), "interval = '10m'\n"+e.on("deeper-than", deep, "format = 'teams'")
				stop := watching(m, rules)
				e.hears(time.Hour)
				if n := len(e.calls()); n > 80 {
					t.Errorf("%d requests in an hour", n)
				}
				stop()
				e.drain(0, 1)
				time.Sleep(24 * time.Hour)
				defer watching(m, rules)()
				e.hears(time.Hour)
				e.refusing(nil)
				e.hears(3*time.Minute, "more than 1", "Resolved")
			})
		})
	}
}

func TestAMessageThatIsRefusedHoldsUpNoOther(t *testing.T) {
	withQueues(t, 2, func(t *testing.T, e outage) {
		e.fill(0, 1, "forbidden word")
		e.fill(1, 2, "no database")
		e.refusing(func(w http.ResponseWriter, body string) bool {
			return strings.Contains(body, "forbidden") && answering(http.StatusBadRequest, "")(w, body)
		})
		passOnce(e.Machine(), 3, e.on("new-cause")).Says("check the alert's format")
		e.hears(0, "no database")
	})
}

func TestOtherRulesResolveNothingButADeletedQueueDoes(t *testing.T) {
	withQueues(t, 2, func(t *testing.T, e outage) {
		e.fill(0, 1, "no database")
		m, rules := e.Machine(), e.on("deeper-than", deep)+e.on("new-cause")
		passOnce(m, 0, rules)
		e.hears(time.Minute, "more than 1", "a new cause")
		passOnce(m, 0, e.on("deeper-than", "count = 5"))
		passOnce(m, 0, rules+"[[rules]]\nname = 'known'\nqueues = ['*.dlq']\nwhere = 'error contains \"database\"'\naction = 'leave'\n")
		passOnce(m, 0, rules)
		e.hears(time.Minute)
		if _, err := e.Channel().QueueDelete(nth(0), false, false, false); err != nil {
			t.Fatal(err)
		}
		passOnce(m, 0, rules)
		e.hears(0, "Resolved")
	})
}

func TestTwoWatchersOnOneMachineSendOneAlert(t *testing.T) {
	withQueues(t, 10, func(t *testing.T, e outage) {
		e.fill(0, 10, "x")
		m, rules := e.Machine(), e.on("deeper-than", deep)
		defer watching(m, rules)()
		defer watching(m, rules)()
		e.hears(10*time.Minute, "The same in 9 more")
		e.drain(0, 10)
		e.hears(10*time.Minute, "Resolved")
	})
}

func TestWatchersOnOneRecordSendOneAlert(t *testing.T) {
	withQueues(t, 20, func(t *testing.T, e outage) {
		e.Machine().Run(0, "team", "init", "--yes")
		e.fill(0, 10, "no database")
		rules := e.on("deeper-than", deep) + e.on("new-cause")
		stopFirst, stopSecond := watching(e.Machine(), rules), watching(e.Machine(), rules)
		// A queue that one is reading seems empty to the other, so it may join the outage in a later message.
		time.Sleep(10 * time.Minute)
		heard := e.take()
		count := func(event, detail string) (messages int) {
			for _, body := range heard {
				if strings.Contains(body, `"event":"`+event+`"`) && strings.Contains(body, detail) {
					messages++
				}
			}
			return messages
		}
		for n := range 10 {
			if count("deeper-than", nth(n)) != 1 || count("deeper-than", "") > 2 || count("new-cause", "") != 1 {
				t.Errorf("want the cause and the depth of %s once each, and one follow-up at most:\n%s", nth(n), strings.Join(heard, "\n"))
				break
			}
		}

		// What neither could deliver outlasts both of their disks.
		e.refusing(answering(http.StatusBadGateway, ""))
		e.fill(10, 15, "no database")
		time.Sleep(2 * time.Minute)
		stopFirst()
		stopSecond()
		e.refusing(nil)
		stop := watching(e.Machine(), rules)
		e.hears(10*time.Minute, "The same in 4 more")

		// An alarm holds up no alert, and the record learns of it afterwards.
		e.Broker.SetAlarm("disk")
		e.fill(15, 20, "no database")
		e.hears(10*time.Minute, "The same in 4 more")
		e.Broker.SetAlarm("")
		e.hears(10 * time.Minute)
		stop().Says("the team's record cannot be written")

		defer watching(e.Machine(), rules)()
		defer watching(e.Machine(), rules)()
		e.hears(10 * time.Minute)
		e.drain(0, 20)
		e.hears(10*time.Minute, "Resolved")
	})
}

func TestTheAlertsOfTheFirstReleaseAreNeitherRepeatedNorLost(t *testing.T) {
	withQueues(t, 2, func(t *testing.T, e outage) {
		// d5f29f1 wrote this, with other names and times.
		stored := fmt.Sprintf(`{"raised":{"HOOK %[1]s deeper-than \"shop\" \"q0.dlq\" 1 0":%[2]q,"HOOK %[1]s deeper-than \"shop\" \"q1.dlq\" 1 0":%[2]q,`+
			`"HOOK %[1]s new-cause 44b56d9f353131f1cb8002fe":%[2]q},"unsent":[{"receiver":"HOOK","alert":{"text":"q1.dlq in vhost shop: 2 messages, which is more than 1",`+
			`"id":"YYSKVBKURFDRR7SSQPSKQ4ZSTG","event":"deeper-than","at":%[2]q,"vhost":"shop","queue":"q1.dlq","count":2},"tries":4,"next":%[2]q}]}`,
			fmt.Sprint("127.0.0.1:", e.Port), time.Now().Add(-time.Hour).Format(time.RFC3339))
		m := e.Machine()
		if err := disk.Replace(m.Disk.Start(), sim.StateFolder+"/alerts/alerts.json", []byte(stored), disk.Synced); err != nil {
			t.Fatal(err)
		}
		m.Env["HOOK"] = "http://" + e.host
		const rules = "[[alerts]]\non = 'new-cause'\nwebhook_env = 'HOOK'\n[[alerts]]\non = 'deeper-than'\ncount = 1\nwebhook_env = 'HOOK'\n"
		e.fill(0, 2, "no carrier")
		passOnce(m, 0, rules)
		e.hears(time.Minute, "YYSKVBKURFDRR7SSQPSKQ4ZSTG")
		e.drain(0, 2)
		passOnce(m, 0, rules)
		e.hears(0, "It is over in q0.dlq, q1.dlq")
	})
}

func TestAQueueThatAnOperatorHoldsIsNotResolved(t *testing.T) {
	withQueues(t, 1, func(t *testing.T, e outage) {
		e.fill(0, 1, "x")
		m, rules := e.Machine(), e.on("deeper-than", deep)+e.on("new-cause")
		passOnce(m, 0, rules)
		e.hears(time.Minute, "more than 1", "a new cause")
		e.Hold(e.Channel(), nth(0), 2)
		passOnce(m, 3, rules)
		defer watching(m, rules)()
		e.hears(time.Hour)
	})
}

func TestAlertmanagerIsRemindedUntilAnAlertIsOver(t *testing.T) {
	withQueues(t, 3, func(t *testing.T, e outage) {
		type posted struct {
			Labels map[string]string
			EndsAt time.Time
		}
		// ends is what Alertmanager would make of all that it has been sent.
		ends := map[string]time.Time{}
		firesFor := func(d time.Duration, want ...string) {
			t.Helper()
			for range d / time.Minute {
				time.Sleep(time.Minute)
				for _, body := range e.take() {
					var alerts []posted
					if err := json.Unmarshal([]byte(body), &alerts); err != nil {
						t.Fatal(err)
					}
					for _, a := range alerts {
						ends[a.Labels["queue"]] = a.EndsAt
					}
				}
				for n := range 3 {
					if ends[nth(n)].After(time.Now()) != slices.Contains(want, nth(n)) {
						t.Fatalf("at %s the alerts end at %v, want %q to fire", time.Now(), ends, want)
					}
				}
			}
		}
		e.fill(0, 2, "x")
		m, rules := e.Machine(), e.on("deeper-than", deep, "format = 'alertmanager'")
		stop := watching(m, rules)
		firesFor(20*time.Minute, nth(0), nth(1))
		stop()
		defer watching(m, rules)()
		firesFor(20*time.Minute, nth(0), nth(1))
		e.drain(0, 1)
		time.Sleep(2 * time.Minute)
		firesFor(20*time.Minute, nth(1))
		if n := len(e.calls()); n > 70 {
			t.Errorf("%d requests in an hour", n)
		}
	})
}
