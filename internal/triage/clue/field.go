package clue

import (
	"maps"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
)

const (
	maxDepth = 8
	// maxChildren keeps an object whose keys are ids from using up the budget.
	maxChildren     = 200
	maxPositions    = 8
	maxBodyValues   = 32
	maxHeaderValues = 256
)

// kind is a type of JSON value.
type kind int

const (
	kindText kind = iota
	kindNumber
	kindBool
	kindArray
	kindObject
	kindNull
	kindCount
)

// kindNames are the filter's, and kindPhrases are for a sentence.
var (
	kindNames   = [kindCount]string{"text", "number", "bool", "array", "object", "null"}
	kindPhrases = [kindCount]string{"text", "a number", "true or false", "an array", "an object", "null"}
)

// field counts what the messages have at one path. All the items of an array share one field.
type field struct {
	// root is "body" or "headers" for a field without a parent.
	root   string
	parent *field
	step   jsonpath.Step
	depth  int

	// children are by their key. The items of an array, or those at one position, go by the way that a
	// path writes them, behind a byte that no key has.
	children map[string]*field
	// first and next are guesses at the key that starts this object, and at the one after this key.
	// Messages tend to have their keys in one order, so they spare most look-ups in children.
	first, next *field
	name        string
	// open means that the object has more keys than there is room for.
	open bool
	// hidden means that a mask hides it.
	hidden bool
	// prose means that it has held a sentence, as notes and comments do.
	prose bool

	present, emptyText, emptyArray, negative counter
	kinds                                    [kindCount]counter
	forms                                    [formCount]counter
	// values are as a filter writes them.
	values counters
	// These three are by message type: where it is there at all, where it is an object, and where
	// every object that could have it does.
	presentIn, objectIn, completeIn []counter

	// These count within the current message.
	occurrences, asObject int
	// lastOwner is the number of the last object that had it.
	lastOwner uint64
}

// inOrder lists the children by name, so that equal findings always come out the same way round.
func (f *field) inOrder() []*field {
	return slices.SortedFunc(maps.Values(f.children), func(a, b *field) int { return strings.Compare(a.name, b.name) })
}

// path names the field for a reader, with [*] for the items of an array.
func (f *field) path() string {
	if f.parent == nil {
		return f.root
	}
	return f.parent.path() + f.step.String()
}

// where writes a filter that holds if the field passes a test, in any item of the arrays above it.
// The test is given the expression for the field.
func (f *field) where(test func(expression string) string) string {
	switch {
	case f.parent == nil:
		return test(f.root)
	case f.step == jsonpath.Every{}:
		return f.parent.where(func(array string) string { return "any(" + array + ", " + test("#") + ")" })
	}
	return f.parent.where(func(parent string) string { return test(parent + f.step.String()) })
}
