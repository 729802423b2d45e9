// Package doctor finds where a vhost loses messages, and words the command that stops each loss.
// It changes nothing.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// Severity says how soon a finding needs attention.
type Severity string

const (
	// Error means that something fails, or that a message is lost whenever it takes that path.
	Error Severity = "error"
	// Warning means that messages are lost past a limit, after a time, or on an upgrade.
	Warning Severity = "warning"
)

// Finding is one problem. Its texts hold names from the broker, which are untrusted.
type Finding struct {
	Severity Severity `json:"severity"`
	// Vhost is set only in a report on several.
	Vhost string `json:"vhost,omitempty"`
	// Queue is empty for a problem of a connection, a node or a policy.
	Queue   string `json:"queue"`
	Problem string `json:"problem"`
	// Advice says what Fix does, and what must come before it.
	Advice remedy.Sentence `json:"advice"`
	// Fix is one line for a POSIX shell, as a rule on a node.
	Fix string `json:"fix"`
	// APIFix does the same through the management API, for a broker that gives no shell. It is empty
	// if the API cannot.
	APIFix string `json:"api_fix"`
	// Protectable means that protect is the cure.
	Protectable bool `json:"-"`

	imports *Definitions
	general inGeneral
}

// NoAPIFix stands in for an APIFix that is empty.
const NoAPIFix = "The management API cannot do this: use the provider's console, or ask the broker's administrator."

// Importable reports whether Diagnosis.Definitions has the whole fix.
func (f Finding) Importable() bool { return f.imports != nil }

func (f Finding) fixedBy(s step) Finding {
	f.Fix, f.APIFix, f.imports = s.onNode, s.overAPI, s.imports
	return f
}

// nameTheAPI runs on the operator's own machine.
var nameTheAPI = remedy.Command("doctor").With(remedy.ManagementURL, "http://HOST:15672").String()

// Diagnosis is all that was checked and found.
type Diagnosis struct {
	Connections []Connection `json:"connections"`
	// Queues is how many were examined.
	Queues   int       `json:"queues"`
	Findings []Finding `json:"findings"`
}

// Add takes in the report on one vhost of several. What holds for the whole broker, as an alarm does, is
// kept once.
func (r *Diagnosis) Add(vhost string, other Diagnosis) {
	r.Queues += other.Queues
	for _, c := range other.Connections {
		if !slices.Contains(r.Connections, c) {
			r.Connections = append(r.Connections, c)
		}
	}
	for _, f := range other.Findings {
		f.Vhost = vhost
		repeats := func(earlier Finding) bool {
			return f.Queue == "" && f.Problem == earlier.Problem && f.Fix == earlier.Fix
		}
		if !slices.ContainsFunc(r.Findings, repeats) {
			r.Findings = append(r.Findings, f)
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
}

// Examine checks the connections, the alarms and the topology. Errors come before warnings.
func Examine(ctx context.Context, b Broker) (Diagnosis, error) {
	r := Diagnosis{Connections: Connect(ctx, b), Findings: []Finding{}}
	for _, c := range r.Connections {
		if c.Status == Failed {
			r.Findings = append(r.Findings, c.finding(b))
		}
		if c.Kind == managementAPI && c.Status == Off {
			r.Findings = append(r.Findings, Finding{
				Severity: Warning, Problem: "alarms and queues were not examined, as the management API is switched off",
				Advice: remedy.Plain("Give its address."), Fix: nameTheAPI, APIFix: nameTheAPI,
			})
		}
	}
	if answered(r.Connections, managementAPI) {
		r.readAlarms(ctx, b.Cluster)
		if err := r.survey(ctx, b); err != nil {
			return r, err
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Queue, b.Queue))
	})
	return r, ctx.Err()
}

func (r *Diagnosis) survey(ctx context.Context, b Broker) error {
	inventory, err := b.Naming.Survey(ctx, b.Cluster)
	if err != nil {
		return err
	}
	inventory.FindLoops(ctx)
	found, err := hazards(ctx, b, inventory)
	r.Queues = len(inventory.Queues)
	r.Findings = append(r.Findings, found...)
	return err
}

func (r *Diagnosis) readAlarms(ctx context.Context, cluster topology.Cluster) {
	alarms, err := cluster.Alarms(ctx)
	if err != nil {
		r.Findings = append(r.Findings, Finding{
			Severity: Warning, Problem: "alarms were not examined: " + err.Error(), Advice: remedy.Plain("Ask a node."), Fix: "rabbitmq-diagnostics alarms",
		})
	}
	for _, alarm := range alarms {
		r.Findings = append(r.Findings, alarmFinding(alarm))
	}
}

func alarmFinding(a management.Alarm) Finding {
	f := Finding{
		Severity: Error,
		Problem:  fmt.Sprintf("node %s has a %s alarm, so the broker blocks every publisher, and so every replay", a.Node, a.Resource),
		Advice:   remedy.Plain("Free the resource. This shows what uses it."),
		Fix:      text.Shell("rabbitmq-diagnostics", "-n", a.Node, "status"),
	}
	switch a.Resource {
	case "memory":
		f.Advice = remedy.Plain("Drain queues or add memory. If the machine has room, this raises the limit to 70% until the node restarts.")
		f.Fix = text.Shell("rabbitmqctl", "-n", a.Node, "set_vm_memory_high_watermark", "0.7")
	case "disk":
		f.Advice = remedy.Plain("Free disk space. If more than 1 GB is free, this lowers the limit to that until the node restarts.")
		f.Fix = text.Shell("rabbitmqctl", "-n", a.Node, "set_disk_free_limit", "1GB")
	}
	return f
}
