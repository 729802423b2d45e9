package message_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/messagetest"
	"github.com/acemq/acemq-tui/message"
)

func TestJSONForms(t *testing.T) {
	for _, c := range []struct {
		value         message.Value
		tagged, plain string
	}{
		{message.String("a<\"\n\x1b\u009bé"), `"a<\"\n\u001b\u009bé"`, `"a<\"\n\u001b\u009bé"`},
		{message.String("\xff"), `{"$base64":"/w=="}`, `"0xff"`},
		{message.Bytes("eu"), `{"$bytes":"ZXU="}`, `"eu"`},
		{message.Array{message.Bool(true), message.Void{}}, `[true,null]`, `[true,null]`},
		{message.Uint8(7), `{"$uint8":7}`, `7`},
		{message.Int64(9007199254740993), `{"$int64":"9007199254740993"}`, `9007199254740993`},
		{message.Float32(0.1), `{"$float32":0.1}`, `0.1`},
		{message.Float64(math.Inf(-1)), `{"$float64":"-Inf"}`, `"-Inf"`},
		{message.Float64(math.NaN()), `{"$float64":"NaN:7ff8000000000001"}`, `"NaN"`},
		{message.Decimal{Scale: 3, Value: -50}, `{"$decimal":"-0.050"}`, `-0.050`},
		{message.Timestamp(1798167600), `{"$timestamp":"2026-12-25T03:00:00Z"}`, `"2026-12-25T03:00:00Z"`},
		{message.Timestamp(1798167600123), `{"$timestamp":1798167600123}`, `1798167600123`},
		{message.Table{"$int32": message.String("1")}, `{"$$int32":"1"}`, `{"$int32":"1"}`},
		{message.Table{"\xff": message.Table{}}, `{"$base64:/w==":{}}`, "{\"\ufffd\":{}}"},
	} {
		table := message.Table{"h": c.value}
		if got, _ := table.MarshalJSON(); string(got) != `{"h":`+c.tagged+`}` {
			t.Errorf("tagged = %s, want %s", got, c.tagged)
		}
		if got := table.PlainJSON(); string(got) != `{"h":`+c.plain+`}` {
			t.Errorf("plain = %s, want %s", got, c.plain)
		}
	}
}

// Decoding into interface values rounds numbers to doubles, as jq 1.6 does.
func TestJSONSurvivesAReaderThatRounds(t *testing.T) {
	source := messagetest.New(3)
	for range 2000 {
		m := source.Message()
		want := &message.Message{Properties: m.Properties, Headers: m.Headers}
		var loose any
		var got message.Message
		recode(t, want, &loose)
		recode(t, loose, &got)
		if !messagetest.Same(&got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
		if plain := m.Headers.PlainJSON(); !json.Valid(plain) {
			t.Fatalf("not JSON: %s", plain)
		}
	}
}

func recode(t *testing.T, from, to any) {
	t.Helper()
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, to)
	}
	if err != nil {
		t.Fatalf("%v: %s", err, data)
	}
}

func TestAbsentPropertiesAreOmitted(t *testing.T) {
	got, _ := json.Marshal(order().Properties)
	if want := `{"message_id":"m-1","user_id":"shop","delivery_mode":2,"timestamp":"2026-12-25T03:00:00Z"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJSONWrittenByHand(t *testing.T) {
	var got message.Table
	err := got.UnmarshalJSON([]byte(` { "n" : 7, "f": 1.5, "s": "\ud83d\ude00\/", "t": {"$timestamp": "2026-12-25T04:00:00+01:00"} } `))
	want := message.Table{"n": message.Int64(7), "f": message.Float64(1.5), "s": message.String("😀/"), "t": message.Timestamp(1798167600)}
	if err != nil || !message.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadJSONIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"h":{"$int8":128}}`:                  "from -128 to 127",
		`{"h":{"$int":1}}`:                     `"$int" is not a type tag`,
		`{"h":{"$int8":1,"x":2}}`:              "must be alone",
		`{"$int8":1}`:                          "expected a table",
		`{"h":{"$decimal":"99999999999.9"}}`:   "32 bits",
		`{"h":{"$timestamp":"noon"}}`:          "not a time",
		`{"h":{"$bytes":"!"}}`:                 "base64",
		`{"h":"\ud83d"}`:                       "not a valid escape",
		"{\"h\":\"\xe9\"}":                     "not UTF-8",
		`{"h":1,"h":2}`:                        "appears twice",
		`{"h":yes}`:                            "not a JSON value",
		`{"h":1,}`:                             "no comma after the last item",
		`{"h":1} x`:                            "nothing more",
		`{"h":` + strings.Repeat("[", 100_000): "nested more than",
	} {
		if err := new(message.Table).UnmarshalJSON([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}
