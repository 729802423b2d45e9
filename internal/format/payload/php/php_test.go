package php

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// written has what PHP itself wrote, by name: see testdata/generate.php.
func written(t *testing.T) (all map[string]string) {
	t.Helper()
	data, err := os.ReadFile("testdata/serialised.json")
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func open(t *testing.T, data string) (d *Document, fields string) {
	t.Helper()
	d, err := Open(data, len(data))
	if err != nil {
		t.Fatalf("%q: %v", data, err)
	}
	text, err := d.JSON()
	if err != nil || !json.Valid(text) {
		t.Fatalf("%q gives %s, %v", data, text, err)
	}
	return d, string(text)
}

func TestWhatPHPWroteComesBackByteForByte(t *testing.T) {
	for name, data := range written(t) {
		d, fields := open(t, data)
		if err := d.Update([]byte(" " + fields)); err != nil {
			t.Fatal(name, err)
		}
		if got, err := d.Encode(); got != data || !Starts(data) {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, data)
		}
	}
}

func TestFields(t *testing.T) {
	all := written(t)
	for name, want := range map[string]string{
		"slashed": `{"@class":"App\\Order","id":1,"App\\Order::id":2,"total":10,"status":"App\\Status::Open","was":"App\\Status::Open",` +
			`"note":"it's \"é\" \\ ;}","items":["a","b","c"],"map":{"7":true,"k":null}}`,
		"loop":    `{"@class":"stdClass","self":{"@ref":"1"}}`,
		"numbers": `[-9223372036854775808,0.1,-0,1e+100,"INF","NAN"]`,
		"custom": `{"gone":0,"w":{"@class":"App\\Wrapped","@data":[{"@class":"stdClass","name":"Ann"}]},"ann":{"@class":"stdClass","name":"Ann"},` +
			`"bob":{"@class":"stdClass","name":"Bob"},"again":{"@class":"stdClass","name":"Bob"}}`,
	} {
		if _, got := open(t, all[name]); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestAnEditGivesWhatPHPWouldHaveWritten(t *testing.T) {
	all := written(t)
	for _, c := range []struct{ want, old, edited string }{
		{"order, total 12", `"total":10`, `"total":12`},
		{"order, paid", `"App\\Status::Open"`, `"Paid"`},
		{"slashed, paid", `Status::Open`, `Status::Paid`},
		{"order, no b", `"b",`, ``},
		{"order, more", `"k":null`, `"k":null,"8":{"\u00e9":1.5}`},
		{"shared, no first", `"first":{"@class":"stdClass","name":"Ann"},`, ``},
		{"shared, renamed", `"again":{"@class":"stdClass","name":"Ann"`, `"again":{"@class":"stdClass","name":"Cy"`},
		{"variable, no gone", `"gone":0,`, ``},
		{"custom, no gone", `"gone":0,`, ``},
		{"own, gone 5", `"gone":0`, `"gone":5`},
		{"base64, n 2", `"n":1`, `"n":2`},
	} {
		original, _, _ := strings.Cut(c.want, ",")
		d, fields := open(t, all[original])
		if err := d.Update([]byte(strings.Replace(fields, c.old, c.edited, 1))); err != nil {
			t.Fatal(c.want, err)
		}
		if got, err := d.Encode(); got != all[c.want] {
			t.Errorf("%s: %v\n got %q\nwant %q", c.want, err, got, all[c.want])
		}
	}
}

func TestRemoveNumbersTheReferencesAgain(t *testing.T) {
	all := written(t)
	d, _ := open(t, all["shared"])
	if name := d.Root.Get("again").Get("name").Text; name != "Ann" || d.Root.Get("none").Get("name") != nil {
		t.Errorf("the name is %q", name)
	}
	d.Root.Remove(func(m Member) bool { return m.Name() == "first" })
	if got, err := d.Encode(); got != all["shared, no first"] {
		t.Errorf("got %q, %v", got, err)
	}

	d, _ = open(t, all["own"])
	d.Root.Remove(func(m Member) bool { return m.Name() == "gone" })
	if got, err := d.Encode(); err == nil {
		t.Errorf("a reference past values that cannot be counted was written: %q", got)
	}
}

func TestTheBudget(t *testing.T) {
	// Each array refers twice to the one before it, so the last stands for 2^40 values.
	doubling := "a:41:{i:0;a:0:{}"
	for i := 1; i <= 40; i++ {
		reference := "R:" + strconv.Itoa(i+1) + ";"
		doubling += "i:" + strconv.Itoa(i) + ";a:2:{i:0;" + reference + "i:1;" + reference + "}"
	}
	for name, data := range map[string]string{
		"deep":     strings.Repeat("a:1:{i:0;", 600) + "N;" + strings.Repeat("}", 600),
		"wide":     "a:600000:{" + strings.Repeat("i:0;N;", 600_000) + "}",
		"doubling": doubling + "}",
	} {
		d, err := Open(data, 100)
		if err == nil {
			_, err = d.JSON()
		}
		if !budget.IsExceeded(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDamagedDataIsRefusedOrComesBackTheSame(t *testing.T) {
	all := written(t)
	rapid.Check(t, func(r *rapid.T) {
		data := []byte(all[rapid.SampledFrom([]string{"order", "shared", "variable", "custom", "own", "spl"}).Draw(r, "name")])
		data[rapid.IntRange(0, len(data)-1).Draw(r, "at")] = rapid.SampledFrom([]byte(`0129-:;{}"aCOs`)).Draw(r, "byte")
		d, err := Open(string(data), len(data))
		if err != nil {
			return
		}
		if fields, err := d.JSON(); err != nil || !json.Valid(fields) {
			r.Fatalf("%q gives %s, %v", data, fields, err)
		}
		if got, err := d.Encode(); got != string(data) {
			r.Fatalf("got %q, %v, want %q", got, err, data)
		}
	})
}
