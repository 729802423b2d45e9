package doctor

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/text"
)

// step is a part of a fix, in each of the forms in which it can be carried out. Its zero value does nothing.
type step struct {
	// onNode is for a shell on a node.
	onNode string
	// overAPI does the same from anywhere, with curl. It is empty if the management API cannot.
	overAPI string
	// imports does the same as part of a definitions file. It is nil if no such file can.
	imports *Definitions
}

// chain does the steps in order, and stops at one that fails. It has a form only if each step has it.
func chain(steps ...step) step {
	steps = slices.DeleteFunc(steps, func(s step) bool { return s.onNode == "" })
	var onNode, overAPI []string
	imports := &Definitions{}
	for _, s := range steps {
		onNode = append(onNode, s.onNode)
		overAPI = append(overAPI, s.overAPI)
		if s.imports == nil {
			imports = nil
		} else if imports != nil {
			imports.add(*s.imports)
		}
	}
	if slices.Contains(overAPI, "") {
		overAPI = nil
	}
	return step{strings.Join(onNode, " && "), strings.Join(overAPI, " && "), imports}
}

// ctl words a rabbitmqctl command, whatever its operands start with.
func ctl(verb string, options []string, operands ...string) string {
	if slices.ContainsFunc(operands, func(s string) bool { return strings.HasPrefix(s, "-") }) {
		options = slices.Concat(options, []string{"--"})
	}
	return text.Shell(slices.Concat([]string{"rabbitmqctl", verb}, options, operands)...)
}

// api words requests to the management API as curl commands. They take the password from
// ACEMQ_PASSWORD when they are run, so none is ever printed.
type api struct{ url, user string }

func (a api) get(query string, path ...string) string {
	return a.call(http.MethodGet, query, nil, path)
}

func (a api) delete(query string, path ...string) string {
	return a.call(http.MethodDelete, query, nil, path)
}

func (a api) send(method string, body json.RawMessage, path ...string) string {
	return a.call(method, "", body, path)
}

func (a api) call(method, query string, body json.RawMessage, path []string) string {
	login := `--oauth2-bearer "$ACEMQ_PASSWORD"`
	if a.user != "" {
		login = "-u " + text.Shell(a.user+":") + `"$ACEMQ_PASSWORD"`
	}
	var args []string
	if method != http.MethodGet {
		args = append(args, "-X", method)
	}
	if body != nil {
		args = append(args, "-H", "content-type: application/json", "-d", string(body))
	}
	address := a.url + "/api"
	for _, part := range path {
		address += "/" + url.PathEscape(part)
	}
	if query != "" {
		address += "?" + query
	}
	return "curl -fsS " + login + " " + text.Shell(append(args, address)...)
}
