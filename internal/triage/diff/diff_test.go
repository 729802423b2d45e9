package diff

import (
	"testing"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/message"
)

func TestAShapeIgnoresValuesAndNotTheirKinds(t *testing.T) {
	shape := func(before, after string) string {
		side := func(body string) Side { return View(new(payload.Decoder), &message.Message{Body: []byte(body)}) }
		return Shape(side(before), side(after))
	}
	usual := shape(`{"l":[{"n":1.5}],"s":"a"}`, `{"l":[{"n":150}],"s":"b"}`)
	if alike := shape(`{"s":"c","l":[{"n":2},{"n":3}],"z":0}`, `{"s":"d","l":[{"n":200},{"n":300}],"z":0}`); alike != usual {
		t.Errorf("%q is not %q", alike, usual)
	}
	for _, odd := range []string{
		`{"l":[{"n":null}],"s":"b"}`, `{"l":[{"n":1.25}],"s":"b"}`, `{"l":[{"n":"150"}],"s":"b"}`,
		`{"l":[{"n":150}],"s":""}`, `{"l":[{"n":150}],"s":"a"}`, `{"l":[{"n":150}]}`, `{"l":[{"n":150}],"s":"b","x":1}`,
	} {
		if shape(`{"l":[{"n":1.5}],"s":"a"}`, odd) == usual {
			t.Errorf("%s has the usual shape", odd)
		}
	}
}
