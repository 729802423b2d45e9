package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAShellCompletesValuesAndCausesFromTheLastLook(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all := orders(0, 4)
		for i := range all {
			all[i].Body = fmt.Appendf(nil, `{"n":%d,"currency":%q,"city":"New York","name":"person-%[1]d","holder":"Ines Varga","email":"ines@example.com",`+
				`"password":"hunter2-xyz","card":"4111111111111111"}`, i, []string{"GBP", "EUR"}[min(i, 1)])
		}
		s.fail(billing, all...)
		// With no way to the broker, a completion cannot have taken a message.
		offline := s.with("ACEMQ_MANAGEMENT_URL=none", "ACEMQ_URL="+strings.Replace(s.URL(), "guest:guest", "guest:wrong", 1))
		complete := func(flag, typed string) output { return offline.run(0, "__complete", "replay", dlq, flag, typed) }
		complete("--cause", "").Says("once acemq-tui groups has listed")
		s.run(0, "groups", dlq, "--show-secrets")
		complete("--where", "body.cur").Hides("body.currency")

		s.run(0, "groups", dlq)
		complete("--where", "body.cur").Says("body.currency\n")
		complete("--where", "body.currency").Says("body.currency==EUR\t3 of 4 messages seen")
		complete("--where", `n > 1 && body.currency == "E`).Says(`n > 1 && body.currency == "EUR"` + "\t3 of 4")
		complete("--where", "body.city==").Says(`body.city=="New York"`)
		complete("--where", "body.holder==").Says("Ines Varga")
		cause, _, _ := strings.Cut(complete("--cause", "").Says("\t4 × rejected in billing").Stdout, "\t")
		if got := s.read("peek", dlq, "--cause", cause, "--where", "body.currency==EUR"); len(got) != 3 {
			t.Errorf("the completions select %d messages", len(got))
		}

		s.configure(fmt.Sprintf("default_profile = 'p'\n[profiles.p]\nurl = %q\nmanagement_url = %q\nmask_body = ['holder']\n", s.URL(), s.ManagementURL()))
		masked := newOperator(t, nil).with("ACEMQ_URL=", "ACEMQ_MANAGEMENT_URL=", "XDG_CONFIG_HOME="+s.home+"/config", "XDG_STATE_HOME="+s.home+"/state")
		masked.run(0, "__complete", "peek", dlq, "--where", "body.holder==").Hides("Varga")
		masked.run(0, "peek", dlq)
		masked.run(0, "__complete", "peek", dlq, "--where", "body.currency==").Says("EUR")
		files, _ := filepath.Glob(filepath.Join(s.home, "state", "acemq-tui", "cache", "*"))
		if len(files) != 1 {
			t.Fatalf("the cache has %q", files)
		}
		stored, _ := os.ReadFile(files[0])
		for _, private := range []string{"Varga", "person-", "ines@", "hunter2", "41111111"} {
			if strings.Contains(string(stored), private) {
				t.Errorf("%s is stored in %s", private, stored)
			}
		}
		s.holds(dlq, ids(4))
	})
}

func TestTheOverviewHasTheAgeOfAClassicQueuesFirstMessage(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		all := orders(0, 2)
		all[0].Timestamp = time.Now().Add(-5 * time.Hour)
		s.Publish("", dlq, all...) // From 4.3, one that was rejected is marked as redelivered from the start.
		s.ui().sees("OLDEST", " 5h ", "oldest published").quit()
		if s.holds(dlq, ids(2))[0].Redelivered {
			t.Error("the overview has looked at the queue")
		}
	})
}
