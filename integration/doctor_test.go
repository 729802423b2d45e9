package integration

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

type finding struct {
	Severity, Queue, Problem, Fix string
	APIFix                        string `json:"api_fix"`
}

// doctor returns the findings, of which there must be some.
func (o *operator) doctor(args ...string) []finding {
	o.tb.Helper()
	return sim.Decode[struct{ Findings []finding }](o.run(3, append([]string{"doctor", "-o", "json"}, args...)...)).Findings
}

// expectFindings wants, for each queue, one finding for each of its texts and no other.
func expectFindings(t *testing.T, found []finding, want map[string][]string) {
	t.Helper()
	want = maps.Clone(want)
	for _, f := range found {
		i := slices.IndexFunc(want[f.Queue], func(text string) bool { return strings.Contains(f.Problem, text) })
		if i < 0 || f.Fix == "" {
			t.Errorf("unexpected: %+v", f)
			continue
		}
		want[f.Queue] = slices.Concat(want[f.Queue][:i], want[f.Queue][i+1:])
	}
	for queue, texts := range want {
		if len(texts) > 0 {
			t.Errorf("%q: no finding says %q", queue, texts)
		}
	}
}

func deadLettering(exchange, key string, more ...amqp.Table) amqp.Table {
	args := amqp.Table{"x-dead-letter-exchange": exchange}
	if key != "" {
		args["x-dead-letter-routing-key"] = key
	}
	for _, table := range more {
		maps.Copy(args, table)
	}
	return args
}

// declarePlain leaves x-queue-type out, as most applications do. Only 4.x then fills it in.
func declarePlain(t *testing.T, v *brokertest.Vhost, name string, durable bool, args amqp.Table) {
	t.Helper()
	if _, err := v.Channel().QueueDeclare(name, durable, false, false, false, args); err != nil {
		t.Fatal(err)
	}
}

// acemqFamily declares a work queue as AceMQ does, but for the members to leave out.
func acemqFamily(t *testing.T, v *brokertest.Vhost, work, queueType string, leaveOut ...string) {
	t.Helper()
	v.Exchange("acemq.dlx", "direct", nil)
	v.Exchange("acemq.retry", "direct", nil)
	v.Queue(work, queueType, deadLettering("acemq.dlx", work+".dlq"))
	v.Bind(work, "acemq.retry", work)
	for ending, ttl := range map[string]int{".dlq": 0, ".parked": 0, ".retry.40s": 40_000, ".retry.5m": 300_000} {
		switch {
		case slices.Contains(leaveOut, ending):
		case ttl > 0:
			declarePlain(t, v, work+ending, true, deadLettering("acemq.retry", work, amqp.Table{"x-message-ttl": ttl}))
		default:
			declarePlain(t, v, work+ending, true, nil)
			v.Bind(work+ending, "acemq.dlx", work+ending)
		}
	}
}

func TestDoctorFindsNothingInAHealthyVhost(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		acemqFamily(t, s.Vhost, "invoices", "quorum")
		s.Queue("mail", "classic", deadLettering("", "mail.wait"))
		s.Queue("mail.wait", "classic", deadLettering("", "mail", amqp.Table{"x-message-ttl": 5000}))
		s.Queue("delay_mail_1000", "classic", deadLettering("", "mail", amqp.Table{"x-message-ttl": 1000, "x-expires": 600_000}))
		s.Queue("prices", "classic", amqp.Table{"x-message-ttl": 1000, "x-max-length": 1, "x-expires": 600_000})
		s.Queue("other.retry.40s", "classic", deadLettering("", "prices", amqp.Table{"x-message-ttl": 1}))
		s.Exchange("unbound", "direct", amqp.Table{"alternate-exchange": "amq.fanout"})
		s.Bind(dlq, "amq.fanout", "")
		s.Queue("alternate", "classic", deadLettering("unbound", ""))
		if _, err := s.Channel().QueueDeclare("", false, true, true, false, nil); err != nil {
			t.Fatal(err)
		}
		closed := "--stream-address=127.0.0.1:1"
		s.run(0, "doctor", closed, "--read-only").Says("unused", "No findings in 16 queues")

		s.Queue("log", "stream", nil)
		s.run(0, "doctor", "-o", "json").Says(`"findings": []`)
		expectFindings(t, s.doctor(closed), map[string][]string{"": {"stream port 127.0.0.1:1"}})
		expectFindings(t, s.doctor("--url", s.URL(), "--url", "amqp://guest:guest@127.0.0.1:1/"+s.Name), map[string][]string{"": {"127.0.0.1:1"}})
		expectFindings(t, s.doctor("--management-url", "none"), map[string][]string{"": {"not examined"}})
	})
}

// oddName would do harm in a fix that did not quote it.
const oddName = `-it's $(touch pwned); "a+b"`

