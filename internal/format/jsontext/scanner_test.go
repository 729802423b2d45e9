package jsontext

import (
	"slices"
	"testing"
)

func topLevelKeys(data string) (keys []string) {
	s := NewScanner([]byte(data))
	for s.Enter(); s.More(); s.Skip() {
		keys = append(keys, string(s.Text()))
	}
	return keys
}

const awkward = `{"a" : "x\\", "\u0062":{"}":["\"]",-1e3]},"c\"":null ,"d":[] , "":true}`

func TestScannerPassesOverAnyValue(t *testing.T) {
	if got := topLevelKeys(awkward); !slices.Equal(got, []string{"a", "b", `c"`, "d", ""}) {
		t.Errorf("got %q", got)
	}
}

func TestScannerEndsOnBrokenText(t *testing.T) {
	for i := range len(awkward) {
		for _, broken := range []string{awkward[:i], awkward[i:], awkward[:i] + awkward[i+1:], awkward[:i] + "\x00" + awkward[i:]} {
			if keys := topLevelKeys(broken); len(keys) > len(broken) {
				t.Errorf("%q has the keys %q", broken, keys)
			}
		}
	}
}
