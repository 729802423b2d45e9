package present

import "testing"

func TestAdvisedCommandsNameTheBrokerInUse(t *testing.T) {
	address := Words{"--profile", "eu $1"}
	for advice, want := range map[string]string{
		"run: acemq-tui protect jobs\nThen: acemq-tui resume 7f3a": "run: acemq-tui --profile 'eu $1' protect jobs\nThen: acemq-tui --profile 'eu $1' resume 7f3a",
		"acemq-tui history lists them":                             "acemq-tui history lists them",
		"a newer acemq-tui wrote this record":                      "a newer acemq-tui wrote this record",
	} {
		if got := Addressed(Addressed(advice, address), address); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := Addressed(advice, nil); got != advice {
			t.Errorf("with no flags, got %q", got)
		}
	}
}
