package integration

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// shell prepares a command that the UI has copied, as the operator would paste it.
func (o *operator) shell(command string) *exec.Cmd {
	cmd := exec.CommandContext(o.tb.Context(), "sh", "-c", command+" --yes")
	cmd.Env = o.with("PATH=" + filepath.Dir(binary) + ":/usr/bin:/bin").env
	return cmd
}

func (o *operator) paste(command string) {
	o.tb.Helper()
	if out, err := o.shell(command).CombinedOutput(); err != nil {
		o.tb.Fatalf("%s: %v: %s", command, err, out)
	}
}

func TestUIRotatesToReachPastTheCap(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		ui := s.ui("open", dlq, "--max-held", "150").sees("covers first 150 of 300", "m0")
		ui.press("r").sees("Replay 1 message").press("o").sees("Not now: choose a cause")
		ui.press("n", tab, "j").sees("Messages of gateway").press("r").sees("Replay 50 messages", "o reaches the rest")
		ui.press("o").sees("Replay 50 or more", "all 300: each one that is not selected", "--rotate")
		ui.agrees().sees("Done: 200 messages replayed", "100 other messages put back").quit()
		s.holds(billing, ids(300)[100:])

		// One order that lies past the cap, by the command that the plan shows.
		ui = s.ui("open", dlq, "--max-held", "20").sees("covers first 20 of 100", "m0").press("/body.n == 77", enter).sees("Past the cap some may")
		command := ui.press("r").sees("Replay 0 messages").press("o").sees("Replay 0 or more", "y replay", "C copy").press("C").copied()
		s.AwaitDepth(dlq, 100)
		s.paste(command + " --max-held 20")
		ui.quit()
		s.holds(shipping, []string{"m77"})
		s.holds(dlq, ids(100, func(n int) bool { return n != 77 }))
	})
}

func TestUITransformsASelection(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		ui := s.triage().press("/timed m29").sees("10 of 300 match").loses("so far").press(enter, "a|", "echo no >&2; false", enter)
		ui.sees("Replay 0 messages", "Staying", "the command failed")
		ui.press("|", "sed s/EURO/EUR/", enter).sees("Replay 10 messages", `+ body.currency: "EUR"`).press("l4", enter).sees("Replay 4 messages")
		ui.agrees().sees("Done: 4 messages replayed").press(enter).sees("1 of 6 ")
		command := ui.press("a|", "sed s/EURO/EUR/", enter).sees("Replay 6 messages", "C copy").press("C").copied()
		s.AwaitDepth(dlq, 296)
		s.paste(command)
		ui.quit()
		for _, d := range s.holds(billing, ids(300)[290:]) {
			if !strings.HasSuffix(string(d.Body), `"currency":"EUR"}`) {
				t.Errorf("billing got %s", d.Body)
			}
		}
		s.holds(dlq, ids(290))
	})
}

func TestUISharesAQueueWithAnotherHost(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const count = 3000
		s.fail(billing, orders(0, count)...)
		ui := s.ui("open", dlq, "--max-held", "100").sees("covers first 100 of 3,000", "m0")
		ui.press(tab, "r").sees("Replay 100 messages").press("S").sees("Not now: it takes the whole queue")
		ui.press("n", tab).sees("Messages ─").press("ar").sees("Replay 100 messages").press("S").sees("Replay this host's share", "--all --shared")
		command := ui.press("C").copied()
		ui.press("r1", enter).sees("at most 1 ").agrees().sees("Running")
		brokertest.Eventually(t, "the UI has sent one", func() bool { return s.Depth(billing) > 0 })
		newOperator(t, s.Vhost).paste(command)
		if sent := s.Depth(billing); sent < count/2 || sent == count {
			t.Errorf("%d had arrived when the other host was done, and the UI should still have had some", sent)
		}
		ui.press("r0", enter).sees("Done: ").quit()
		got, want := slices.Sorted(slices.Values(idsOf(s.Drain(billing)))), slices.Sorted(slices.Values(ids(count)))
		if !slices.Equal(got, want) || s.Depth(dlq) != 0 {
			t.Errorf("%d arrived, %d stayed", len(got), s.Depth(dlq))
		}
	})
}

func TestUIGroupsByAFieldAndSavesAPlan(t *testing.T) {
	s := onOneNode(t, nil)
	s.twoCauses()
	ui := s.triage().press("b", "orign", enter).sees("did you mean").press(ctrlU, "body.n >= 280", enter).sees("Groups", "false", "true")
	ui.press(tab, "j").sees("Messages of true", "m280").press("r").sees("Replay 20 messages", "--by 'body.n >= 280'")
	ui.press("s", enter).sees("Wrote the plan").press("s", enter).sees("plan.json exists")
	ui.press("nb", enter).sees("Causes", "no such carrier").quit()
	s.run(0, "apply", "plan.json", "--yes")
	s.holds(billing, ids(300)[280:])
}

func TestUILetsGoWhenIdleAndTakesAgainToAct(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.twoCauses()
		ui := s.with("ACEMQ_IDLE_RELEASE=1s").ui("open", dlq).sees("300 of 300 read", "released (idle)")
		s.AwaitDepth(dlq, 300)
		ui.press("G", enter).sees(`"n": 299`).press(esc).sees("Causes").press("/body.n == 217", enter).sees("1 of 1 ", "m217")
		s.AwaitDepth(dlq, 300)
		ui.press("r").sees("Replay 1 message").agrees().sees("Done: 1 message replayed").press(enter).sees("1 moved out")
		s.AwaitDepth(dlq, 299)
		ui.quit()
		s.holds(billing, []string{"m217"})
		s.holds(dlq, ids(300, func(n int) bool { return n != 217 }))
	})
}

func TestUIRefusesAnIdleLimitWithoutAUnit(t *testing.T) {
	t.Parallel()
	newOperator(t, nil).with("ACEMQ_IDLE_RELEASE=5").ui().exits(2).sees(`ACEMQ_IDLE_RELEASE is "5"`)
}
