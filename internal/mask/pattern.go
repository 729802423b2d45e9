package mask

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/text"
)

// anyDepth is the step ** of a path, which stands for any number of steps, or for none.
const anyDepth = jsonpath.Key("**")

// pattern is a path that one of the profile's masks hides.
type pattern struct {
	// mask is the mask's place in Mask.names.
	mask int
	path jsonpath.Path
}

// lastName is the name of the field that the pattern hides, in lower case, or "" if it has none.
func (p pattern) lastName() string {
	for _, step := range slices.Backward(p.path) {
		if key, ok := step.(jsonpath.Key); ok && key != anyDepth {
			return strings.ToLower(string(key))
		}
	}
	return ""
}

// place is a place in a document, as what is left of each pattern that can still match there. One
// walk of a document so serves all the patterns, however many ** they have.
type place []pattern

// masks lists the masks that hide the value at this place.
func (p place) masks() (masks []int) {
	for _, rest := range p {
		if len(rest.path) == 0 {
			masks = append(masks, rest.mask)
		}
	}
	return masks
}

// countsFromEnd reports whether below needs to know the length of an array.
func (p place) countsFromEnd() bool {
	return slices.ContainsFunc(p, func(rest pattern) bool {
		return slices.ContainsFunc(rest.path, func(step jsonpath.Step) bool {
			i, _ := step.(jsonpath.Index)
			return i < 0
		})
	})
}

// below is the place of a field, or of an item of an array of this length.
func (p place) below(step jsonpath.Step, length int) (next place) {
	add := func(mask int, path jsonpath.Path) {
		same := func(other pattern) bool { return other.mask == mask && slices.Equal(other.path, path) }
		if !slices.ContainsFunc(next, same) {
			next = append(next, pattern{mask, path})
		}
	}
	for _, rest := range p {
		path, taken := rest.path, step
		for len(path) > 0 && path[0] == anyDepth {
			add(rest.mask, path)
			path = path[1:]
			if key, ok := step.(jsonpath.Key); ok {
				taken = jsonpath.Key(strings.TrimPrefix(string(key), "@")) // "Anywhere" includes an XML attribute.
			}
			if len(path) == 0 {
				add(rest.mask, nil)
			}
		}
		if len(path) > 0 && (matches(path[0], step, length) || matches(path[0], taken, length)) {
			add(rest.mask, path[1:])
		}
	}
	return next
}

func matches(want, step jsonpath.Step, length int) bool {
	switch want := want.(type) {
	case jsonpath.Key:
		key, ok := step.(jsonpath.Key)
		return ok && matchesName(string(want), string(key))
	case jsonpath.Index:
		return step == want || step == want+jsonpath.Index(length) && want < 0
	}
	return true
}

func matchesName(want, name string) bool {
	if !strings.Contains(want, "*") {
		return strings.EqualFold(want, name)
	}
	return text.Matches(strings.ToLower(want), strings.ToLower(name))
}
