package doctor

import (
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/text"
)

// Definitions is a file that the management UI, the API and rabbitmqctl import_definitions all take.
// An import adds and replaces, but removes nothing.
type Definitions struct {
	Policies  []policyDefinition   `json:"policies,omitempty"`
	Exchanges []exchangeDefinition `json:"exchanges,omitempty"`
	Queues    []queueDefinition    `json:"queues,omitempty"`
	Bindings  []bindingDefinition  `json:"bindings,omitempty"`
}

type policyDefinition struct {
	Vhost string `json:"vhost"`
	protect.Policy
}

type queueDefinition struct {
	Vhost      string            `json:"vhost"`
	Name       string            `json:"name"`
	Durable    bool              `json:"durable"`
	AutoDelete bool              `json:"auto_delete"`
	Arguments  topology.Settings `json:"arguments"`
}

type exchangeDefinition struct {
	queueDefinition
	Type string `json:"type"`
}

type bindingDefinition struct {
	Vhost       string            `json:"vhost"`
	Source      string            `json:"source"`
	Destination string            `json:"destination"`
	Type        string            `json:"destination_type"`
	Key         string            `json:"routing_key"`
	Arguments   topology.Settings `json:"arguments"`
}

// Definitions returns the fixes of the findings that are Importable, as one file.
func (r Diagnosis) Definitions() (all Definitions) {
	for _, f := range r.Findings {
		if f.imports != nil {
			all.add(*f.imports)
		}
	}
	return all
}

func (d *Definitions) add(more Definitions) {
	d.Policies = appendNew(d.Policies, more.Policies)
	d.Exchanges = appendNew(d.Exchanges, more.Exchanges)
	d.Queues = appendNew(d.Queues, more.Queues)
	d.Bindings = appendNew(d.Bindings, more.Bindings)
}

// appendNew leaves out what several fixes have in common, such as a queue's one policy.
func appendNew[T policyDefinition | exchangeDefinition | queueDefinition | bindingDefinition](have, more []T) []T {
	for _, item := range more {
		if !slices.ContainsFunc(have, func(other T) bool { return reflect.DeepEqual(item, other) }) {
			have = append(have, item)
		}
	}
	return have
}

// declare is the step that declares exchanges, queues and bindings.
func (v *vhostCheck) declare(d Definitions) step {
	// One request for each needs only permissions in the vhost, where an import needs an administrator.
	var calls []string
	for _, e := range d.Exchanges {
		calls = append(calls, v.api.send(http.MethodPut, encode(e), "exchanges", v.name, e.Name))
	}
	for _, q := range d.Queues {
		calls = append(calls, v.api.send(http.MethodPut, encode(q), "queues", v.name, q.Name))
	}
	for _, b := range d.Bindings {
		calls = append(calls, v.api.send(http.MethodPost, encode(b), "bindings", v.name, "e", b.Source, "q", b.Destination))
	}
	if len(calls) == 0 {
		return step{}
	}
	// An import is the only way in which rabbitmqctl declares anything. It goes through a file, as 3.13
	// waits for ever on standard input, and a readable one, as packages run it as a user of its own.
	onNode := `f=$(mktemp) && ` + text.Shell("printf", "%s", string(encode(d))) + ` >"$f" && chmod 644 "$f" && rabbitmqctl import_definitions "$f"`
	return step{onNode: onNode, overAPI: strings.Join(calls, " && "), imports: &d}
}
