package integration

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.yaml.in/yaml/v3"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

const deployment = "../docs/watch/"

// prometheus starts a real server that scrapes a target under the manual's alert rules, and returns its API.
func (o *operator) prometheus(target string) (api string) {
	tb := o.tb
	tb.Helper()
	program, err := exec.CommandContext(tb.Context(), "../scripts/prometheus").Output()
	if err != nil {
		tb.Fatalf("scripts/prometheus: %v", err)
	}
	free, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	_ = free.Close()
	alerts, _ := filepath.Abs(deployment + "prometheus-alerts.yaml")
	config := o.write("prometheus.yaml", fmt.Sprintf(
		"global: {scrape_interval: 1s}\nrule_files: [%q]\nscrape_configs: [{job_name: watch, static_configs: [{targets: [%q]}]}]\n", alerts, target))
	var log transcript
	server := exec.CommandContext(tb.Context(), strings.TrimSpace(string(program)), "--config.file", config,
		"--storage.tsdb.path", filepath.Join(o.home, "tsdb"), "--web.listen-address", free.Addr().String())
	server.Stderr = &log
	if err := server.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if _ = server.Wait(); tb.Failed() {
			tb.Logf("Prometheus said: %s", &log)
		}
	})
	return "http://" + free.Addr().String() + "/api/v1/"
}

func TestPrometheusScrapesAWatcherAndOneNewCauseGivesOneAlert(t *testing.T) {
	s := oneShop(t, "classic")
	hook := newReceiver(t, nil)
	s.Queue("payments.dlq", "classic", nil)
	s.write(rulesFile, briskly+ruleFor("known", `error contains "timed out"`, "discard")+hook.on("new-cause"))
	s.Publish("", dlq, erring(0, 5, "gateway timed out")...)
	d := s.watching()
	api := s.prometheus(d.address)
	for n := range 4 {
		queue := []string{dlq, "payments.dlq"}[n%2]
		s.Publish("", queue, erring(n, 1, fmt.Sprintf("java.lang.IllegalStateException: no carrier for order %d", 1000+n))...)
		d.passes(2)
	}

	for query, want := range map[string]string{
		`up`: "1", `acemq_dead_letters{queue="orders.dlq"}`: "2", `acemq_actions_total{rule="known",action="discard"}`: "5",
		`acemq_oldest_dead_letter_seconds{queue="payments.dlq"} > bool 0`: "1", `time() - acemq_last_pass_timestamp_seconds < bool 30`: "1",
	} {
		brokertest.Eventually(t, "Prometheus has "+query, func() bool {
			var answer struct {
				Data struct {
					Result []struct{ Value [2]json.RawMessage }
				}
			}
			_, body := fetch(t, api+"query?query="+url.QueryEscape(query))
			return json.Unmarshal([]byte(body), &answer) == nil && len(answer.Data.Result) == 1 && string(answer.Data.Result[0].Value[1]) == `"`+want+`"`
		})
	}
	if _, loaded := fetch(t, api+"rules"); !strings.Contains(loaded, "DeadLetterWatcherStalled") {
		t.Errorf("Prometheus has not loaded the alert rules: %s", loaded)
	}
	if _, page := fetch(t, "http://"+d.address+"/metrics"); strings.Contains(page, "carrier") || strings.Contains(page, "gateway") {
		t.Errorf("the metrics have a message's text: %s", page)
	}
	if a := hook.gets(t, 1)[0]; a.Event != "new-cause" || a.Queue != dlq || !strings.Contains(a.Text, "IllegalStateException: no carrier") {
		t.Errorf("the alert is %s", a.body)
	}
	for line := range strings.Lines(d.stop().Stderr) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has %s", line)
		}
	}
	s.run(0, "watch", rulesFile, "--once", "--yes")
	hook.gets(t, 1)
}

