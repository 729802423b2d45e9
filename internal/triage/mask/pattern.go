package mask

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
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

// isNamedIn reports whether a text has, as a word, the name of a field that is still sought here.
func (p place) isNamedIn(text string) bool {
	folded := fold(text)
	return slices.ContainsFunc(p, func(rest pattern) bool { return rest.lastName() != "" && len(endsOf(rest.lastName(), folded)) > 0 })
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

// below is the place of a field, or of an item of an array of this length. A key with dots, such as
// user.id, is both a name and the path that it spells.
func (p place) below(step jsonpath.Step, length int) place {
	next := p.oneBelow(step, length)
	key, _ := step.(jsonpath.Key)
	if !strings.Contains(string(key), ".") {
		return next
	}
	for name := range strings.SplitSeq(string(key), ".") {
		if p = p.oneBelow(jsonpath.Key(name), 0); len(p.masks()) > 0 {
			break
		}
	}
	return next.with(p)
}

// under is the place of an object whose field of this name is at p.
func (p place) under(name jsonpath.Key) (above place) {
	for _, rest := range p {
		if len(rest.path) == 0 || rest.path[0] != anyDepth {
			above = append(above, pattern{rest.mask, slices.Concat(jsonpath.Path{name}, rest.path)})
		}
	}
	return above
}

// with adds the patterns that p lacks.
func (p place) with(more place) place {
	for _, rest := range more {
		same := func(other pattern) bool { return other.mask == rest.mask && slices.Equal(other.path, rest.path) }
		if !slices.ContainsFunc(p, same) {
			p = append(p, rest)
		}
	}
	return p
}

func (p place) oneBelow(step jsonpath.Step, length int) (next place) {
	add := func(mask int, path jsonpath.Path) { next = next.with(place{{mask, path}}) }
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
	return text.Matches(text.StarsOnly(strings.ToLower(want)), strings.ToLower(name))
}
