package edit

import (
	"testing"

	"github.com/acemq/acemq-tui/message"
)

func nested() *message.Message {
	return &message.Message{Headers: message.Table{
		"job":   message.Table{"tries": message.Int32(3), "in.eu": message.Table{"n": message.Int8(1)}},
		"a":     message.Table{"b": message.Int32(1)},
		"a.b":   message.Int32(2),
		"plain": message.String("text"),
	}}
}

func TestADotLeadsIntoANestedHeader(t *testing.T) {
	for _, c := range []struct {
		spec   Spec
		header string
		want   message.Value
	}{
		{Spec{SetHeader: []string{"job.tries:=0"}}, "job", message.Table{"tries": message.Int32(0), "in.eu": message.Table{"n": message.Int8(1)}}},
		{Spec{SetHeader: []string{"headers.job.in.eu.n=7"}}, "job", message.Table{"tries": message.Int32(3), "in.eu": message.Table{"n": message.Int8(7)}}},
		{Spec{RemoveHeader: []string{"job.in.eu"}}, "job", message.Table{"tries": message.Int32(3)}},
		{Spec{SetHeader: []string{"a.c=new"}}, "a", message.Table{"b": message.Int32(1), "c": message.String("new")}},
		{Spec{SetHeader: []string{"a.b:=5"}}, "a.b", message.Int32(5)},
		{Spec{SetHeader: []string{"plain.more=x"}}, "plain.more", message.String("x")},
	} {
		want := nested().Headers
		want[c.header] = c.want
		if got := edited(t, c.spec, nested()).Headers; !message.Equal(got, want) {
			t.Errorf("%+v: got %s", c.spec, got)
		}
	}
	if _, err := patchFor(t, Spec{RemoveHeader: []string{"job.tires"}}, nested()); err == nil {
		t.Error("a slip in a nested name was passed over")
	}
}

func TestAnEditOfOneNestedFieldLeavesTheResetOfAnother(t *testing.T) {
	p, err := patchFor(t, Spec{SetHeader: []string{"job.in.eu.n:=7"}}, nested())
	if err != nil {
		t.Fatal(err)
	}
	reset := nested()
	reset.Headers["job"] = message.Table{"tries": message.Int32(0)}
	if got := p.Reapply(nested(), reset).Headers["job"].String(); got != "{in.eu: {n: 7}, tries: 0}" {
		t.Errorf("got %s", got)
	}
}
