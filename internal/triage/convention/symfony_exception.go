package convention

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// mostPrevious bounds the chain of exceptions that is read.
const mostPrevious = 32

// phpException is one exception of the chain that Symfony keeps in a FlattenException.
type phpException struct{ class, text, file, line, trace string }

// printPHP writes a chain, given outermost first, as PHP prints it: the root first.
func printPHP(chain []phpException) string {
	var printed []string
	for _, e := range slices.Backward(chain) {
		if e.class == "" {
			printed = append(printed, e.trace)
		} else {
			printed = append(printed, fmt.Sprintf("%s: %s in %s:%s\nStack trace:\n%s", e.class, e.text, e.file, e.line, e.trace))
		}
	}
	return strings.Join(printed, "\n\nNext ")
}

func flattenedJSON(e gjson.Result) (chain []phpException) {
	for ; e.IsObject() && len(chain) < mostPrevious; e = e.Get("previous") {
		chain = append(chain, phpException{
			e.Get("class").Str, e.Get("message").Str, e.Get("file").Str, e.Get("line").String(), e.Get("trace_as_string").Str,
		})
	}
	return chain
}

// flattenedPHP reads the last error stamp of a serialised envelope. An exception's text comes before
// its previous exception and all else after it, so the texts run inwards and the rest outwards.
func flattenedPHP(php string) []phpException {
	const private = "FlattenException\x00"
	stamp := php[max(strings.LastIndex(php, `exceptionClass";`), 0):]
	texts := phpValues(stamp, private+"message")
	classes, files := phpValues(stamp, private+"class"), phpValues(stamp, private+"file")
	lines, traces := phpValues(stamp, private+"line"), phpValues(stamp, private+"traceAsString")
	n := len(texts)
	if n > mostPrevious || len(classes) != n || len(files) != n || len(lines) != n || len(traces) != n {
		return nil
	}
	chain := make([]phpException, n)
	for i, text := range texts {
		outwards := n - 1 - i
		chain[i] = phpException{classes[outwards], text, files[outwards], lines[outwards], traces[outwards]}
	}
	return chain
}

// phpValues returns every value of a property, which is written name";s:5:"value" or name";i:42;.
func phpValues(php, name string) (values []string) {
	for _, rest := range strings.Split(php, name+`";`)[1:] {
		if number, ok := strings.CutPrefix(rest, "i:"); ok {
			digits, _, _ := strings.Cut(number, ";")
			values = append(values, digits)
		} else if sized, ok := strings.CutPrefix(rest, "s:"); ok {
			values = append(values, phpSized(sized))
		}
	}
	return values
}

// phpString returns the last value of a string property.
func phpString(php, name string) string {
	marker := name + `";s:`
	i := strings.LastIndex(php, marker)
	if i < 0 {
		return ""
	}
	return phpSized(php[i+len(marker):])
}

// phpSized reads the string at the start of 5:"value".
func phpSized(php string) string {
	digits, rest, _ := strings.Cut(php, `:"`)
	n, _ := strconv.Atoi(digits)
	return rest[:min(max(n, 0), len(rest))]
}