// seedHazards returns what doctor should say of each queue.
func seedHazards(t *testing.T, v *brokertest.Vhost) map[string][]string {
	policy := func(name, pattern, definition string) {
		v.API("PUT", "policies/"+v.Name+"/"+name, fmt.Sprintf(`{"pattern":%q,"priority":5,"definition":%s}`, pattern, definition), nil)
	}
	v.Exchange("dlx", "direct", nil)
	v.Queue(oddName, "classic", deadLettering("gone", ""))
	v.Queue("unbound", "classic", deadLettering("dlx", "nobody"))
	v.Queue("partly", "classic", deadLettering("dlx", ""))
	v.Bind("partly", "amq.direct", "a")
	v.Bind("partly", "amq.direct", "b")
	v.Queue("partly.dlq", "classic", amqp.Table{"x-max-length": 1})
	v.Bind("partly.dlq", "dlx", "a")
	policy("capped", "^limited", `{"max-length":1000,"overflow":"reject-publish"}`)
	v.Queue("limited", "quorum", amqp.Table{"x-delivery-limit": 3})
	policy("tidy", "^tidy", `{"message-ttl":60000,"delivery-limit":5,"expires":3600000,"max-length":77,"overflow":"reject-publish"}`)
	v.Queue("tidy.dlq", "quorum", nil)
	v.Queue("tidy.work", "quorum", deadLettering("", "tidy.dlq"))
	v.Queue("expiring", "classic", deadLettering("dlx", "a", amqp.Table{"x-expires": 3_600_000}))
	v.Bind("expiring", "amq.topic", "kept.#")
	acemqFamily(t, v, "ace", "classic", ".dlq", ".parked", ".retry.40s")
	v.Queue("ace.retry.40s", "classic", deadLettering("acemq.retry", "ace", amqp.Table{"x-message-ttl": 4000}))
	want := map[string][]string{
		oddName: {`"gone" does not exist`}, "unbound": {`"nobody" nowhere`}, "partly": {`["b"] nowhere`}, "partly.dlq": {"drop-head"},
		"limited": {"delivery limit of 3 and no dead-letter exchange"}, "tidy.dlq": {"delivery limit of 5", "TTL", "x-expires"},
		"tidy.work": {"x-expires"}, "expiring": {"x-expires"}, "ace": {`"ace.dlq" nowhere`, `no "ace.parked"`},
		"ace.retry.40s": {"x-message-ttl is 4000, not 40000"},
	}
	if strings.HasPrefix(v.Version, "3.") { // 4.x refuses such a policy.
		policy("mirror", "^unbound$|^spare", `{"ha-mode":"all","ha-sync-mode":"automatic","max-length":9}`)
		want[""] = []string{`"mirror" mirrors`}
	}
	return want
}

func TestDoctorFindsEachHazard(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		want := seedHazards(t, v)
		if !v.AtLeast(4, 3) { // It refuses such a queue.
			declarePlain(t, v, "transient", false, nil)
			want["transient"] = []string{"transient"}
		}
		acemqFamily(t, v, "bare", "classic", ".retry.40s", ".retry.5m", ".parked")
		v.Queue("bare.parked", "quorum", nil)
		v.Queue("default", "quorum", nil)
		v.Queue("default.dlq", "quorum", nil)
		want["bare"], want["bare.parked"] = []string{"no rung"}, []string{`"quorum", not "classic"`}
		if !strings.HasPrefix(v.Version, "3.") {
			want["default"], want["default.dlq"] = []string{"limit of 20"}, []string{"limit of 20"}
		}
		o := newOperator(t, v)
		expectFindings(t, o.doctor(), want)
		o.run(3, "doctor").Says("error: unbound: its dead-letter exchange", "rabbitmqctl set_policy", "changed nothing")
	})
}

// fixer runs a finding's fix as it is printed.
type fixer func(t *testing.T, o *operator, f finding) ([]byte, error)

// fix has a rabbitmqctl that reaches this node.
func (n *ownNode) fix(t *testing.T, o *operator, f finding) ([]byte, error) {
	script, err := filepath.Abs("../scripts/broker")
	if err != nil {
		t.Fatal(err)
	}
	shim := fmt.Sprintf("rabbitmqctl() { TMPDIR=%q %q ctl %s \"$@\"; }\n", os.Getenv("TMPDIR"), script, n.name)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", shim+f.Fix)
	cmd.Dir, cmd.Env = o.home, append(os.Environ(), "TMPDIR="+os.Getenv("BROKER_FILES"))
	return cmd.CombinedOutput()
}

func fixOverAPI(t *testing.T, o *operator, f finding) ([]byte, error) {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", cmp.Or(f.APIFix, "false"))
	cmd.Dir, cmd.Env = o.home, o.with("ACEMQ_PASSWORD=guest").env
	return cmd.CombinedOutput()
}

