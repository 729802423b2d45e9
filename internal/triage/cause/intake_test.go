package cause

import (
	"reflect"
	"strings"
	"testing"
)

func TestAnIntakeCountsAsTheTallyItselfDoes(t *testing.T) {
	messages := incident()[:1000]
	for i := 0; i < len(messages); i += 7 {
		delete(messages[i].Headers, "x-exception-message")
	}
	messages[500].Body = []byte(strings.Repeat(" ", batchBytes))

	got := NewTally(nil)
	intake := NewIntake(got)
	for _, m := range messages {
		intake.Add(reader.Read(m))
	}
	intake.Flush()
	if want := tally(messages).Groups(); len(want) < 6 || !reflect.DeepEqual(got.Groups(), want) {
		t.Errorf("got %+v, want %+v", got.Groups(), want)
	}
}
