package exception

import (
	"slices"
	"strings"
)

// fieldMarkers stand around the path that a deserialiser adds to its error.
var fieldMarkers = []struct{ opening, closing string }{
	{"(through reference chain: ", ")"}, // Jackson
	{" Path: ", " | "},                  // System.Text.Json
	{" Path '", "'"},                    // Json.NET
	{" at path $", "\n"},                // Gson and Moshi
}

// Field is the path in the body that a deserialiser was reading when the root was thrown, if only a
// wrapper names it. The root is then often the runtime's own, and reads the same for every field.
func (c Chain) Field() string {
	if fieldIn(c.Root().Text) != "" {
		return ""
	}
	for _, wrapper := range slices.Backward(c.Wrappers()) {
		if path := fieldIn(wrapper.Text); path != "" {
			return path
		}
	}
	return ""
}

func fieldIn(text string) string {
	for _, marker := range fieldMarkers {
		if _, rest, found := strings.Cut(text, marker.opening); found {
			path, _, _ := strings.Cut(rest, marker.closing)
			path, _ = cutLine(path)
			return strings.TrimLeft(path, "$.")
		}
	}
	return ""
}
