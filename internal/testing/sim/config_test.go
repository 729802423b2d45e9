package sim_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestATeamsFileOfProfilesReplacesTheUsersOwn(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		newShop(w, "classic").fail(3)
		m := w.Machine()
		m.Configure("default_profile = 'own'\n[profiles.own]\nread_only = true\n")
		team := m.Write("team.toml", "default_profile = 'prod'\n[profiles.prod]\nprotected = true\n")
		m.Run(4, "discard", dlq, "--all", "--yes").Says("read-only")
		m.Run(4, "discard", dlq, "--all", "--yes", "--config", team).Says("--confirm")
		m.Run(0, "discard", dlq, "--all", "--yes", "--confirm", dlq, "--config", team).Says(fmt.Sprintf("--config %s", team))
		m.Run(0, "__complete", "--config", team, "queues", "--profile", "").Says("prod")

		// The flag beats the variable, and a slip in either is no empty file.
		missing := filepath.Join(filepath.Dir(team), "taem.toml")
		m.Env["ACEMQ_CONFIG"] = missing
		m.Run(2, "queues").Says(missing, "ACEMQ_CONFIG")
		m.Run(0, "config", "path", "--config", team).Says(team)

		if err := os.Chmod(team, 0o664); err != nil {
			t.Fatal(err)
		}
		m.Env["ACEMQ_CONFIG"] = team
		m.Run(0, "config", "add", "staging", "--url", "amqp://ops@rabbit.invalid/shop")
		m.Run(0, "config", "list").Says("prod", "staging")
		if info, err := os.Stat(team); err != nil || info.Mode().Perm() != 0o664 {
			t.Errorf("the team's file is now %v: %v", info, err)
		}
	})
}
