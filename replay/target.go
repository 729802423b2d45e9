package replay

import (
	"cmp"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/jms"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// Target says where messages go. The zero Target is each message's own origin.
type Target struct {
	Queue    string `json:"queue,omitempty"`
	Exchange string `json:"exchange,omitempty"`
	// RoutingKey goes with Exchange. If nil, each message keeps its own.
	RoutingKey *string `json:"routing_key,omitempty"`
	// ViaExchange takes each message's original exchange and key, to every queue bound there.
	ViaExchange bool   `json:"via_exchange,omitempty"`
	JMS         string `json:"jms,omitempty"`
	// Redirect has OLD=NEW pairs that replace origins.
	Redirect []string `json:"redirect,omitempty"`
	// Profile is the broker and vhost that the target is on, if not the source's.
	Profile string `json:"profile,omitempty"`
}

// Validate finds the mistakes that can be seen without a broker.
func (t Target) Validate() error {
	_, _, err := t.parse()
	return err
}

// IsOrigin reports whether each message goes straight to the queue where it failed.
func (t Target) IsOrigin() bool { return t.choices() == 0 }

func (t Target) choices() (given int) {
	for _, set := range []bool{t.Queue != "", t.Exchange != "", t.ViaExchange, t.JMS != "", len(t.Redirect) > 0} {
		if set {
			given++
		}
	}
	return given
}

func (t Target) parse() (redirects map[string]string, destination *jms.Destination, err error) {
	if t.choices() > 1 {
		return nil, nil, remedy.Errorf("give only one of %s, %s, %s, %s and %s", remedy.ToQueue, remedy.ToExchange, remedy.ViaExchange, remedy.ToJMS, remedy.Redirect)
	}
	if t.RoutingKey != nil && t.Exchange == "" {
		return nil, nil, remedy.Errorf("%s goes with %s; for the default exchange %s", remedy.RoutingKey, remedy.ToExchange, remedy.Use(remedy.ToQueue))
	}
	redirects = map[string]string{}
	for _, pair := range t.Redirect {
		from, to, _ := strings.Cut(pair, "=")
		if from == "" || to == "" {
			return nil, nil, remedy.Errorf("%s %q: write it as OLD=NEW, with two queue names", remedy.Redirect, pair)
		}
		redirects[from] = to
	}
	if t.JMS != "" {
		d, err := jms.ParseDestination(t.JMS)
		if err != nil {
			return nil, nil, remedy.Errorf("%s: %w", remedy.ToJMS, err)
		}
		destination = &d
	}
	return redirects, destination, nil
}

// QueueFor names the queue that a message from this origin is sent to. It is "" if an exchange decides that.
func (t Target) QueueFor(origin string) string {
	if t.Exchange != "" || t.ViaExchange || t.JMS != "" {
		return ""
	}
	for _, pair := range t.Redirect {
		if from, to, _ := strings.Cut(pair, "="); from == origin && t.Queue == "" {
			return to
		}
	}
	return cmp.Or(t.Queue, origin)
}