// all skips a fix that repeats the one before it.
func (fix fixer) all(t *testing.T, o *operator, found []finding) {
	t.Helper()
	for _, f := range slices.CompactFunc(found, func(a, b finding) bool { return a.Fix == b.Fix }) {
		if out, err := fix(t, o, f); err != nil {
			t.Fatalf("%+v: %v\n%s", f, err, out)
		}
	}
}

func TestDoctorsFixesWorkOverTheAPI(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) { fixer(fixOverAPI).cures(t, v) })
}

func TestDoctorsDefinitionsCureAllButWhatMustBeDeleted(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		seedHazards(t, v)
		o := newOperator(t, v)
		o.run(3, "doctor", "--definitions", "fixes.json").Says("Import fixes.json", "curl").Hides("rabbitmqctl", "guest:guest")
		o.run(4, "doctor", "--definitions", "fixes.json").Says("exists")
		file, err := os.ReadFile(filepath.Join(o.home, "fixes.json"))
		if err != nil {
			t.Fatal(err)
		}
		v.API("POST", "definitions/"+v.Name, string(file), nil)
		expectFindings(t, o.doctor(), map[string][]string{"expiring": {"x-expires"}, "ace.retry.40s": {"x-message-ttl is 4000"}})
	})
}

func TestDoctorKnowsThatAtLeastOnceKeepsDeadLetters(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		careful := amqp.Table{"x-dead-letter-strategy": "at-least-once"}
		v.Queue("keeps", "quorum", deadLettering("gone", "", careful, amqp.Table{"x-overflow": "reject-publish"}))
		v.Queue("drops", "quorum", deadLettering("gone", "", careful))
		expectFindings(t, newOperator(t, v).doctor(), map[string][]string{"keeps": {"pile up inside it"}, "drops": {"is dropped"}})
	})
}

func (n *ownNode) doctorsFixes(t *testing.T) { fixer(n.fix).cures(t, n.NewVhost(t)) }

func (fix fixer) cures(t *testing.T, v *brokertest.Vhost) {
	o := newOperator(t, v)
	seedHazards(t, v)
	found := o.doctor()

	// A fix that declares a queue anew must not take a held message with it.
	v.Publish("", "expiring", orders(0, 1)...)
	holder := v.Channel()
	v.Hold(holder, "expiring", 1)
	if out, err := fix(t, o, found[slices.IndexFunc(found, func(f finding) bool { return f.Queue == "expiring" })]); err == nil {
		t.Fatalf("the fix deleted a queue that was not empty: %s", out)
	}
	_ = holder.Close()
	v.AwaitDepth("expiring", 1)
	v.Drain("expiring")

	fix.all(t, o, found)
	brokertest.Eventually(t, "the imports have ended", func() bool { return o.start("doctor").wait().Code == 0 })
	if _, err := os.Stat(filepath.Join(o.home, "pwned")); err == nil {
		t.Error("a queue's name ran as a command")
	}

	// The broker's own word that each queue kept the rest of its policy.
	for queue, length := range map[string]int{"limited": 1000, "tidy.dlq": 77, "tidy.work": 77} {
		brokertest.Eventually(t, queue+" has its new policy and its old length limit", func() bool {
			var q struct {
				Policy     string
				Definition struct {
					MaxLength int `json:"max-length"`
				} `json:"effective_policy_definition"`
			}
			v.API("GET", "queues/"+v.Name+"/"+queue, "", &q)
			return q.Policy == "doctor-"+queue && q.Definition.MaxLength == length
		})
	}
	for _, path := range []struct{ exchange, key, queue, grave string }{
		{"", oddName, oddName, oddName + ".dlq"},
		{"", "unbound", "unbound", "unbound.dlq"},
		{"", "limited", "limited", "limited.dlq"},
		{"", "ace", "ace", "ace.dlq"},
		{"amq.direct", "b", "partly", "partly.dlq"},
		{"amq.topic", "kept.x", "expiring", "partly.dlq.parked"}, // It pushes the one before it out.
	} {
		v.Publish(path.exchange, path.key, orders(0, 1)...)
		v.Reject(path.queue, 1)
		v.AwaitDepth(path.grave, 1)
	}
}

func (n *ownNode) doctorsAlarm(t *testing.T) {
	o := newOperator(t, n.NewVhost(t))
	n.script(t, "ctl", "set_vm_memory_high_watermark", "0.0001")
	brokertest.Eventually(t, "doctor sees the alarm", func() bool { return o.start("doctor").wait().Code == 3 })
	found := o.doctor()
	expectFindings(t, found, map[string][]string{"": {"memory alarm"}})
	fixer(n.fix).all(t, o, found)
	brokertest.Eventually(t, "the alarm is gone", func() bool { return o.start("doctor").wait().Code == 0 })
}
