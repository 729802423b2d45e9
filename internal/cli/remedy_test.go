package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// mayNameFlags are the front ends, the tests' own code, and the files that write or mask whole command lines.
var mayNameFlags = []string{
	"cmd/", "internal/cli/", "views/", "internal/watch/", "internal/remedy/", "internal/testing/", "integration/",
	"internal/present/command.go", "internal/present/report/", "internal/app/command.go", "internal/triage/mask/command.go",
}

func ourFlagsAndCommands(cmd *cobra.Command) (flags, commands []string) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { flags = append(flags, f.Name) })
	for _, sub := range cmd.Commands() {
		theirs, _ := ourFlagsAndCommands(sub)
		flags, commands = append(flags, theirs...), append(commands, sub.Name())
	}
	return flags, commands
}

// eachNode visits the source of the program, without its tests.
func eachNode(t *testing.T, visit func(path string, node ast.Node)) {
	t.Helper()
	const root = "../../"
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			visit(strings.TrimPrefix(filepath.ToSlash(path), root), node)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoSentenceBelowTheFrontEndsSpellsAFlagOrACommand(t *testing.T) {
	flags, commands := ourFlagsAndCommands(newRoot(&shell{console: newConsole(Process{})}))
	spelt := regexp.MustCompile(`--(` + strings.Join(flags, "|") + `)\b($|[^-=])|acemq-tui (` + strings.Join(commands, "|") + `)\b`)
	options := 0
	eachNode(t, func(path string, node ast.Node) {
		below := !slices.ContainsFunc(mayNameFlags, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
		switch node := node.(type) {
		case *ast.BasicLit:
			if text, _ := strconv.Unquote(node.Value); below && spelt.MatchString(text) && !isForAnotherProgram(path, text) {
				t.Errorf("%s: %s: give it as a value of package remedy", path, node.Value)
			}
		case *ast.CallExpr:
			if name := types.ExprString(node.Fun); below && (name == "fmt.Errorf" || name == "fmt.Sprintf") && slices.ContainsFunc(node.Args, isRemedy) {
				t.Errorf("%s: %s forgets its remedies: use remedy.Errorf or remedy.Say", path, types.ExprString(node))
			}
		case *ast.ValueSpec:
			if path == "internal/remedy/option.go" {
				options++
				if name, _ := strconv.Unquote(types.ExprString(node.Values[0])); !slices.Contains(flags, name) {
					t.Errorf("no command has the flag --%s, which a remedy names", name)
				}
			}
		}
	})
	if options == 0 {
		t.Error("the options were not found")
	}
}

func isRemedy(arg ast.Expr) bool {
	written := types.ExprString(arg)
	return strings.HasPrefix(written, "remedy.") || strings.HasSuffix(written, ".Accept()")
}

// isForAnotherProgram is true of curl's flag for a login, which is found in messages.
func isForAnotherProgram(path, text string) bool {
	return path == "internal/triage/secret/form.go" && text == " --user "
}
