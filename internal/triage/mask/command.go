package mask

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/secret"
)

// shellWord is one argument as text.Shell writes it.
var shellWord = regexp.MustCompile(`(?:\$?'[^']*'|\\'|[^\s'])+`)

// Command masks a run's command line, for its receipt. The messages are gone by then, so its edits and
// its filter are judged by the fields that they name. A receipt is passed on, so addresses are hidden too.
func (k *Mask) Command(line string) string {
	if k.HidesNothing() {
		return line
	}
	if k.level == Secrets {
		k = k.At(ForOthers)
	}
	flag := ""
	return shellWord.ReplaceAllStringFunc(line, func(word string) string {
		arg := unquoteWord(word)
		masked := secret.Hide(k.Text(k.argument(flag, arg)), k.kinds())
		if flag = arg; masked == arg {
			return word
		}
		return text.Shell(masked)
	})
}

// HidesPartOf reports whether a receipt would have a placeholder in a filter or another expression.
func (k *Mask) HidesPartOf(expression string) bool {
	line := text.Shell("--where", expression)
	return k.At(ForOthers).Command(line) != line
}

func unquoteWord(word string) string {
	if inside, isEscaped := strings.CutPrefix(word, "$'"); isEscaped {
		if arg, err := strconv.Unquote(`"` + strings.ReplaceAll(strings.TrimSuffix(inside, "'"), `"`, `\"`) + `"`); err == nil {
			return arg
		}
	}
	if strings.HasPrefix(word, "'") {
		return strings.ReplaceAll(strings.TrimSuffix(word[1:], "'"), `'\''`, "'")
	}
	return word
}

// assignment is PATH=VALUE in any of its forms.
var assignment = regexp.MustCompile(`(?s)^((?:\["(?:[^"\\]|\\.)*"\]|[^=])+?)(\+?:?=)(.*)$`)

func (k *Mask) argument(flag, arg string) string {
	switch parts := assignment.FindStringSubmatch(arg); {
	case flag == "--where" || flag == "--by":
		return k.expression(arg)
	case flag == "--transform" && k.namesMaskedField(arg):
		program, _, _ := strings.Cut(arg, " ") // It may be in any language, so its values cannot be told from its code.
		return program + " " + Placeholder
	case parts == nil:
	case flag == "--compute" && !k.hidesEdit(k.inBody, parts[1], "=", parts[3]):
		return parts[1] + parts[2] + k.expression(parts[3])
	case flag == "--compute", flag == "--set" && k.hidesEdit(k.inBody, parts[1], parts[2], parts[3]),
		(flag == "--set-header" || flag == "--header") && k.hidesEdit(k.inHeaders, parts[1], parts[2], parts[3]):
		return parts[1] + parts[2] + Placeholder
	}
	return arg
}

// hidesEdit masks a document that has only the edited field, and reports whether that hides anything.
func (k *Mask) hidesEdit(at place, field, sign, value string) bool {
	path, err := jsonpath.Parse(field)
	if err != nil {
		path = jsonpath.Path{jsonpath.Key(field)}
	}
	if !strings.Contains(sign, ":") || !isDocument(value) {
		value = quote(value)
	}
	for _, step := range slices.Backward(path) {
		if key, isKey := step.(jsonpath.Key); isKey {
			value = "{" + quote(string(key)) + ":" + value + "}"
		} else {
			value = "[" + value + "]"
		}
	}
	// The edit may be of any item, or under any key, so no step but a name can rule a mask out.
	isOpen := slices.ContainsFunc(path, func(step jsonpath.Step) bool { _, isKey := step.(jsonpath.Key); return !isKey })
	p := k.begin()
	masked := p.values.document(p.document([]byte(value), at))
	return !bytes.Equal(masked, []byte(value)) || isOpen && k.namesMaskedField(field)
}

var (
	identifier = regexp.MustCompile(`[\pL_][\pL\pN_-]*`)
	// literal is a text or a long number in a filter, with the name that it is compared with or the
	// bracket that makes it a key.
	literal = regexp.MustCompile(`([\w.]+\s*[=!]=\s*|[\w\]]\[)?("(?:[^"\\]|\\.)*"|'[^']*'|` + "`[^`]*`" + `|\b\d{3,}\b)`)
	// ownName is a comparison with one of the tool's own names, which have no personal data.
	ownName = regexp.MustCompile(`^(?:origin|reason|queue|vhost|exchange|group|id|type|message_type|error_type|root_type|convention)\s*[=!]=|\[$`)
	// freeText names what a filter can search for any value at all.
	freeText = regexp.MustCompile(`\b(?:mentions|text|error|root_error|stack|routing_key|message_id|correlation_id)\b`)
	// plainWords is a literal such as "timed out", which is neither a name nor a number.
	plainWords = regexp.MustCompile(`^["'][a-z ]*["']$`)
)

// expression hides the literals of a filter that names a masked field, or that searches
// text in which a masked value may stand.
func (k *Mask) expression(source string) string {
	code := literal.ReplaceAllStringFunc(source, func(found string) string {
		if parts := literal.FindStringSubmatch(found); !strings.HasSuffix(parts[1], "[") {
			return parts[1]
		}
		return found
	})
	isNamed := k.namesMaskedField(code)
	if !isNamed && (!k.HasOwn() || !freeText.MatchString(code)) {
		return source
	}
	return literal.ReplaceAllStringFunc(source, func(found string) string {
		parts := literal.FindStringSubmatch(found)
		if ownName.MatchString(parts[1]) || !isNamed && plainWords.MatchString(parts[2]) {
			return found
		}
		return parts[1] + `"` + Placeholder + `"`
	})
}

func (k *Mask) namesMaskedField(code string) bool {
	return slices.ContainsFunc(identifier.FindAllString(code, -1), func(name string) bool {
		isMasked := func(masked string) bool { return matchesName(masked, name) }
		return k.level != Revealed && secret.LabelOf(name) >= secret.Token || slices.ContainsFunc(k.fieldNames, isMasked)
	})
}
