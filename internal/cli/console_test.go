package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The console masks what passes through it, which helps only while nothing goes round it.
func TestOnlyTheConsoleWritesToTheTerminal(t *testing.T) {
	measuring := regexp.MustCompile(`(isTerminal|width)\(\w+\.process\.Std\w+`)
	writing := regexp.MustCompile(`(os|process)\.Std(out|err)|fmt\.Print`)
	files, _ := filepath.Glob("*.go")
	for _, name := range files {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if found := writing.Find(measuring.ReplaceAll(source, nil)); found != nil && !strings.HasPrefix(name, "console") {
			t.Errorf("%s uses %s: write to the console's out or err", name, found)
		}
	}
}
