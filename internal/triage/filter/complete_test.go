package filter

import (
	"fmt"
	"testing"
)

func TestCompletions(t *testing.T) {
	census := Census{"body.currency": {`"EUR"`: 5, `"EURO"`: 9, `"GBP"`: 1}, `headers["x-tenant"]`: {"7": 2, "12": 3}}
	for typed, want := range map[string]string{
		`body.cur`:                        `[{body.currency 0}]`,
		`size > 1 && headers["x`:          `size > 1 && [{headers["x-tenant"] 0}]`,
		`body.currency == `:               `body.currency == [{"EURO" 9} {"EUR" 5} {"GBP" 1}]`,
		`body.currency!=g`:                `body.currency!=[{"GBP" 1}]`,
		`body.currency == "EU`:            `body.currency == [{"EURO" 9} {"EUR" 5}]`,
		`body.currency in ["EUR", "G`:     `body.currency in ["EUR", [{"GBP" 1}]`,
		`headers["x-tenant"] == 1`:        `headers["x-tenant"] == [{12 3}]`,
		`body.currency == "EUR" && body.`: `body.currency == "EUR" && [{body.currency 0}]`,
		`body.other == `:                  `body.other == []`,
		`"a phrase with body.`:            `"a phrase with []`,
	} {
		stem, offers := Complete(typed, census.Paths(), func(path string) Values { return census[path] })
		if got := stem + fmt.Sprint(offers); got != want {
			t.Errorf("%s gives %s, want %s", typed, got, want)
		}
	}
}

func TestALoneComparisonGetsItsQuotesBack(t *testing.T) {
	for input, want := range map[string]string{
		"body.currency==EUR": `body.currency=="EUR"`, "origin==eu.billing-2": `origin=="eu.billing-2"`, "body.id==ORD-13271": `body.id=="ORD-13271"`,
		"body.n==7": "", "body.paid==true": "", "body.a==body.b": "", "body.queue==origin": "",
		"body.currency!=EUR": "", "body.currency == EUR": "", "size==big": "", "orign==billing": "",
	} {
		if want == "" {
			want = input
		}
		if got := OrWords(input); got != want {
			t.Errorf("%s gives %s, want %s", input, got, want)
		}
	}
}
