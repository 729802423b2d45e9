package filter

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

func withValue(json string) *letter.Letter {
	reader := &letter.Reader{Conventions: &convention.Set{}, Decoder: &payload.Decoder{}}
	return reader.Read(&message.Message{Body: []byte(`{"v":` + json + `}`)})
}

func TestValuesSortAsWhatTheySpell(t *testing.T) {
	key, err := CompileKey("body.v", time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	for _, ascending := range []string{
		`-1 2.5 "9" "10" 9007199254740992 9007199254740993 null`,
		`"2026-01-01T12:00:00+02:00" "2026-01-01T11:00:00Z" "2026-01-01T11:00:00.000000001Z" ""`,
		`"0009" "000a" "0010" "00a0"`,
		`["a",9] ["a",10] ["b",1] ["a",null]`,
	} {
		var ranks []Rank
		for value := range strings.FieldsSeq(ascending) {
			ranks = append(ranks, key.Rank(withValue(value)))
		}
		Align(ranks)
		for i := 1; i < len(ranks); i++ {
			if ranks[i-1].Compare(ranks[i]) >= 0 || ranks[i].Compare(ranks[i-1]) <= 0 {
				t.Errorf("value %d of %s is not above the one before it", i+1, ascending)
			}
		}
	}
}

func TestOnlyEqualValuesHaveOneDigest(t *testing.T) {
	key, err := CompileKey("body.v", time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	var seen []Digest
	for _, equal := range []string{`null "" [] [1,null]`, `7 "7" 7.0`, `"07"`, `["a","bc"]`, `["ab","c"]`, `9007199254740992`, `9007199254740993`} {
		values := strings.Fields(equal)
		first := key.Digest(withValue(values[0]))
		if slices.Contains(seen, first) || slices.ContainsFunc(values, func(v string) bool { return key.Digest(withValue(v)) != first }) {
			t.Errorf("%s are not one value of their own", equal)
		}
		seen = append(seen, first)
	}
	if seen[0] != (Digest{}) {
		t.Error("null is taken for a value")
	}
}
