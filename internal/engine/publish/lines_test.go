package publish

import (
	"fmt"
	"strings"
	"testing"
)

func TestLinesAreReadAsPeopleSaveThem(t *testing.T) {
	for file, want := range map[string]string{
		"a\nb é\n":                          "1:a 2:b é",
		"\ufeffa\r\n\r\n \t\r\n b \r\nc":    "1:a 4: b  5:c",
		"a\rb\r":                            "1:a 2:b",
		"\xff\xfea\x00\r\x00\n\x00\xe9\x00": "1:a 2:é",
		"\ufeffa\n\ufeffb\n":                "1:a 2:b",
		"{\"n\":1}\n":                       `1:{"n":1}`,
		"a\ncaf\xe9\n":                      "line 2 is not UTF-8",
		"a\x00\n\x00":                       "line 1 is not UTF-8",
		"\r\n \n":                           "there is no line",
		"// exported\n{}\n{}\n":             "most lines are JSON, but not line 1",
		"{\n  \"n\": 1\n}\n":                "it is one JSON document",
		strings.Repeat("a\n", mostLines+1):  "there are more than 100,000",
	} {
		lines, err := SplitLines([]byte(file))
		var got []string
		for _, line := range lines {
			got = append(got, fmt.Sprintf("%d:%s", line.Number, line.Body))
		}
		if err == nil && strings.Join(got, " ") != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %.40q, %v", file, got, err)
		}
	}
}
