package convention

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/message"
)

// House is a convention that a team declares. It applies to a message that has its error or its
// origin, and overrides what a framework says of those two; the framework's replay rules still hold.
type House struct {
	Name string
	// A path, such as body.failure.text, looks into a JSON body. The header is tried first.
	ErrorHeader, ErrorPath   string
	OriginHeader, OriginPath string
	// Strip names the headers that a replay removes. A final * matches any ending.
	Strip []string
}

func (h *House) check() error {
	switch {
	case h.Name == "":
		return errors.New("it has no name: give it one")
	case frameworkNamed(h.Name).name == h.Name:
		return errors.New("a built-in convention has this name: choose another")
	case h.ErrorHeader+h.ErrorPath+h.OriginHeader+h.OriginPath == "":
		return errors.New("it would match no message: name the header or body path of the error or the origin")
	}
	for _, pattern := range h.Strip {
		if prefix := strings.TrimSuffix(pattern, "*"); prefix == "" || strings.Contains(prefix, "*") {
			return fmt.Errorf("cannot strip %q: give a header's name, or its start and a final *", pattern)
		}
	}
	return nil
}

// gjsonPath turns a path as filters write it into gjson's form.
func gjsonPath(source string) (string, error) {
	if source == "" {
		return "", nil
	}
	path, err := jsonpath.Parse(source)
	steps := make([]string, len(path))
	for i, step := range path {
		if key, ok := step.(jsonpath.Key); ok {
			steps[i] = gjson.Escape(string(key))
		} else if index, ok := step.(jsonpath.Index); ok && index >= 0 {
			steps[i] = strconv.Itoa(int(index))
		} else {
			return "", fmt.Errorf("%q cannot have %s: name one item, counting from [0]", source, step)
		}
	}
	return strings.Join(steps, "."), err
}

func (s *Set) houseOf(m *message.Message) *House {
	for i := range s.house {
		if h := &s.house[i]; lookUp(m, h.ErrorHeader, h.ErrorPath) != "" || lookUp(m, h.OriginHeader, h.OriginPath) != "" {
			return h
		}
	}
	return nil
}

func lookUp(m *message.Message, header, path string) string {
	if text := m.Headers.Text(header); text != "" || path == "" {
		return text
	}
	return gjson.GetBytes(m.Body, path).String()
}

func (h *House) explain(m *message.Message, f *Failure) {
	if text := lookUp(m, h.ErrorHeader, h.ErrorPath); text != "" {
		f.Error, f.ErrorType = text, ""
	}
	f.Origin.setQueue(lookUp(m, h.OriginHeader, h.OriginPath), "the convention "+h.Name)
}
