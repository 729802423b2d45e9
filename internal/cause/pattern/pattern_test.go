package pattern

import "testing"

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
		"ACCESS_REFUSED delivery_limit 注文123が見つかりません":                      "ACCESS_REFUSED delivery_limit 注文<*>が見つかりません",
	} {
		if got := Of(text); got != want {
			t.Errorf("Of(%q)\n got %q\nwant %q", text, got, want)
		}
	}
}
