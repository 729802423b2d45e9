package cause

import (
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/system/disk"
)

// The archives in testdata/frameworks are in each framework's own format, and are model-labelled.
func TestCausesInFrameworksFormats(t *testing.T) {
	for file, causes := range map[string][]string{
		"spring-hibernate-postgres":    {"PSQLException: ERROR: value too long", "invalid byte", "numeric field overflow"},
		"spring-jackson-conversion":    {"JsonParseException: Unrecognized token", "BigDecimal", "LocalDate"},
		"spring-feign":                 {"400"},
		"spring-mysql-duplicate":       {"Duplicate entry"},
		"null-pointer-in-two-places":   {"applyDiscount", "shipTo", "Price", "Consumer.Ship"},
		"nservicebus-entity-framework": {"23505: duplicate key", "40001", "PRIMARY KEY"},
		"easynetq-aggregate":           {"not present", "divide by zero"},
		"dramatiq-sqlalchemy":          {"duplicate key", "not-null"},
		"python-pydantic":              {"Order", "Refund"},
		"python-simple":                {"invalid literal", "No such file"},
		"node-prisma":                  {"Unique constraint", "Null constraint"},
		"go-wrapped":                   {"no such host", "no rows"},
		"codes-and-names-with-digits":  {"address_line1", "vat_id2", "5.1.1", "4.2.0", "OrderPlacedV2", "RefundIssuedV3"},
		"acemq-prefixes":               {"connection refused"},
		"rejected-tasks":               {"shop.charge", "shop.send_mail"},
	} {
		t.Run(file, func(t *testing.T) {
			groups := tallyFile(t, filepath.Join("testdata", "frameworks", file+".jsonl"))
			if len(groups) != len(causes) {
				t.Fatalf("got %d causes, want %d: %+v", len(groups), len(causes), groups)
			}
			for _, words := range causes {
				i := slices.IndexFunc(groups, func(g Group) bool { return strings.Contains(g.Cause, words) })
				if i < 0 {
					t.Fatalf("no further cause shows %q: %+v", words, groups)
				}
				groups = slices.Delete(groups, i, i+1)
			}
		})
	}
}

func tallyFile(t *testing.T, path string) []Group {
	file, err := archive.Open(disk.OS{}, path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for counts := NewTally(nil); ; {
		m, err := file.Next()
		if errors.Is(err, io.EOF) {
			return counts.Groups()
		} else if err != nil {
			t.Fatal(err)
		}
		counts.Add(reader.Read(m))
	}
}

func TestOnlyAFailureWithoutWordsIsUnexplained(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "rejected": true, "Nack": true, "rejected by the handler": true, "the handler rejected it: no reason given": true,
		"exhausted 5 attempts: timeout": false, "exhausted the pool": false, "rejected by the bank": false, "TimeoutError": false,
	} {
		if got := Unexplained(reader.Read(dead("q", text, start, "{}"))); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

// Frameworks cut errors to fit in a header, and at any byte.
func TestAnyPartOfAnErrorHasACause(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	previous := ""
	for _, e := range readEntries(t) {
		whole := fill(e.template, r)
		for i := r.IntN(3); i < len(whole); i += 3 {
			checkCause(t, whole[:i])
			checkCause(t, whole[i:])
			checkCause(t, previous[:r.IntN(len(previous)+1)]+whole[i:])
		}
		previous = whole
	}
}

func checkCause(t *testing.T, printed string) {
	l := reader.Read(dead("q", printed, start, ""))
	l.Exceptions().ThrownAt()
	l.Exceptions().RootText()
	if cause := Of(l); cause == "" || len(cause) > 1100 || Brief(cause) == "" {
		t.Fatalf("%q has the cause %q", printed, cause)
	}
}

// BenchmarkRepetitiveError shows the rate for errors that would make a careless scanner quadratic.
func BenchmarkRepetitiveError(b *testing.B) {
	for _, piece := range []string{"'a ", `"`, "{", "(a=", "<a>", "a.", "a/", "é", "1 ", "AError: ", "\nCaused by: a", " ---> a", "{'a", "user a: ", "#<", "[cause", "timeout to a.io:80 "} {
		b.Run(piece, func(b *testing.B) {
			m := dead("q", strings.Repeat(piece, (1<<20)/len(piece)), start, "")
			b.SetBytes(1 << 20)
			for b.Loop() {
				Of(reader.Read(m))
			}
		})
	}
}
