package filter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

var (
	quoted       = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|'(?:[^'\\\\]|\\\\.)*'|`[^`]*`")
	wordOrQuoted = regexp.MustCompile(quoted.String() + `|[\w.]+`)
)

// slips are what people type out of habit from other languages. They are looked for outside
// quotes, and only once an expression has failed.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`[“”‘’]`), `use straight quotes: "text"`},
	{regexp.MustCompile(`=~|~=|(?i)\slike\s`), `write error contains "text", or error matches "regexp"`},
	{regexp.MustCompile(`(^|[^=!<>])=($|[^=<>])|===|\sis\s`), "compare with =="},
	{regexp.MustCompile(`=>|=<|<>|!==`), "the comparisons are == != < <= > >="},
	{regexp.MustCompile(`\b(AND|OR|NOT)\b|[^&]&[^&]|[^|]\|[^|]`), "join conditions with && and ||, and negate one with !( )"},
	{regexp.MustCompile(`(?:headers|body)[\w.]*\.\w+-[a-zA-Z]`), `a name with a hyphen goes in brackets: headers["x-name"], body["a-b"]`},
	{regexp.MustCompile(`\b\d{4}-\d\d-\d\d`), `write a time as date("2026-01-31 14:00")`},
	{regexp.MustCompile(`\b\d+(ms|s|m|h|d)\b`), `write a duration as duration("2h")`},
	{regexp.MustCompile(`\[\*?\]`), `test the items of an array with any(body.items, .sku == "A1")`},
	{regexp.MustCompile(`[a-z]\.\d`), "an index goes in brackets: body.items[0]"},
	{regexp.MustCompile(`(^|[\s(])\.[a-z]`), "a field of the body is written body.name"},
	{regexp.MustCompile(`(contains|startsWith|endsWith|matches)\(`), `write it as an operator: error contains "text"`},
	{regexp.MustCompile(`\b(startswith|endswith|starts_with|ends_with)\b`), "the operators are spelt startsWith and endsWith"},
	{regexp.MustCompile(`^\w+( \w+)+$`), `to search for words, write mentions("timed out")`},
}

func advice(source string) string {
	bare := quoted.ReplaceAllString(source, `""`)
	for _, slip := range slips {
		if slip.pattern.MatchString(bare) {
			return slip.advice
		}
	}
	return ""
}

func parse(source string) (ast.Node, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New(`it is empty: write one such as origin == "billing"`)
	}
	tree, err := parser.Parse(wordOrQuoted.ReplaceAllStringFunc(source, disguiseHugeInteger))
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		problem := strings.Replace(syntax.Message, "unexpected token EOF", "it ends too soon", 1)
		if strings.Contains(problem, "char escape") {
			problem += ": put a pattern with backslashes in backquotes"
		}
		return nil, fmt.Errorf("at column %d, %s", syntax.Column+1, problem)
	}
	if err != nil {
		return nil, err
	}
	return tree.Node, nil
}

// disguiseHugeInteger turns an integer that expr's parser would refuse into a float of the same
// length. The compiler reads its digits from the source.
func disguiseHugeInteger(token string) string {
	const int64Digits = 19
	if len(token) < int64Digits || strings.Trim(token, "0123456789") != "" {
		return token
	}
	return "0." + token[2:]
}
