package sim_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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

func TestAProfileIsChosenAndRemovedAndTheRestStays(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		m := w.Machine()
		const prod = "# Ask before you use this.\r\n[profiles.prod]\r\nprotected = true\r\n"
		path := m.Write("team.toml", "[profiles.\"pro\"] # old\r\nmask_body = [\r\n  'a',\r\n]\r\n\r\n"+prod)
		m.Env["ACEMQ_CONFIG"] = path
		m.Run(2, "config", "use", "stage").Says(`no profile is named "stage"`)
		m.Run(0, "config", "use", "pro")
		m.Run(0, "config", "show").Says("[profiles.pro]")
		m.Run(0, "config", "remove", "pro")
		if left, _ := os.ReadFile(path); string(left) != prod {
			t.Errorf("the file is now %q", left)
		}

		const inline = "profiles = { a = { protected = true }, b = { read_only = true } }\n"
		m.Env["ACEMQ_CONFIG"] = m.Write("inline.toml", inline)
		m.Run(2, "config", "remove", "a").Says("cannot change safely", "config edit")
	})
}

func TestHelpHasTheUsualFlagsFirstAndTheConnectionOnItsOwnPage(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		m := w.Machine()
		help := m.Run(0, "replay", "--help").Says("help connection").Stdout
		if usual, edits := strings.Index(help, "--dry-run  "), strings.Index(help, "Edits:"); usual < 0 || usual > edits || strings.Contains(help, "--ca-file") {
			t.Error(help)
		}
		m.Run(0, "help", "connection").Says("--ca-file", "--profile")
	})
}

func TestSinceSelectsByTheTimeOfFailure(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		s := newShop(w, "classic")
		s.fail(5)
		s.add(dlq, s.orders(dlq, 3, time.Now().Add(-time.Minute)))
		w.Machine().Run(0, "groups", dlq, "--since", "10m", "--where", "body.n != 7").Says("2 matched")
		w.Machine().Run(0, "replay", "--all-dlqs", "--since", "10m", "--dry-run").Says("replay 3 messages")
		w.Machine().Run(2, "groups", "--all-dlqs", "--from", "10m").Says(`a dead-letter queue is not one; use --limit, or --where 'age < "10m"'`)
	})
}
