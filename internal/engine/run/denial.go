package run

import (
	"context"

	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// withDenial tells a plan if its run would fail for want of a permission. destinations are those in which it addresses
// a queue by name, with nil for each part that does not. A watcher's plans are shown to nobody.
//
// The verdicts stay as they are, since a plan may be saved for a colleague whose login has the permission.
func withDenial(ctx context.Context, p *plan.Plan, destinations []*vhost.Client) *plan.Plan {
	if p == nil || p.Request().Rule != "" {
		return p
	}
	asked := map[*vhost.Client]bool{nil: true}
	for _, d := range destinations {
		if !asked[d] && d.DeniesDefaultExchange(ctx) {
			denial := remedy.Say(`user %q may not write to "amq.default" in vhost %q, which sending to a queue needs. Have that permission granted`, d.Settings.User, d.Settings.Vhost)
			if goesHome(p.Request()) {
				denial = remedy.Say("%s, or %s", denial, byOriginalExchange)
			}
			return p.WithDenial(denial)
		}
		asked[d] = true
	}
	return p
}

// goesHome reports whether a request is a replay to the origins. That goes by the default exchange, which a service's own
// login often may not write to, and has another way.
func goesHome(r plan.Request) bool { return r.Action == plan.Replay && r.Target.IsOrigin() }

var byOriginalExchange = remedy.Say("%s to take the original exchange: every queue that is bound there then gets a copy", remedy.Use(remedy.ViaExchange))
