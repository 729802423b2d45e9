package exception

import (
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for name, c := range map[string]struct {
		report Recorded
		// chain has the headlines, outermost first.
		chain []string
		site  string
	}{
		"nothing": {},
		"Java, with a text that belongs to a wrapper": {
			Recorded{Type: "a.Root", Text: "outer", Stack: "a.Outer: outer\n\tat a.B.c(B.java:1)\n\tSuppressed: a.S\n\tCaused by: a.T\n" +
				"Caused by: a.Root: root\n at [Source: x]\n\tat java.base/java.util.List.of(List.java:9)\n\tat app//a.D.lambda$e$3(D.java:2)\n\t... 3 more"},
			[]string{"a.Outer: outer", "a.Root: root"}, "a.D.e (D.java:2)",
		},
		"Java, cut before its cause": {
			Recorded{Text: "no stock", Stack: "org.x.ListenerExecutionFailedException: threw\n\tat a.B.c(B.java:1)"},
			[]string{"org.x.ListenerExecutionFailedException: threw", "no stock"}, "a.B.c (B.java:1)",
		},
		"Java, on one line": {
			Recorded{Text: "java.lang.RuntimeException: java.io.IOException: gone"},
			[]string{"java.lang.RuntimeException: java.io.IOException: gone", "java.io.IOException: gone"}, "",
		},
		"Java, with its line breaks escaped": {
			Recorded{Text: `a.AException: x\n\tat a.B.c(B.java:1)\nCaused by: a.Root: y`}, []string{"a.AException: x", "a.Root: y"}, "a.B.c (B.java:1)",
		},
		".NET": {
			Recorded{Stack: "A.OuterException: outer\r\n ---> A.Root (0x80004005): root\r\n   at System.X.Y()\r\n--- End of stack trace from previous location ---\r\n" +
				"   at Shop.H.<Handle>d__3.MoveNext() in /src/H.cs:line 7\r\n   --- End of inner exception stack trace ---\r\n   at Shop.Outer.Run()"},
			[]string{"A.OuterException: outer", "A.Root: root"}, "Shop.H.Handle (/src/H.cs:7)",
		},
		".NET, frames only": {
			Recorded{Type: "A.Boom", Text: "boom", Stack: "at Shop.C.Price() in /src/C.cs:line 4"}, []string{"A.Boom: boom"}, "Shop.C.Price (/src/C.cs:4)",
		},
		"Python": {
			Recorded{Stack: "Traceback (most recent call last):\n  File \"/app/a.py\", line 1, in outer\n    inner()\n  File \"/app/a.py\", line 5, in inner\n" +
				"  File \"/v/site-packages/x/y.py\", line 9, in get\nKeyError: 'k'\n\nDuring handling of the above exception, another exception occurred:\n\n" +
				"Traceback (most recent call last):\n  File \"/app/b.py\", line 2, in run\nshop.Refused: no\n"},
			[]string{"shop.Refused: no", "KeyError: 'k'"}, "inner (/app/a.py:5)",
		},
		"Node": {
			Recorded{Text: "Error: outer\n    at run (/app/a.js:1:2) {\n  [cause]: TypeError [ERR_X]: root\n      at f (node:fs:3:4)\n      at /app/b.js:5:6\n}"},
			[]string{"Error: outer", "TypeError: root"}, "/app/b.js:5",
		},
		"Node, with the stack captured before the text": {
			Recorded{Type: "SequelizeError", Text: "no column", Stack: "Error\n    at Query.run (/app/q.js:1:2)"}, []string{"SequelizeError: no column"}, "Query.run (/app/q.js:1)",
		},
		"Go": {
			Recorded{Text: "no stock\nshop/stock.Take\n\t/app/stock.go:12\nruntime.goexit\n\t/usr/local/go/src/runtime/asm.s:1"}, []string{"no stock"}, "shop/stock.Take (/app/stock.go:12)",
		},
		"Go, with a function that looks like a type": {Recorded{Type: "strconv.Atoi", Text: "qty: strconv.Atoi: bad"}, []string{"qty: strconv.Atoi: bad"}, ""},
		"Ruby": {
			Recorded{Text: "a.rb:1:in 'run': outer (Shop::Failed)\n\tfrom b.rb:2:in 'main'\n/gems/x/c.rb:3:in `get': root (IOError)\n\tfrom d.rb:4:in `block in read'"},
			[]string{"Shop::Failed: outer", "IOError: root"}, "read (d.rb:4)",
		},
		"PHP": {
			Recorded{Text: "PDOException: root in /app/vendor/a.php:3\nStack trace:\n#0 /app/src/Repo.php(8): Db->run()\n#1 /app/src/H.php(2): App\\Repo->save()\n#2 {main}\n\n" +
				"Next App\\Failed: outer in /app/src/H.php:4\nStack trace:\n#0 {main}"},
			[]string{`App\Failed: outer`, "PDOException: root"}, `App\Repo->save (/app/src/Repo.php:8)`,
		},
		"AceMQ's preamble":         {Recorded{Text: "gave up after 3 attempts: Net::ReadTimeout: slow"}, []string{"Net::ReadTimeout: slow"}, ""},
		"a stack in no known form": {Recorded{Text: "no stock", Stack: "see the log"}, []string{"no stock"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			chain := Parse(c.report)
			var headlines []string
			for _, e := range chain {
				headlines = append(headlines, e.Headline())
			}
			if site, _ := chain.ThrownAt(); !slices.Equal(headlines, c.chain) || site.String() != c.site {
				t.Errorf("got %q at %q\nwant %q at %q", headlines, site, c.chain, c.site)
			}
		})
	}
}

func TestRootTextOfAWrappedGoError(t *testing.T) {
	for text, want := range map[string]string{
		`deliver: Post "https://a/b": dial tcp: lookup a on 10.0.0.1:53: no such host`: "no such host",
		`load user "a: b": sql: no rows in result set`:                                 "sql: no rows in result set",
		`charge: unknown currency: EURO`:                                               "charge: unknown currency: EURO",
		`decode order: EOF`:                                                            "decode order: EOF",
	} {
		if got := Parse(Recorded{Text: text}).RootText(); got != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestAnEndlessChainKeepsItsRoot(t *testing.T) {
	chain := Parse(Recorded{Stack: "a.B: first" + strings.Repeat("\nCaused by: a.B: again", 10_000) + "\nCaused by: a.Root: last"})
	if len(chain) > maxChain || chain.Root().Type != "a.Root" {
		t.Errorf("%d exceptions, and the root is %s", len(chain), chain.Root())
	}
}
