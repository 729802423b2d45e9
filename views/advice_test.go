package views

import "testing"

func TestAdviceNamesKeysAndLeavesCommandsAlone(t *testing.T) {
	for advice, want := range map[string]string{
		"name another with --redirect or --to-queue":           "name another with the t key",
		"it is full. To accept that, pass --allow full-target": "it is full. To accept that, press F",
		"clear it with --set-property expiration=":             "clear it with the f key as properties.expiration=",
		"--rotate puts skipped messages back":                  "rotating puts skipped messages back",
		"add --rotate, or raise --max-held":                    "press o, or raise --max-held",
		"or run: acemq-tui import a.jsonl --to-queue jobs":     "or run: acemq-tui import a.jsonl --to-queue jobs",
	} {
		if got := withKeys(advice); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAdviceOnACopyNamesTheKeyThatItsPlanHas(t *testing.T) {
	for advice, want := range map[string]string{
		"clear it with --set-property expiration=":                          "clear it with the E key",
		"if it needs one, add --set-property content_type=application/json": "if it needs one, add it with the E key",
	} {
		if got := withKeys(withEnvelopeKey(advice)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
