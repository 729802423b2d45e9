package mask

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
)

// New adds a profile's masks to the built-in ones. Names match in any case, and a header at any depth.
//
// A mask that is accepted and hides nothing is a leak that looks safe. So the spellings that people try
// are taken for what they mean: a list in one string, JSONPath's $, and a filter's headers.name.
func New(headers, bodyPaths []string) (*Mask, error) {
	k := &Mask{}
	for _, list := range []struct {
		key     string
		entries []string
		add     func(string) error
	}{{"mask_headers", headers, k.addHeader}, {"mask_body", bodyPaths, k.addPath}} {
		for _, entry := range list.entries {
			sources := listed.FindAllString(entry, -1)
			if strings.Trim(entry, ", \t") == "" {
				return nil, fmt.Errorf("%s has an entry that names nothing: remove it", list.key)
			}
			for _, source := range sources {
				if source = strings.TrimSpace(source); source == "" {
					continue
				}
				if err := list.add(source); err != nil {
					return nil, fmt.Errorf("%s: %w", list.key, err)
				}
				k.names = append(k.names, fmt.Sprintf("%s %q", list.key, source))
			}
		}
	}
	k.hidesAddresses = slices.ContainsFunc(k.fieldNames, func(name string) bool { return strings.Contains(name, "mail") })
	return k, nil
}

// listed is one of several masks with commas between them. A comma in brackets is a part of a key.
var listed = regexp.MustCompile(`(?:\[[^\]]*\]|[^,])+`)

func (k *Mask) addHeader(name string) error {
	name = strings.TrimSuffix(name, ":")
	if strings.Contains(name, ": ") || strings.ContainsAny(name, "=;") {
		return fmt.Errorf(`%q is not a header's name: give the name alone, as in "authorization"`, name)
	}
	// Many headers have dots in their names, so one with dots is taken both as a name and as a path.
	k.hideHeader(jsonpath.Path{jsonpath.Key(name)})
	path, err := jsonpath.Parse(strings.TrimPrefix(name, "$"))
	if err != nil {
		return nil //nolint:nilerr // A header's name need not be a path.
	}
	k.hideHeader(path)
	if len(path) > 1 && path[0] == jsonpath.Key("headers") {
		k.hideHeader(path[1:])
	}
	if strings.HasPrefix(name, "body.") {
		k.hideField(path)
	}
	return nil
}

func (k *Mask) addPath(source string) error {
	if strings.HasPrefix(source, "/") {
		return fmt.Errorf("%q is not a path: write it with dots, as in %s", source, strings.ReplaceAll(source[1:], "/", "."))
	}
	spelt := source
	if strings.HasPrefix(source, "$.") || strings.HasPrefix(source, "$[") {
		spelt = strings.ReplaceAll(source[1:], "..", ".**.")
	}
	path, err := jsonpath.Parse(spelt)
	if err != nil {
		return err
	}
	k.hideField(path)
	if len(path) > 1 && path[0] == jsonpath.Key("headers") && !strings.HasPrefix(source, "body") {
		k.hideHeader(path[1:])
	}
	return nil
}

// hideHeader and hideField add a pattern to the mask whose name is about to be added.
func (k *Mask) hideHeader(path jsonpath.Path) {
	p := pattern{len(k.names), slices.Concat(jsonpath.Path{anyDepth}, path)}
	k.inHeaders, k.inDeaths = append(k.inHeaders, p), append(k.inDeaths, p)
	k.fieldNames = appendName(k.fieldNames, p)
}

func (k *Mask) hideField(path jsonpath.Path) {
	p := pattern{len(k.names), path}
	k.inBody = append(k.inBody, p)
	k.fieldNames = appendName(k.fieldNames, p)
	if len(path) > 1 && path[0] == anyDepth {
		k.inHeaders = append(k.inHeaders, p)
		k.anywhereNames = appendName(k.anywhereNames, p)
	} else if key := dotted(path); key != "" {
		// user.id is also the name of an attribute, wherever a message keeps those.
		k.inBody = append(k.inBody, pattern{p.mask, jsonpath.Path{anyDepth, key}})
	}
}

// dotted is the one key that a path of several names could also be, or "".
func dotted(path jsonpath.Path) jsonpath.Key {
	names := make([]string, len(path))
	for i, step := range path {
		key, isKey := step.(jsonpath.Key)
		if !isKey || key == anyDepth || len(path) == 1 {
			return ""
		}
		names[i] = string(key)
	}
	return jsonpath.Key(strings.Join(names, "."))
}

func appendName(names []string, p pattern) []string {
	if name := p.lastName(); name != "" && !slices.Contains(names, name) {
		return append(names, name)
	}
	return names
}
