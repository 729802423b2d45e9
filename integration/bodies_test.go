package integration

import (
	"bytes"
	"encoding/base64"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestBodiesInOtherEncodingsHaveFields(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs("testdata/bodies")
	if err != nil {
		t.Fatal(err)
	}
	o := newOperator(t, nil)
	peek := []string{"peek", "--file", dir + "/encodings.jsonl", "--proto", dir + "/order.proto", "--avro-schema", dir + "/order.avsc"}
	if got := o.read(append(peek, "--where", `body.amount == 10 or body.amount == "10"`)...); len(got) != 8 {
		t.Errorf("%d bodies have the amount, want 8: %+v", len(got), got)
	}
	if all := o.read(peek...); all[8].Text != "hello" || all[9].Text != "2147483648" {
		t.Errorf("the Java object is %q and the float32 %q", all[8].Text, all[9].Text)
	}
}

func TestBrokenJSONIsTextWithItsProblemInEveryOutput(t *testing.T) {
	t.Parallel()
	o := newOperator(t, nil)
	file := o.write("broken.jsonl", `{"acemq_archive":1,"properties":{"content_type":"application/json"},"body":"{\"score\": NaN}"}`)
	for _, flags := range [][]string{nil, {"--full"}, {"-o", "json"}, {"-o", "jsonl"}} {
		o.run(0, append([]string{"peek", "--file", file}, flags...)...).Says(`: NaN}`, "line 1, column 11").Hides("00000000  ")
	}
}

func TestAnEditKeepsTheBodysEncoding(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		const before, after = `{"amount":10}`, `{"amount":11}`
		inBase64 := func(json string) string { return base64.StdEncoding.EncodeToString([]byte(json)) }
		forms := []struct {
			encoding string
			encode   func(json string) string
		}{
			{"", func(json string) string { return "\xff\xfe" + strings.Join(strings.Split(json, ""), "\x00") + "\x00" }},
			{"", func(json string) string { return "\x00\x00\x00\x00\x07" + json }},
			{"", strconv.Quote},
			{"", inBase64},
			{"base64", inBase64},
		}
		messages := orders(0, len(forms)+1)
		for i, form := range forms {
			messages[i].ContentEncoding, messages[i].Body = form.encoding, []byte(form.encode(before))
		}
		java := []byte("\xac\xed\x00\x05t\x00\x0d" + before)
		messages[len(forms)].Body = java
		s.fail(billing, messages...)

		s.start("replay", dlq, "--all", "--set", "amount:=11", "--yes").wait().Says("read but never written")
		for i, got := range s.holds(billing, ids(len(forms))) {
			if want := forms[i].encode(after); string(got.Body) != want {
				t.Errorf("got %q, want %q", got.Body, want)
			}
		}
		if left := s.Drain(dlq); len(left) != 1 || !bytes.Equal(left[0].Body, java) {
			t.Errorf("the dead-letter queue holds %+v", left)
		}
	})
}

func TestATransformCanTakeJSONOutOfItsString(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, amqp.Publishing{MessageId: "m0", ContentType: "application/json", Body: []byte(`"[10]"`)})
		replay := []string{"replay", dlq, "--all", "--transform", `tr -d '"'`}
		s.run(0, append(replay, "--dry-run")...).Says("json string, json")
		s.change(0, replay...)
		if got := s.holds(billing, ids(1)); string(got[0].Body) != "[10]" {
			t.Errorf("got %q", got[0].Body)
		}
	})
}
