package integration

import (
	"os"
	"strings"
	"testing"
)

const oneMessage = `{"acemq_archive":1,"body":"{}"}` + "\n"

func TestAHugeFileInTheWrongPlaceIsRefusedByItsLimit(t *testing.T) {
	t.Parallel()
	o := newOperator(t, nil)
	o.write("one.jsonl", oneMessage)
	sparse := func(name string, size int64) {
		if err := os.Truncate(o.write(name, `{"a":"`), size); err != nil {
			t.Fatal(err)
		}
	}
	sparse("huge", 1200<<20)
	sparse("huge.proto", 1200<<20)
	sparse("large", 900<<20)
	for _, flag := range []string{"--schema=huge", "--avro-schema=huge", "--proto=huge", "--proto=huge.proto", "--ca-file=huge", "--schema=/dev/zero"} {
		o.start("groups", "--file", "one.jsonl", flag).wait().Says("is over the limit of").Hides("goroutine")
	}
	o.run(1, "apply", "huge").Says("is over the limit of 1,024 MiB")
	o.run(1, "apply", "large").Says("is not a plan")
	sparse("config/acemq-tui/config.toml", 1200<<20)
	o.run(2, "groups", "--file", "one.jsonl").Says("is over the limit of 16 MiB")
}

func TestALongWrongValueDoesNotBuryTheReason(t *testing.T) {
	t.Parallel()
	o := newOperator(t, nil)
	o.write("one.jsonl", oneMessage)
	long := strings.Repeat(`body.n == 1 || `, 7000)
	for _, flag := range []string{"--where", "--by", "--columns", "--limit"} {
		if out := o.run(2, "peek", "--file", "one.jsonl", flag, long); len(out.Stderr) > 1000 {
			t.Errorf("%s: %d bytes: %s", flag, len(out.Stderr), out)
		}
	}
}

func TestASlipInAFileIsNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, content, want string }{
		{"config", "[profiles.p]\nca_file = \"C:\\Users\\ca.pem\"", "put a Windows path or a pattern in single quotes"},
		{"config", "[profiles.p]\nca_file = \"C:\\certs\\ca.pem\"", "put a Windows path or a pattern in single quotes"},
		{"config", "[profiles.p]\nmask_body = \"x\"", `this key takes a list, such as ["a", "b"]`},
		{"config", "[profiles.p]\nprotected = \"yes\"", "true or false without quotes"},
		{"config", "journal_retention_days = '30'", "a whole number without quotes"},
		{"config", "# caf\xe9\n", "save it as UTF-8"},
		{"config", "default_profile = 'p'\n[profiles.p]\nmask_body = ['/card/number']", "write it with dots, as in card.number"},
		{"config", "default_profile = 'p'\n[profiles.p]\nmask_headers = ['Authorization: Bearer']", "give the name alone"},
		{"rules", "version = 1\n[[rules]]\nname = \"d\xe9lai\"", "save it as UTF-8"},
		{"rules", "version = 1\n# d\xe9lai\n", "save it as UTF-8"},
		{"rules", "version = 1\n[[rules]]\nwhere = \"error matches '\\d+'\"", "in single quotes"},
		{"schema", `{“type”: “object”}`, "line 1, column 2: it has a curly quote"},
		{"avro", `{“type”: “string”}`, "it has a curly quote"},
		{"schema", `{"type": "object",}`, "no comma after the last item"},
		{"plan", "// mine\n{}", "JSON has no comments"},
		{"plan", `{"version": "1"}`, "version cannot be the JSON string"},
		{"plan", "", "it is empty"},
		{"archive", "```json\n" + oneMessage + "```\n", "a Markdown fence"},
		{"archive", `{"acemq_archive":1,“body”:"{}"}`, "it has a curly quote"},
	} {
		o := newOperator(t, nil)
		o.write("one.jsonl", oneMessage)
		o.write("file", c.content)
		if c.file == "config" {
			o.configure(c.content)
		}
		out := o.start(map[string][]string{
			"config":  {"groups", "--file", "one.jsonl"},
			"rules":   {"watch", "file", "--dry-run", "--file", "one.jsonl"},
			"schema":  {"groups", "--file", "one.jsonl", "--schema", "file"},
			"avro":    {"groups", "--file", "one.jsonl", "--avro-schema", "file"},
			"plan":    {"apply", "file"},
			"archive": {"groups", "--file", "file"},
		}[c.file]...).wait()
		if out.Code == 0 || !strings.Contains(out.Stderr, c.want) {
			t.Errorf("%q: want %q: %s", c.content, c.want, out)
		}
	}
}
