package rules

import (
	"bytes"
	"os"

	"github.com/pelletier/go-toml/v2"

	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
)

const (
	version   = 1
	mostBytes = 1 << 20
)

// writtenFile is the file as it was typed. Each example is shown when its key has a value of the wrong kind.
type writtenFile struct {
	Version      int            `toml:"version" example:"1"`
	Interval     string         `toml:"interval" example:"'30s'"`
	KeepReceipts int            `toml:"keep_receipts" example:"5000"`
	Rules        []writtenRule  `toml:"rules"`
	Alerts       []writtenAlert `toml:"alerts"`
}

type writtenRule struct {
	Name      string   `toml:"name" example:"'transient'"`
	Queues    []string `toml:"queues" example:"['*.dlq']"`
	Where     string   `toml:"where" example:"'error contains \"timed out\"'"`
	Action    string   `toml:"action" example:"'replay'"`
	Backoff   []string `toml:"backoff" example:"['1m', '10m', '1h']"`
	Then      string   `toml:"then" example:"'park'"`
	ParkQueue string   `toml:"park_queue" example:"'orders.parked'"`
	Force     bool     `toml:"force" example:"true"`
	Allow     []string `toml:"allow" example:"['spend-delivery']"`

	Rate           float64  `toml:"rate" example:"200"`
	Canary         int      `toml:"canary" example:"5"`
	CanaryWait     string   `toml:"canary_wait" example:"'5s'"`
	Tolerate       *float64 `toml:"tolerate" example:"20"`
	MaxTargetDepth int      `toml:"max_target_depth" example:"1000"`

	UniqueBy          string `toml:"unique_by" example:"'identity'"`
	LatestBy          string `toml:"latest_by" example:"'body.customer'"`
	OrderBy           string `toml:"order_by" example:"'body.version'"`
	Key               string `toml:"key" example:"'body.customer'"`
	DiscardSuperseded bool   `toml:"discard_superseded" example:"true"`

	ToQueue     string   `toml:"to_queue" example:"'billing'"`
	ToExchange  string   `toml:"to_exchange" example:"'events'"`
	RoutingKey  *string  `toml:"routing_key" example:"'order.placed'"`
	ViaExchange bool     `toml:"via_exchange" example:"true"`
	ToJMS       string   `toml:"to_jms" example:"'queue://orders'"`
	Redirect    []string `toml:"redirect" example:"['old=new']"`
	ToProfile   string   `toml:"to_profile" example:"'staging'"`

	Rename       []string `toml:"rename" example:"['zip=postcode']"`
	Compute      []string `toml:"compute" example:"['cents=body.amount * 100']"`
	Set          []string `toml:"set" example:"['currency=EUR']"`
	Unset        []string `toml:"unset" example:"['debug']"`
	SetHeader    []string `toml:"set_header" example:"['x-retry-count:=0']"`
	RemoveHeader []string `toml:"remove_header" example:"['x-retry-count']"`
	SetProperty  []string `toml:"set_property" example:"['expiration=']"`
	Transform    string   `toml:"transform" example:"'jq -c .'"`
	Schema       string   `toml:"schema" example:"'order.schema.json'"`
	KeepDeaths   bool     `toml:"keep_deaths" example:"true"`
}

type writtenAlert struct {
	On         string   `toml:"on" example:"'new-cause'"`
	Queues     []string `toml:"queues" example:"['*.dlq']"`
	Streams    []string `toml:"streams" example:"['orders']"`
	Consumers  []string `toml:"consumers" example:"['billing']"`
	Age        string   `toml:"age" example:"'2h'"`
	Count      int      `toml:"count" example:"1000"`
	Webhook    string   `toml:"webhook" example:"'https://hooks.example/T1'"`
	WebhookEnv string   `toml:"webhook_env" example:"'SLACK_WEBHOOK'"`
	Format     string   `toml:"format" example:"'slack'"`
}

// Load reads and checks a file. Its error is a usage error, with a line for each mistake. No error
// quotes a line of the file, which may hold a webhook's URL.
func Load(path string) (*File, error) {
	content, err := Read(path)
	if err != nil {
		return nil, err
	}
	file, err := Parse(path, content)
	if err != nil {
		return nil, problem.Usage(err)
	}
	return file, nil
}

// Read returns the text of a file, unchecked.
func Read(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > mostBytes {
		return nil, problem.Usagef("%s is over 1 MiB, which is too large for a rules file: check the path", path)
	}
	content, err := text.ReadFile(path)
	if err != nil {
		return nil, problem.Usagef("read the rules: %w", err)
	}
	return content, nil
}

// Parse is Load for text that has been read.
func Parse(path string, content []byte) (*File, error) {
	c := &checker{path: path, lines: linesOf(content)}
	// A later version may have keys and types that this one does not know, so the version comes first.
	var head struct{ Version int }
	if toml.Unmarshal(content, &head) == nil && head.Version > version {
		c.fail("version", "the file is of version %d, and this release reads version %d: upgrade acemq-tui", head.Version, version)
		return nil, c.err()
	}
	var written writtenFile
	if err := toml.NewDecoder(bytes.NewReader(content)).DisallowUnknownFields().Decode(&written); err != nil {
		c.explain(err, content)
		return nil, c.err()
	}
	file := c.file(written)
	if err := c.err(); err != nil {
		return nil, err
	}
	file.Path, file.Content = path, content
	return file, nil
}
