package rules

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/text/suggest"
)

// sections has the keys of each part of the file. The top is "".
var sections = map[string]reflect.Type{
	"": reflect.TypeFor[writtenFile](), "rules": reflect.TypeFor[writtenRule](), "alerts": reflect.TypeFor[writtenAlert](),
}

// synonyms are keys that people guess at, and that are too far from the real one for a slip of the finger.
var synonyms = map[string]string{
	"filter": "where", "match": "where", "when": "where", "retries": "backoff", "delay": "backoff", "delays": "backoff",
	"url": "webhook", "target": "to_queue", "source": "queues", "every": "interval", "event": "on", "depth": "count",
}

// explain puts the decoder's error into the file's own terms.
func (c *checker) explain(err error, content []byte) {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, e := range unknown.Errors {
			line, _ := e.Position()
			c.failAt(line, "%s", unknownKey(e.Key()))
		}
		return
	}
	line, mistake, ok := config.Malformed(err, content)
	if !ok {
		c.failAt(1, "%v", err)
		return
	}
	if advice := c.howToWrite(line); advice != "" && strings.Contains(mistake, "TOML") {
		mistake = advice
	} else if !strings.Contains(mistake, ": ") { // It has no advice of its own.
		mistake += syntaxAdvice(mistake, content, line)
	}
	c.failAt(line, "%s", mistake)
}

// syntaxAdvice shows how a line that the parser has refused is written, going by the key that it starts with.
func syntaxAdvice(mistake string, content []byte, line int) string {
	lines := strings.Split(string(content), "\n")
	key, _, _ := strings.Cut(lines[min(line, len(lines))-1], "=")
	key = strings.Trim(key, "[] \t\r")
	switch {
	case key != "" && sections[key] != nil:
		return fmt.Sprintf(": begin each one with [[%s]]", key)
	case strings.Contains(mistake, "already defined"):
		return ": remove one of the two, or begin a new rule with [[rules]]"
	}
	for _, section := range []string{"", "rules", "alerts"} {
		if example := exampleOf(section, key); example != "" {
			return fmt.Sprintf(": write it as %s = %s", key, example)
		}
	}
	return ": check the quotes, commas and brackets, here and on the line before"
}

// exampleOf returns "" for a key that the section does not have.
func exampleOf(section, key string) string {
	for field := range sections[section].Fields() {
		if field.Tag.Get("toml") == key {
			return field.Tag.Get("example")
		}
	}
	return ""
}

func unknownKey(path toml.Key) string {
	section, key := "", path[0]
	if len(path) > 1 && sections[path[0]] != nil {
		section, key = path[0], path[1]
	}
	keys := keysOf(section)
	meant, found := suggest.Closest(strings.ReplaceAll(key, "-", "_"), keys)
	if synonym := synonyms[key]; slices.Contains(keys, synonym) {
		meant, found = synonym, true
	}
	key = text.Cut(key, 40)
	switch {
	case found && sections[meant] != nil:
		return fmt.Sprintf("unknown table %q: did you mean [[%s]]?", key, meant)
	case found:
		return fmt.Sprintf("unknown key %q: did you mean %q?", key, meant)
	case slices.Contains(keysOf(""), key):
		return fmt.Sprintf("%q belongs at the top of the file, before the first [[%s]]", key, section)
	case section == "" && slices.Contains(keysOf("rules"), key):
		return fmt.Sprintf("%q belongs to a rule: write [[rules]] on a line before it", key)
	}
	return fmt.Sprintf("unknown key %q: the keys here are %s", key, strings.Join(keys, ", "))
}

func keysOf(section string) (keys []string) {
	for field := range sections[section].Fields() {
		keys = append(keys, field.Tag.Get("toml"))
	}
	return keys
}

// howToWrite gives an example of the last key that starts on or before a line, or "".
func (c *checker) howToWrite(line int) string {
	nearest := ""
	for path, start := range c.lines {
		if start <= line && start > c.lines[nearest] {
			nearest = path
		}
	}
	parts := strings.Split(nearest, ".")
	section, key := "", parts[len(parts)-1]
	if len(parts) > 1 {
		section = parts[0]
	}
	if sections[section] == nil || exampleOf(section, key) == "" {
		return ""
	}
	return fmt.Sprintf("%s has the wrong kind of value: write it as %[1]s = %s", key, exampleOf(section, key))
}

// linesOf finds the line of each key, by a path such as "rules.0.backoff", and of each table, by one
// such as "rules.0". It stops at a mistake in the syntax.
func linesOf(content []byte) map[string]int {
	var parser unstable.Parser
	parser.Reset(content)
	lines, tables, table := map[string]int{}, map[string]int{}, ""
	line, counted := 1, 0
	note := func(prefix string, node *unstable.Node) string {
		keys := node.Key()
		keys.Next()
		offset := int(keys.Node().Raw.Offset)
		line += bytes.Count(content[counted:offset], []byte("\n"))
		counted = offset
		// The decoder takes a key in any case.
		path := prefix + strings.ToLower(string(keys.Node().Data))
		lines[path] = line
		return path
	}
	openTable := func(name string) string {
		path := name + "." + strconv.Itoa(tables[name])
		tables[name]++
		lines[path] = line
		return path + "."
	}
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind != unstable.KeyValue {
			table = openTable(note("", node))
			continue
		}
		path := note(table, node)
		for items := node.Value().Children(); items.Next(); {
			if item := items.Node(); item.Kind == unstable.InlineTable {
				prefix := openTable(path)
				for pairs := item.Children(); pairs.Next(); {
					note(prefix, pairs.Node())
				}
			}
		}
	}
	return lines
}
