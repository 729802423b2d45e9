package released

import "testing"

func TestMask(t *testing.T) {
	for text, want := range map[string]string{
		"order ORD-000123 not found":                                   "order <*> not found",
		"order ORD-KQZWXA for cus_NffrFeUfNV":                          "order <*> for <*>",
		"no user 6f1c2a9e-0b6d-4c1e-9f3a-2d7e8b1c4a55.":                "no user <*>.",
		"hash deadbeef, not 12345678":                                  "hash <*>, not <*>",
		"dial tcp 10.0.3.17:5432: i/o timeout after 1.5s":              "dial tcp <*>: i/o timeout after <*>",
		"dial [fe80::abcd:1]:443":                                      "dial [<*>]:<*>",
		"due 2026-12-25T09:14:03.120+01:00, was Fri, 25 Dec 2026":      "due <*>, was <*>",
		"mailbox <jörg.o+x@mail.example.org> is full, tell a@b.co.":    "mailbox <<*>> is full, tell <*>.",
		"balance -12.50 for items [1, 2, 3]":                           "balance <*> for items [<*>]",
		"GET https://pay.example/orders/401/items: HTTP 503":           "GET https://pay.example/orders/<*>/items: HTTP 503",
		"Request failed with status code 401":                          "Request failed with status code 401",
		"upstream responded with 502 after 502 ms":                     "upstream responded with 502 after <*> ms",
		"404 Client Error, (429) Too Many Requests, HTTP/1.1 520":      "404 Client Error, (429) Too Many Requests, HTTP/<*> 520",
		"[Errno 111] SQLSTATE[23000] ORA-00001 zip code 10115":         "[Errno 111] SQLSTATE[23000] ORA-00001 zip code <*>",
		"psycopg2.errors.UniqueViolation, Base64Error, KeyError: 'id'": "psycopg2.errors.UniqueViolation, Base64Error, KeyError: 'id'",
		"ACCESS_REFUSED delivery_limit 注文123が見つかりません":                  "ACCESS_REFUSED delivery_limit 注文<*>が見つかりません",
	} {
		if got := mask(text); got != want {
			t.Errorf("mask(%q)\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestHeadline(t *testing.T) {
	for _, text := range []string{"\nOSError: down\r\n  at main", "Traceback (most recent call last):\n  File \"a.py\"\nOSError: down\n"} {
		if got := headline(text); got != "OSError: down" {
			t.Errorf("headline(%q) = %q", text, got)
		}
	}
}