func TestAMonitorAlertsOnDepthAndAgeOncePerEpisode(t *testing.T) {
	s := oneShop(t, "classic")
	hook := newReceiver(t, nil)
	s.write(rulesFile, briskly+hook.on("deeper-than", "count = 3")+hook.on("older-than", `age = "2s"`))
	s.fail(billing, orders(0, 3)...)
	d := s.watching("--read-only")
	if a := hook.gets(t, 1)[0]; a.Event != "older-than" {
		t.Errorf("the alert is %s", a.body)
	}
	s.Publish("", dlq, orders(3, 1)...)
	if a := hook.gets(t, 2)[1]; a.Event != "deeper-than" || a.Count != 4 {
		t.Errorf("the alert is %s", a.body)
	}
	d.stop()
	s.Publish("", dlq, orders(4, 1)...)
	s.run(0, "watch", rulesFile, "--once")
	hook.gets(t, 2)

	s.holds(dlq, ids(5))
	s.awaitStatistic("messages", 0)
	s.run(0, "watch", rulesFile, "--once")
	hook.resolves(t, "more than 3 messages")
	s.Publish("", dlq, orders(0, 4)...)
	s.run(0, "watch", rulesFile, "--once")
	hook.gets(t, 3)
}

func TestALaggingConsumerIsOneAlertAndOneWhenItHasCaughtUp(t *testing.T) {
	eachStream(t, func(t *testing.T, s *shop) {
		hook := newReceiver(t, nil)
		s.Publish("", "log", orders(0, 500)...)
		for _, offset := range []string{"billing=100", "audit=50"} {
			s.run(0, "stream", "offsets", "log", "--set", offset, "--yes", "--allow", "running-consumer")
		}
		s.write(rulesFile, briskly+hook.on("lagging", `streams = ["log"]`, `consumers = ["biling"]`, "count = 100"))
		s.run(1, "watch", rulesFile, "--once").Says(`no stored offset of the consumer "biling"`)
		s.write(rulesFile, briskly+hook.on("lagging", `streams = ["l*", "log"]`, `consumers = ["bill*"]`, "count = 100"))
		d := s.watching("--read-only")
		d.shows(fmt.Sprintf(`acemq_stream_lag{consumer="billing",stream="log",vhost=%q}`, s.Name), 399)
		if a := hook.gets(t, 1)[0]; a.Event != "lagging" || a.Queue != "log" || a.Count != 399 || !strings.Contains(a.Text, "billing is 399 messages behind") {
			t.Errorf("the alert is %s", a.body)
		}
		s.run(0, "stream", "offsets", "log", "--set", "billing=450", "--yes", "--allow", "running-consumer")
		hook.resolves(t, "log for billing")
		d.stop()

		// Without the management API, the names are found in the stream.
		s.write(rulesFile, briskly+hook.on("lagging", `streams = ["log"]`, "count = 100"))
		s.with("ACEMQ_MANAGEMENT_URL=none").run(0, "watch", rulesFile, "--once")
		if a := hook.gets(t, 2)[1]; !strings.Contains(a.Text, "audit is 449 messages behind") {
			t.Errorf("the alert is %s", a.body)
		}
	})
}

