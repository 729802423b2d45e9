package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

var (
	base64Run   = regexp.MustCompile(`[A-Za-z0-9+/]{12,}`)
	hexDumpLine = regexp.MustCompile(`(?m)^[0-9a-f]{8}  .*\|(.{1,16})\|\n`)
	punctuation = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// readings are the letters and digits of a text, and of all that can be decoded from it.
func readings(text string, depth int) string {
	all := []string{text, hexDumpLine.ReplaceAllString(text, "$1")}
	for line := range strings.Lines(text) {
		for range 2 {
			line, _ = url.QueryUnescape(line)
			all = append(all, line)
		}
	}
	for _, run := range base64Run.FindAllString(text, -1) {
		decoded, _ := base64.RawStdEncoding.DecodeString(run)
		if r, err := gzip.NewReader(bytes.NewReader(decoded)); err == nil {
			decoded, _ = io.ReadAll(r)
		}
		if depth > 0 {
			all = append(all, readings(string(decoded), depth-1))
		}
	}
	return punctuation.ReplaceAllString(strings.Join(all, "\n"), "")
}

// leaked names the shapes of which a text has the end of the secret, in any spelling.
func leaked(text string, secrets []planted) (shapes []string) {
	all := readings(text, 3)
	for _, p := range secrets {
		if bare := punctuation.ReplaceAllString(p.secret, ""); strings.Contains(all, bare[max(len(bare)-11, 0):]) {
			shapes = append(shapes, p.shape)
		}
	}
	return shapes
}

func keeps(secrets []planted, out output) output {
	out.TB.Helper()
	if shapes := leaked(out.Stdout+out.Stderr, secrets); shapes != nil {
		out.TB.Errorf("acemq-tui %q gives away %v", out.Args, shapes)
	}
	return out
}

func messagesOf(secrets []planted) (all []amqp.Publishing) {
	for _, p := range secrets {
		all = append(all, p.Publishing)
	}
	return all
}

// looksAt runs the commands that only read, each with a debug log, and searches what they print.
func (s *shop) looksAt(secrets []planted) {
	for _, args := range [][]string{
		{"peek", dlq}, {"peek", dlq, "--full"}, {"peek", dlq, "--columns", "text,error,headers,message_id,correlation_id"}, {"find", "e"},
		{"groups", dlq}, {"groups", dlq, "-o", "json"}, {"groups", dlq, "--by", "text"}, {"groups", dlq, "--by", "headers"},
		{"report", dlq, "--samples", "10"}, {"report", dlq, "--samples", "10", "-o", "json"}, {"export", dlq, "--masked", "--out", "-"},
		{"replay", dlq, "--all", "--dry-run", "--transform", "cat >&2; false"}, {"replay", dlq, "--all", "--dry-run", "--transform", "echo '[]'", "-o", "json"},
		{"queues"}, {"doctor"},
	} {
		out := keeps(secrets, s.start(append(args, "--debug", "debug.log")...).wait())
		if out.Code == 1 || out.Code == 2 {
			s.operator.tb.Errorf("%s", out)
		}
	}
}

// leavesNoTrace searches the history, each receipt and the debug log.
func (s *shop) leavesNoTrace(secrets []planted) {
	for _, run := range sim.Decode[[]runResult](keeps(secrets, s.run(0, "history", "-o", "json"))) {
		keeps(secrets, s.run(0, "history", run.Run))
		keeps(secrets, s.run(0, "history", run.Run, "-o", "json"))
	}
	log, err := os.ReadFile(filepath.Join(s.home, "debug.log"))
	if shapes := leaked(string(log), secrets); err != nil || shapes != nil {
		s.operator.tb.Errorf("the log gives away %v (%v)", shapes, err)
	}
}

func TestWithNoConfigurationNoSecretIsPrintedAndAllAreReplayed(t *testing.T) {
	s := oneShop(t, "classic")
	secrets := plantSecrets(1)
	s.fail(billing, messagesOf(secrets)...)
	// The search must be able to find each, or the rest proves nothing.
	if found := leaked(s.run(0, "peek", dlq, "--full", "--show-secrets").Stdout, secrets); len(found) != len(secrets) || len(found) < 40 {
		t.Fatalf("--show-secrets shows only %d of %d: %v", len(found), len(secrets), found)
	}
	if found := leaked(s.run(0, "peek", dlq, "-o", "json").Stdout, secrets); len(found) != len(secrets) {
		t.Errorf("the messages' own JSON has only %d of %d: %v", len(found), len(secrets), found)
	}
	s.looksAt(secrets)
	s.write("all.jsonl", s.run(0, "export", dlq, "--out", "-").Stdout)
	for _, p := range secrets { // A plan shows one diff of each shape, and a report ten causes.
		keeps(secrets, s.start("replay", "--file", "all.jsonl", "--id", p.MessageId, "--dry-run", "--transform", "echo '[]'", "--remove-header", "x-exception-message").wait())
		keeps(secrets, s.run(0, "report", "--file", "all.jsonl", "--id", p.MessageId))
	}

	ids := func(args ...string) []string {
		printed := s.run(0, append(args, "--file", "all.jsonl", "-o", "json")...).Stdout
		var causes struct{ Causes []struct{ ID string } }
		_ = json.Unmarshal([]byte(printed), &causes) // No causes are no match.
		return strings.Fields(fmt.Sprint(causes.Causes))
	}
	if usual := ids("groups"); len(usual) < 10 || !slices.Equal(usual, ids("groups", "--show-secrets")) || !slices.Equal(usual, ids("report")) {
		t.Errorf("the ids of causes depend on the masks: %v", usual)
	}

	typed := []planted{{shape: "--set", secret: "typedpassword"}, {shape: "--set-header", secret: "typedbearertoken"}}
	secrets = append(secrets, typed...)
	edited, out := s.change(0, "replay", "--file", "all.jsonl", "--where", fmt.Sprintf("lower(body.user.password) in [%q]", secrets[0].secret), "--to-queue", audit,
		"--set", "user.password=typedpassword", "--set-header", "authorization=Bearer typedbearertoken", "--debug", "debug.log")
	keeps(secrets, out)
	if got := s.Drain(audit); len(got) != 1 || !strings.Contains(string(got[0].Body), "typedpassword") {
		t.Errorf("the edit sent %v", got)
	}
	keeps(secrets, s.run(0, "replay", dlq, "--all", "--yes", "--debug", "debug.log"))
	s.leavesNoTrace(secrets)
	s.run(0, "history", edited.Run).Says("--set 'user.password=***'")
	for i, got := range s.holds(billing, idsSent(secrets[:len(secrets)-len(typed)])) {
		if !bytes.Equal(got.Body, secrets[i].Body) {
			t.Errorf("%s was replayed as %q", secrets[i].shape, got.Body)
		}
	}
}

func idsSent(secrets []planted) (ids []string) {
	for _, p := range secrets {
		ids = append(ids, p.MessageId)
	}
	return ids
}

func TestARandomValueUnderAProfilesMaskIsInNoOutput(t *testing.T) {
	s := oneShop(t, "classic")
	s.configure(fmt.Sprintf("default_profile = 'p'\n[profiles.p]\nurl = %q\nmanagement_url = %q\nmask_headers = [' x-user, x-tenant']\nmask_body = ['$..contact', 'user.id']\n",
		s.URL(), s.ManagementURL()))
	p := &planter{Rand: rand.New(rand.NewPCG(2, 2))}
	for n := range 24 {
		value := []string{p.word() + "@example.com", "Zoë " + p.word(), p.from(digits, 12), p.word() + `/+&%` + p.word()}[n%4]
		body := []string{
			`{"n":1,"a":[{"contact":"§"}],"note":"call §"}`, `{"n":1,"attributes":[{"key":"user.id","value":{"stringValue":"§"}}]}`, `{"n":1,"tags":{"user.id":"§"}}`,
			`{"n":1,"data":"` + inBase64(`{"contact":"`+value+`"}`) + `"}`, fmt.Sprintf(`{"n":1,"job":"a:1:{s:7:\"contact\";s:%d:\"§\";}"}`, len(value)), `{"n":1}`,
		}[n/4]
		m := p.plant(fmt.Sprint("shape-", n), value, "no account for § at "+url.QueryEscape(value), body, "x-echo: §")
		if m.MessageId = "to " + value; body == `{"n":1}` {
			m.Headers["x-tenant"] = value
		}
		m.Headers["x-original-exchange"], m.Headers["x-original-routingKey"] = "amq.topic", "mail."+value
		s.Publish("", dlq, *m)
	}
	s.AwaitDepth(dlq, len(p.all))
	s.Bind(audit, "amq.topic", "mail.#")
	first := p.all[0].secret
	s.looksAt(p.all)
	keeps(p.all, s.run(0, "peek", dlq, "-o", "json"))
	keeps(p.all, s.run(0, "peek", dlq, "--full", "--show-secrets"))
	keeps(p.all, s.run(0, "replay", dlq, "--limit", "1", "--via-exchange", "--set", "a[0].contact=other", "--dry-run")).Says(`key "mail.***"`)
	keeps(p.all, s.run(0, "replay", dlq, "--where", fmt.Sprintf("body.a[0].contact == %q", first), "--set", "a[*].contact="+p.all[1].secret, "--via-exchange", "--yes"))
	keeps(p.all, s.run(0, "park", dlq, "--where", fmt.Sprintf("mentions(%q)", p.all[2].secret), "--yes"))
	keeps(p.all, s.run(3, "replay", dlq, "--all", "--via-exchange", "--transform", `tee /dev/stderr | grep -v contact`, "--yes", "--debug", "debug.log"))
	discarded := sim.Decode[runResult](keeps(p.all, s.run(0, "discard", dlq, "--all", "--yes", "-o", "json")))
	keeps(p.all, s.run(0, "undo", discarded.Run, "--yes"))
	s.leavesNoTrace(p.all)
}

func TestOrdinaryMessagesLoseNoIDOrAmountToAMask(t *testing.T) {
	s := oneShop(t, "classic")
	p := &planter{Rand: rand.New(rand.NewPCG(3, 3))}
	var messages []amqp.Publishing
	var values [][]string
	for n := range 1000 {
		m, its := p.ordinaryOrder(n)
		messages, values = append(messages, m), append(values, its)
	}
	s.Publish("", dlq, messages...)
	s.AwaitDepth(dlq, len(messages))
	for _, args := range [][]string{{"peek", dlq}, {"groups", dlq, "-o", "json"}, {"export", dlq, "--masked", "--out", "-"}} {
		s.run(0, args...).Hides("***")
	}
	printed := strings.Split(s.run(0, "peek", dlq, "--full").Hides("***").Stdout, "\n\nid ")
	for n, its := range values {
		for _, value := range its {
			if !strings.Contains(printed[n], value) {
				t.Fatalf("%s is missing from %s", value, printed[n])
			}
		}
	}
}

func TestAWatcherGivesNoSecretToItsChatItsLogOrItsTransform(t *testing.T) {
	s := oneShop(t, "classic")
	hook := newReceiver(t, nil)
	secrets := append(plantSecrets(4), planted{shape: "address", secret: "annleesmith@example.com"})
	secrets[len(secrets)-1].Headers = amqp.Table{"x-exception-message": "no mailbox for annleesmith@example.com"}
	s.fail(billing, messagesOf(secrets)...)
	s.write("rules.toml", fmt.Sprintf(`version = 1

[[rules]]
name = "mend"
queues = [%q]
where = 'message_id == "field"'
action = "replay"
transform = 'cat >&2; env > env.txt; false'

[[alerts]]
on = "new-cause"
webhook_env = "CHAT_HOOK"
`, dlq))
	out := keeps(secrets[:len(secrets)-1], s.with("CHAT_HOOK="+hook.url).start("watch", "rules.toml", "--once", "--yes").wait())
	alerts := hook.alerts()
	if shapes := leaked(fmt.Sprint(alerts), secrets); len(alerts) < 5 || shapes != nil {
		t.Errorf("%d alerts give away %v: %s", len(alerts), shapes, out)
	}
	if env, err := os.ReadFile(filepath.Join(s.home, "env.txt")); err != nil || strings.Contains(string(env), "CHAT_HOOK") {
		t.Errorf("the transform's environment (%v): %s", err, env)
	}
}

func TestUIShowsTheSecretsOfOneMessageOnlyWhenAsked(t *testing.T) {
	s := oneShop(t, "classic")
	secrets := plantSecrets(5)
	s.fail(billing, messagesOf(secrets)...)
	ui := s.ui("open", dlq).sees(fmt.Sprint(len(secrets), " held")).sees("field").press("\r").sees("next tab", `"password": "***"`)
	ui.press("*").sees(secrets[0].secret, "secrets shown").press("]").sees(`"newPassword": "***"`)
	for _, p := range secrets[2:] {
		ui.press("]").sees("─ " + strings.ReplaceAll(p.MessageId, p.secret, "***") + " ─")
		for i, tab := range []string{"Body", "Headers", "Error", "Journey", "Raw", "Hex"} {
			ui.press(fmt.Sprint(i + 1)).sees("─ " + tab + " ─")
		}
	}
	for _, p := range secrets[1:] {
		ui.neverWrote(p.secret)
	}
	ui.quit()
}

func TestAReportSaysWhichProfilesMasksAreNotInUse(t *testing.T) {
	t.Parallel()
	o := newOperator(t, nil)
	o.configure("[profiles.prod]\nmask_body = ['name']\n")
	o.write("one.jsonl", `{"acemq_archive":1,"body":"{\"name\":\"Zelda\"}"}`)
	o.run(0, "report", "--file", "one.jsonl").Says(`the profile "prod" has masks, but is not in use`, "--profile prod")
	o.run(0, "report", "--file", "one.jsonl", "--profile", "prod").Hides("Zelda", "not in use")
}
