package filter

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/acemq/acemq-tui/message"
)

var (
	// expression spots an attempt at one, so that a slip in it is reported and not searched for.
	expression = regexp.MustCompile(`==|!=|&&|\|\||^[!(\s]*(body[.\[]|headers[.\[]|(any|all|none|kind|mentions|violates)\(|(` +
		strings.Join(Names(), "|") + `)(\s*[=<>]|\s+(not\s+)?(contains|matches|startsWith|endsWith|in\s*\[)))|^\w+\s+(contains|matches)\s+"`)
	wordOrPhrase = regexp.MustCompile(`"([^"]+)"|(\S+)`)
)

// Search turns what was typed into a search box into a filter. An expression, right or wrong, is
// returned as it is. Anything else is words, or phrases in quotes, that a message must all mention.
func Search(input string) (source string) {
	if _, err := Compile(input); expression.MatchString(input) || err == nil && strings.ContainsAny(input, " (") {
		return input
	}
	var words []string
	for _, found := range wordOrPhrase.FindAllStringSubmatch(input, -1) {
		words = append(words, found[1]+found[2])
	}
	if len(words) == 0 {
		return "true"
	}
	return Mentions(words)
}

// Mentions returns the filter for messages that mention all the words or phrases.
func Mentions(words []string) (source string) {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strconv.Quote(word)
	}
	return "mentions(" + strings.Join(quoted, ", ") + ")"
}

// operatorLike is whatever would make plain words an attempt at an expression.
var operatorLike = regexp.MustCompile(`[=<>!&|~()\[\]'“”‘’]|^(body|headers)\.|(?i)\s(contains|matches|starts_?with|ends_?with|like|is|in|and|or)(\s|$)|^(?i)not\s`)

// unquoted is what a shell leaves of body.currency=="EUR".
var unquoted = regexp.MustCompile(`^(` + pathPattern + `==)(\w[\w.@:/-]*)$`)

// OrWords is Search for a flag, where no one sees the matches before they are acted on. So it takes the
// input for words only if that is no filter, and nothing in it looks like a slip in one.
//
// It also gives a lone comparison its quotes back, if that is no filter without them. Only == gets them, with which a
// mistyped name then selects nothing.
func OrWords(input string) (source string) {
	if parts := unquoted.FindStringSubmatch(input); parts != nil {
		requoted := parts[1] + strconv.Quote(parts[2])
		_, asTyped := Compile(input)
		if _, err := Compile(requoted); err == nil && asTyped != nil {
			return requoted
		}
	}
	bare := strings.TrimSpace(quoted.ReplaceAllStringFunc(input, func(s string) string { return s[:1] + s[:1] }))
	_, isName := names[bare]
	if _, err := Compile(input); err == nil || bare == "" || isName || operatorLike.MatchString(bare) || strings.Count(bare, `"`)%2 == 1 {
		return input
	}
	return Search(input)
}

func (c *compiler) mentions(args []ast.Node) term {
	words := make([]string, len(args))
	for i, arg := range args {
		word, ok := c.term(arg).literal.(string)
		if !ok {
			return c.fail(`mentions takes words in quotes: mentions("timeout", "eu-west")`)
		}
		words[i] = strings.ToLower(word)
	}
	return term{kind: boolean, eval: func(s scope) value { return mentionsAll(s, words) }}
}

// mentionsAll looks in the body last, so that it is decoded only if a word is still missing.
func mentionsAll(s scope, words []string) bool {
	l, missing := s.letter, slices.Clone(words)
	completes := func(part string) bool {
		part = strings.ToLower(part)
		missing = slices.DeleteFunc(missing, func(word string) bool { return strings.Contains(part, word) })
		return len(missing) == 0
	}
	content, failure := l.Content(), l.Failure()
	return completes(failure.Error) || completes(failure.ErrorType) || completes(l.Exceptions().Root().Text) ||
		completes(content.Properties.MessageID) || completes(content.Properties.CorrelationID) || completes(content.Properties.Subject) ||
		anyText(content.Headers, completes) || completes(bodyText(s)) || !l.Decoded().IsJSON() && completes(view(l.Decoded().JSON)) ||
		// A short number turns up in many a hash by chance, so the id counts only from its start.
		len(missing) == 1 && len(missing[0]) >= 6 && strings.HasPrefix(l.ID().String(), missing[0])
}

func anyText(v message.Value, test func(string) bool) bool {
	switch v := v.(type) {
	case message.Table:
		for _, field := range v {
			if anyText(field, test) {
				return true
			}
		}
		return false
	case message.Array:
		return slices.ContainsFunc(v, func(item message.Value) bool { return anyText(item, test) })
	case message.Bytes:
		return test(string(v))
	}
	return test(v.String())
}