func TestAnAlertIsMaskedAndInertAndItsWebhookStaysSecret(t *testing.T) {
	s := oneShop(t, "classic")
	var tries atomic.Int32
	flaky := newReceiver(t, func(*http.Request) int {
		if tries.Add(1) == 1 {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	hanging := newReceiver(t, func(r *http.Request) int {
		<-r.Context().Done()
		return http.StatusGatewayTimeout
	})
	s.configure(fmt.Sprintf("[profiles.masked]\nurl = %q\nmanagement_url = %q\nmask_headers = [\"x-failure-reason\"]\n", s.URL(), s.ManagementURL()))
	s.write(rulesFile, briskly+ruleFor("junk", "body.n == 9", "discard")+hanging.on("new-cause")+
		"[[alerts]]\non = \"new-cause\"\nwebhook_env = \"HOOK\"\n"+
		"[[alerts]]\non = \"new-cause\"\nwebhook = \"http://"+hangingUp(t)+"/"+webhookSecret+"\"\n")
	s.Publish("", dlq, erring(0, 1, "bad <!channel> @here [see](x) shop.example `ok`")...)
	s.Publish("", dlq, amqp.Publishing{Headers: amqp.Table{"x-failure-reason": "Grace Hopper has no account"}})

	d := s.with("HOOK="+flaky.url).watching("--profile", "masked")
	for _, a := range flaky.gets(t, 2) {
		if found := regexp.MustCompile("Hopper|<!|@here|]\\(|shop\\.example|`").FindString(a.Text + a.Cause); found != "" {
			t.Errorf("%q is in %s", found, a.body)
		}
	}
	s.Publish("", dlq, orders(9, 1)...)
	d.shows(`acemq_actions_total{action="discard",rule="junk"}`, 1)
	if strings.Contains(d.stderr.String(), "did not answer in time") {
		t.Error("the pass waited for the receiver that hangs")
	}
	d.stop().Says("500 Internal Server Error", "the connection to the receiver failed").Hides(webhookSecret, "Hopper")

	err := filepath.WalkDir(filepath.Join(s.home, "state"), func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), webhookSecret) || strings.Contains(string(content), "Hopper") {
			t.Errorf("%s has a secret", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// validator returns a command of a program that .ci/run installs, but that not every system has.
func validator(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed", program)
	}
	return exec.CommandContext(t.Context(), program, args...)
}

func readDeployment(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(deployment + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestTheDeploymentFilesAreValid(t *testing.T) {
	// accepts has the binary check a command line and a rules file, short of reaching a broker.
	accepts := func(t *testing.T, rules string, args []string) {
		o := newOperator(t, nil)
		args[1] = o.write(rulesFile, rules)
		o.run(0, append(args, "--dry-run", "--file", o.write("empty.jsonl", ""))...)
	}
	t.Run("systemd", func(t *testing.T) {
		unit := readDeployment(t, "acemq-tui-watch.service")
		accepts(t, readDeployment(t, rulesFile), strings.Fields(regexp.MustCompile(`ExecStart=\S+(.*)`).FindStringSubmatch(unit)[1]))
		installed := newOperator(t, nil).write("acemq-tui-watch.service", strings.Replace(unit, "ExecStart=acemq-tui", "ExecStart="+binary, 1))
		// It only warns of an unknown key, so any word of the unit is a failure.
		if out, err := validator(t, "systemd-analyze", "verify", installed).CombinedOutput(); err != nil || strings.Contains(string(out), "acemq") {
			t.Errorf("%v: %s", err, out)
		}
	})
	t.Run("kubernetes", func(t *testing.T) {
		var manifest struct {
			Data map[string]string
			Spec struct {
				Template struct {
					Spec struct{ Containers []struct{ Args []string } }
				}
			}
		}
		for documents := yaml.NewDecoder(strings.NewReader(readDeployment(t, "kubernetes.yaml"))); manifest.Spec.Template.Spec.Containers == nil; {
			if err := documents.Decode(&manifest); err != nil {
				t.Fatal(err)
			}
		}
		accepts(t, manifest.Data[rulesFile], manifest.Spec.Template.Spec.Containers[0].Args)
	})
	t.Run("promtool", func(t *testing.T) {
		for _, args := range [][]string{{"check", "rules", deployment + "prometheus-alerts.yaml"}, {"test", "rules", "testdata/watch-alerts.yaml"}} {
			if out, err := validator(t, "promtool", args...).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		}
		s := oneShop(t, "classic")
		s.write(rulesFile, briskly+retrying(`"0s"`))
		s.Publish("", dlq, orders(0, 1)...)
		d := s.watching()
		d.shows(s.series("acemq_stuck_dead_letters"), 1)
		_, page := fetch(t, "http://"+d.address+"/metrics")
		check := validator(t, "promtool", "check", "metrics")
		check.Stdin = strings.NewReader(page)
		if out, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
		d.stop()
	})
	t.Parallel()
}
