package pattern

import (
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	for text, want := range map[string]string{
		"order ORD-KQZWXA for cus_NffrFeUfNV, hash deadbeef":               "order <*> for <*>, hash <*>",
		"no user 6f1c2a9e-0b6d-4c1e-9f3a-2d7e8b1c4a55.":                    "no user <*>.",
		"dial tcp 10.0.3.17:5432: i/o timeout after 1.5 seconds":           "dial tcp <*>:5432: i/o timeout after <*>",
		"dial [fe80::abcd:1]:443":                                          "dial [<*>]:<*>",
		"due 2026-12-25T09:14:03.120+01:00, was Fri Dec 25 09:14 UTC 2026": "due <*>, was <*>",
		"mailbox <jörg.o+x@mail.example.org> is full, tell a@b.co.":        "mailbox <<*>> is full, tell <*>.",
		"balance -12.50 for items [1, 2, 3] after 1 attempt":               "balance <*> for items [<*>] after <*> attempts",
		"GET https://pay.example/orders/401/items: HTTP 503":               "GET https://<*>: HTTP 503",
		"GET http://stock:8080/items/7 returned 502 after 502 ms":          "GET http://stock/<*> returned 502 after <*>",
		"POST /api/v1/charges/alice: 401":                                  "POST /api/v1/charges/<*>: 401",
		"dial amqp://app:secret@broker/shop failed":                        "dial amqp://<*> failed",
		"404 Client Error, (429) Too Many Requests, HTTP/1.1 520":          "404 Client Error, (429) Too Many Requests, HTTP/<*> 520",
		"[Errno 111] SQLSTATE[23000] ORA-00001 zip code 10115":             "[Errno 111] SQLSTATE[23000] ORA-00001 zip code <*>",
		"550-5.1.1 no mailbox":                                             "550-5.1.1 no mailbox",
		"address-line1 is required for worker-3 and user42":                "address-line1 is required for <*> and <*>",
		`column "total" has value "abc"`:                                   `column "total" has value <*>`,
		"name 'total' is not defined":                                      "name 'total' is not defined",
		"no handler for 'refund'":                                          "no handler for 'refund'",
		"transient value : com.shop.Order.currency":                        "transient value : com.shop.Order.currency",
		"parse input: garbage":                                             "parse input: garbage",
		"invalid input: garbage":                                           "invalid input: <*>",
		"could not resolve type id 'refund'":                               "could not resolve type id 'refund'",
		`404 Not Found: "no such order"`:                                   `404 Not Found: "no such order"`,
		`invalid input value for enum status: "in_transit"`:                `invalid input value for enum status: <*>`,
		"order id=7: record not found":                                     "order id=<*>: record not found",
		"user alice not found":                                             "user <*> not found",
		"user profile not found":                                           "user profile not found",
		"cannot read b'alice' from uploads/alice/cv.pdf":                   "cannot read <*> from <*>",
		"/items/3/sku must be string":                                      "/items/<*>/sku must be string",
		`bad order {"type":"gift","status":"paid","id":7}: no total`:       "bad order <*>: no total",
		`HTTP 400: {"error":{"code":"expired_card","request":"r_1"}}`:      "HTTP 400: {code=expired_card}",
		"HTTP 502: <html><title>Bad Gateway</title><p>ray 7a</p></html>":   "HTTP 502: <*> Bad Gateway",
		`parsing time "x" as "2006-01-02": cannot parse "x" as "2006"`:     `parsing time <*> as "2006-01-02": cannot parse <*> as <*>`,
		`fails to match the required pattern: /^[A-Z]{3}-\d{4}$/`:          `fails to match the required pattern: /^[A-Z]{3}-\d{4}$/`,
		`HTTP 422: {"errors":[{"field":"zip","trace":"f (truncated...)`:    "HTTP 422: {field=zip}",
		"INSERT INTO t (a, b) VALUES (?, ?), (?, ?) failed":                "INSERT INTO t (a, b) VALUES <*> failed",
		"ACCESS_REFUSED delivery_limit 注文123が見つかりません":                      "ACCESS_REFUSED delivery_limit 注文<*>が見つかりません",
	} {
		if got := Of(text, nil); got != want {
			t.Errorf("Of(%q)\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestAValueOfTheBodyIsData(t *testing.T) {
	const order = `{"sku":"MUG-RED","user":"jose_n","to":{"country":"New Zealand"},"status":"failed","channel":"email","type":"refund","code":"503"}`
	for _, c := range []struct{ body, text, want string }{
		{order, "cannot ship MUG-RED to New Zealand", "cannot ship <*> to <*>"},
		{order, "'jose_n'", "<*>"},
		{order, "MUG-REDS is gone", "MUG-REDS is gone"},
		{order, "charge failed: HTTP 503", "charge failed: HTTP 503"},
		{order, "'email'", "'email'"},
		{order, `column "jose_n" does not exist`, `column "jose_n" does not exist`},
		{order, "no handler for refund", "no handler for refund"},
		{`{"note":"card declined"}`, "card declined", "card declined"},
		{`{"Message":"{\"city\":\"Oslo\"}"}`, "no depot near Oslo", "no depot near <*>"},
		{`<order><city>Oslo</city></order>`, "no depot near Oslo", "no depot near <*>"},
		{`{"Oslo":1}`, "no depot near Oslo", "no depot near Oslo"},
	} {
		if got := Of(c.text, Data(c.body)); got != c.want {
			t.Errorf("Of(%q, %s)\n got %q\nwant %q", c.text, c.body, got, c.want)
		}
	}
}

// Each case is a chain's texts, root first, with | between them.
func TestServiceIn(t *testing.T) {
	const body = `{"tenant":"maple","hook":"https://in.oak.example/x"}`
	for chain, want := range map[string]string{
		"timed out|HTTPConnectionPool(host='pay.internal', port=80): Read timed out":   "pay.internal:80",
		"read tcp 10.0.0.1:51234->10.0.0.2:6380: i/o timeout":                          "<*>:6380",
		"dial tcp [fd00::1]:9000: connect: connection refused":                         "<*>:9000",
		"dial tcp: lookup stock on 10.96.0.10:53: no such host":                        "stock",
		"Connect to pay-7d9f8b6c5-qzrwt:8080 [pay-7d9f8b6c5-qzrwt/10.0.0.2] failed":    "pay-<*>:8080",
		"Connection refused: db02.internal/10.0.0.2:5432":                              "db<*>.internal:5432",
		`connection to server at "db" (10.0.0.2), port 5433 failed`:                    "db:5433",
		"connect ECONNREFUSED 10.0.0.2:443|GET https://pay.example/x failed":           "pay.example",
		"connect ECONNREFUSED 10.0.0.2:5432|cannot import https://files.example/a.csv": "<*>:5432",
		"connect to ip-10-0-0-2.ec2.internal:9000 failed":                              "<*>:9000",
		"POST https://maple.shops.example/x timed out":                                 "<*>.shops.example",
		"POST https://in.oak.example/x timed out":                                      "",
		"POST https://app:secret@pay.example/x timed out":                              "pay.example",
		"UNKNOWN: ipv4:10.0.0.2:50052: Failed to connect to remote host":               "<*>:50052",
		"Connection refused (stock:7000)":                                              "stock:7000",
		"timed out waiting for order:1234":                                             "",
		"timed out (see https://curl.se/errors.html)":                                  "",
		"order:1234 timed out at 09:14:03 in Worker.java:26":                           "",
	} {
		if got := ServiceIn(strings.Split(chain, "|"), Data(body)).String(); got != want {
			t.Errorf("%s: got %q, want %q", chain, got, want)
		}
	}
}
