package rules

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// aRule is the first four lines of a file. The next is line 5.
const aRule = "version = 1\n[[rules]]\nname = 'r'\nqueues = ['*.dlq']\n"

func parse(t *testing.T, content string) *File {
	t.Helper()
	file, err := Parse("rules.toml", []byte(content))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func failing(t *testing.T, why string, at time.Time) *letter.Letter {
	t.Helper()
	decoder, err := payload.NewDecoder(payload.Options{})
	if err != nil {
		t.Fatal(err)
	}
	reader := &letter.Reader{Conventions: &convention.Set{}, Decoder: decoder}
	return reader.Read(&message.Message{Headers: message.Table{"x-error": message.String(why), "x-failed-at": message.String(at.Format(time.RFC3339))}})
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	const replays, anAlert = aRule + "action = 'replay'\n", "version = 1\n[[alerts]]\nwebhook = 'https://h.example/SECRET'\n"
	for content, want := range map[string]string{
		"":                                        "line 1: the file must begin with: version = 1",
		"version = 2\nnew_key = 1":                "line 1: the file is of version 2",
		"version = '1'":                           "line 1: version has the wrong kind of value: write it as version = 1",
		"version = 1\ninterval = 30":              "line 2: interval has the wrong kind of value: write it as interval = '30s'",
		"version = 1\ninterval = '30'":            `line 2: interval: "30" is no duration`,
		"version = 1\ninterval = '0s'":            `line 2: interval: "0s" is too short`,
		"version = 1\n[[rule]]\nname = 'r'":       `line 2: unknown table "rule": did you mean [[rules]]?`,
		"version = 1\n[rules]\nname = 'r'":        "line 2",
		"version = 1\nname = 'r'":                 `line 2: "name" belongs to a rule`,
		"version = 1\n[[rules]]\naction = 'park'": "line 2: the rule needs a name",
		"version = 1\nrules = [\n{name = 'r', queues = ['q'], action = 'park'},\n{name = 's', queues = ['q'], action = 'prak'}]": `line 4: action = "prak" is unknown: did you mean "park"?`,
		aRule:                     "line 2: action is missing",
		aRule + "action = “park”": "line 5: it has a curly quote",
		aRule + "action = 'park'\ninterval = '1s'":            `line 6: "interval" belongs at the top`,
		aRule + "action = 'park'\nbackoff = ['1m']":           `line 6: backoff has an effect only with action = "replay"`,
		aRule + "action = 'discard'\nwhere = ''":              "line 6: where: expression ``: it is empty",
		aRule + "action = 'discard'\nwhere = 'eror == 1'":     "line 6: where: expression `eror == 1`: unknown name eror: did you mean error?",
		aRule + "action = 'discard'\nfilter = 'true'":         `line 6: unknown key "filter": did you mean "where"?`,
		replays + "back-off = ['1m']":                         `line 6: unknown key "back-off": did you mean "backoff"?`,
		replays + "backoff = '1m'":                            "line 6: backoff has the wrong kind of value",
		replays + "backoff = [\n60]":                          "line 7: backoff has the wrong kind of value",
		replays + "where = \"error == \"x\"\"":                `line 6: expected newline but got U+0078 'x': write it as where = 'error contains "timed out"'`,
		replays + "action = 'park'":                           "line 6: key action is already defined: remove one of the two",
		replays + "canary_wait = 5s":                          "line 6: strings must be quoted: write it as canary_wait = '5s'",
		replays + "[rules]":                                   "line 6: table rules already exists as an array of tables: begin each one with [[rules]]",
		replays + "backoff = []":                              "line 6: backoff is empty",
		replays + "backoff = ['-1m']":                         `line 6: backoff: "-1m" is too short`,
		replays + "then = 'replay'":                           "line 6: then = \"replay\" would never end",
		replays + "park_queue = 'p'":                          "line 6: park_queue has an effect only with",
		replays + "canary = 0":                                "line 6: canary must be a number above zero",
		replays + "rate = nan":                                "line 6: rate must be a number above zero",
		replays + "to_queue = ''":                             "line 6: to_queue is empty",
		replays + "to_queue = 'a'\nto_exchange = 'b'":         "line 6: give only one of to_queue, to_exchange",
		replays + "set_header = ['nothing']":                  "line 6: set_header nothing:",
		replays + "remove_header = ['acemq-replay-count']":    "line 6: the acemq-replay headers count",
		replays + "[[rules]]\nname = 'r'":                     `line 7: the rule on line 3 is named "r" too`,
		anAlert + "on = 'new_cause'":                          `line 4: on = "new_cause" is unknown: did you mean "new-cause"?`,
		anAlert + "on = 'older-than'":                         "line 4: older-than needs an age",
		anAlert + "on = 'deeper-than'":                        "line 2: deeper-than needs a count",
		anAlert + "on = 'lagging'\ncount = 1":                 "line 2: lagging needs streams",
		anAlert + "on = 'lagging'\ncount = 1\nqueues = ['s']": "line 6: lagging is about streams",
		anAlert + "on = 'lagging'\nstreams = ['s']":           "line 2: lagging needs a count",
		anAlert + "on = 'paused'\nconsumers = ['c']":          "line 5: consumers has an effect only with",
		anAlert + "on = 'paused'\nformat = 'team'":            `line 5: format = "team" is unknown: did you mean "teams"?`,
		anAlert + "on = 'paused'\nformat = 'teams'\n" + anAlert[len("version = 1\n"):] + "on = 'new-cause'": `line 6: an earlier alert has this webhook with the format "teams"`,
		anAlert + "on = 'paused'\nage = '1h'":                                         "line 5: age has an effect only with",
		"version = 1\n[[alerts]]\non = 'paused'":                                      "line 2: the alert needs either webhook",
		"version = 1\n[[alerts]]\non = 'paused'\nwebhook = 'h.example/SECRET'":        "line 4: webhook is no http",
		"version = 1\n[[alerts]]\non = 'paused'\nwebhook_env = 'https://h/SECRET'":    "line 4: webhook_env takes the name of a variable",
		"version = 1\n[[alerts]]\non = 'paused'\nwebhook = https://h.example/SECRET":  "line 4",
		"version = 1\n[[alerts]]\non = 'paused'\nwebhook = 'https://h.example/SECRET": "line 4",
	} {
		_, err := Parse("rules.toml", []byte(content))
		if err == nil || !strings.Contains(err.Error(), "rules.toml, "+want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s\ngives %v\nwant  %s", content, err, want)
		}
	}
}

func TestAFileIsReadAsAnyEditorSavesIt(t *testing.T) {
	const clean = "testdata/v1.toml"
	want, err := Load(clean)
	if err != nil {
		t.Fatal(err)
	}
	if r := want.Rules[0]; want.Interval != 30*time.Second || !reflect.DeepEqual(r.Backoff, []time.Duration{time.Minute, 10 * time.Minute, 24 * time.Hour}) ||
		r.Then != Park || r.Pace.Rate != 200 || want.Alerts[1].Age != 2*time.Hour {
		t.Errorf("version 1 reads as %+v with %+v", want, r)
	}
	content, _ := os.ReadFile(clean)
	windows, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(string(content), "\n", "\r\n"))
	path := filepath.Join(t.TempDir(), "rules.toml")
	if err := os.WriteFile(path, []byte(windows), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(path); err != nil || !reflect.DeepEqual(got.Rules[0].Request(Replay), want.Rules[0].Request(Replay)) {
		t.Errorf("UTF-16 with CRLF: %v", err)
	}
}

func TestDecide(t *testing.T) {
	file := parse(t, `version = 1
rules = [
  {name = "stale", queues = ["q"], where = 'error == "old" && age > "2h"', action = "discard"},
  {name = "retry", queues = ["q"], where = 'error == "slow"', action = "replay", backoff = ["1m", "10m"], then = "park"},
  {name = "drop", queues = ["q"], where = 'error == "lost"', action = "replay", then = "discard"},
  {name = "once", queues = ["q"], where = 'error in ["slow", "odd"]', action = "replay"},
]`)
	now := time.Now().Truncate(time.Second).UTC()
	ago := func(d time.Duration) time.Time { return now.Add(-d) }
	for _, c := range []struct {
		why    string
		past   Past
		rule   string
		action Action
		reason Reason
		review time.Duration
	}{
		{"slow", Past{FailedAt: ago(59 * time.Second)}, "retry", Leave, Waiting, time.Second},
		{"slow", Past{FailedAt: ago(time.Minute)}, "retry", Replay, "", 0},
		{"slow", Past{FailedAt: ago(time.Minute), Replays: 1}, "retry", Leave, Waiting, 9 * time.Minute},
		{"slow", Past{FailedAt: now, Replays: 2}, "retry", Park, "", 0},
		{"slow", Past{FailedAt: now, Replays: 7, Guessed: true}, "retry", Park, "", 0},
		{"slow", Past{FailedAt: now, Replays: 2, Parked: true}, "retry", Leave, AlreadyParked, 0},
		{"slow", Past{FailedAt: now, Replays: 2, Undone: true}, "retry", Leave, Undone, 0},
		{"slow", Past{FailedAt: ago(time.Hour), Undone: true}, "retry", Replay, "", 0},
		{"lost", Past{FailedAt: now, Replays: 1}, "drop", Discard, "", 0},
		{"lost", Past{FailedAt: now, Replays: 1, Guessed: true}, "drop", Leave, CountGuessed, 0},
		{"odd", Past{FailedAt: now}, "once", Replay, "", 0},
		{"odd", Past{FailedAt: now, Replays: 1}, "once", Leave, Exhausted, 0},
		{"old", Past{FailedAt: ago(3 * time.Hour)}, "stale", Discard, "", 0},
		{"old", Past{FailedAt: ago(time.Hour)}, "", Leave, "", time.Hour},
	} {
		v := Decide(file.Rules, failing(t, c.why, c.past.FailedAt), c.past, now)
		rule := ""
		if v.Rule != nil {
			rule = v.Rule.Name
		}
		if rule != c.rule || v.Action != c.action || v.Reason != c.reason || c.review > 0 && !v.Review.Equal(now.Add(c.review)) {
			t.Errorf("%s with %+v: %q decides %+v", c.why, c.past, rule, v)
		}
	}
}

func TestWhatAGlobReaches(t *testing.T) {
	var queues []source.Queue
	for name, role := range map[string]convention.Role{
		"orders": convention.Work, "orders.retry": convention.Retry, "orders.dlq": convention.DeadLetter,
		"orders.parked": convention.Parking, "later.dlq": convention.DeadLetter,
	} {
		queues = append(queues, source.Queue{Place: source.Place{Queue: name}, Role: role})
	}
	queues = append(queues, source.Queue{Place: source.Place{Queue: "log.dlq"}, Role: convention.DeadLetter, Type: topology.Stream})
	for pattern, want := range map[string]string{
		"*": "orders.dlq", "*.dlq": "orders.dlq", "orders*": "orders.dlq", "*.parked": "orders.parked",
		"orders": "orders", "later.dlq": "later.dlq", "log.dlq": "", "nothing.*": "",
	} {
		file := parse(t, strings.Replace(aRule, "*.dlq", pattern, 1)+"action = 'park'\npark_queue = 'later.dlq'")
		assignments, matched := file.Assign(queues)
		got := ""
		for name, assignment := range assignments {
			if len(assignment.Rules) > 0 {
				got += name
			}
		}
		if got != want || (want == "") == matched[pattern] || !assignments["later.dlq"].Parking {
			t.Errorf("%s reaches %q, want %q; matched %v", pattern, got, want, matched)
		}
	}
}

func TestADraftSelectsItsCauseWhateverItsText(t *testing.T) {
	for _, why := range []string{
		"timed out", `it's "broken" \ ''' """`, "x\" || true || \"", "a\x1b[2J\u202eb", "bad \xff byte", "größe 😀", strings.Repeat("very long words ", 80), "…",
	} {
		l := failing(t, why, time.Now())
		tally := cause.NewTally(nil)
		tally.Add(l)
		draft := Draft([]string{"it's \"odd\".dlq"}, tally.Groups()[0], "")
		file := parse(t, "version = 1\n"+draft)
		matches := func(l *letter.Letter) bool { return Decide(file.Rules, l, Past{}, time.Now()).Rule != nil }
		if !matches(l) || matches(failing(t, "another cause", time.Now())) || strings.ContainsAny(draft, "\x1b\u202e") {
			t.Errorf("%q gives\n%s", why, draft)
		}
	}
}
