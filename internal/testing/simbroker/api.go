package simbroker

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// apiServer is the broker's end of an HTTP connection to the management API.
type apiServer struct{ link *link }

func (apiServer) next(input []byte) (int, Step) {
	head, body, whole := bytes.Cut(input, []byte("\r\n\r\n"))
	_, length, _ := bytes.Cut(head, []byte("\r\nContent-Length: "))
	length, _, _ = bytes.Cut(length, []byte("\r"))
	size, _ := strconv.Atoi(string(length))
	if !whole || len(body) < size {
		return 0, Step{}
	}
	verb, path, _ := bytes.Cut(head, []byte(" /api/"))
	return len(input) - len(body) + size, Step{Request: fmt.Sprintf("%s %s", verb, path[:max(bytes.IndexAny(path, "/? "), 0)])}
}

func (s apiServer) serve(request []byte, _ FaultKind) {
	r, err := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(request), len(request)))
	if err != nil {
		s.link.hangUp()
		return
	}
	w := httptest.NewRecorder()
	s.link.broker.api.ServeHTTP(w, r)
	s.link.send(fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Length: %d\r\n\r\n", w.Code, http.StatusText(w.Code), w.Body.Len()))
	s.link.send(w.Body.Bytes())
}

func (apiServer) ended() {}

// failure is an answer other than success.
type failure struct {
	status int
	body   object
}

var notFound = failure{http.StatusNotFound, object{"error": "Object Not Found", "reason": "Not Found"}}

func badRequest(reason string) failure {
	return failure{http.StatusBadRequest, object{"error": "bad_request", "reason": reason}}
}

// endpoint returns what is to be sent as JSON, a failure, or nil for no content. v is the vhost in the path, if any.
type endpoint func(r *http.Request, v *vhost) any

func always(answer any) endpoint { return func(*http.Request, *vhost) any { return answer } }

func (b *Broker) routes() http.Handler {
	endpoints := map[string]endpoint{
		"/":                               always(notFound),
		"GET /api/whoami":                 always(object{"name": user, "tags": []string{"administrator"}}),
		"GET /api/cluster-name":           always(object{"name": nodeName}),
		"GET /api/overview":               always(object{"rabbitmq_version": b.version, "cluster_name": nodeName}),
		"GET /api/vhost-limits":           always([]object{}),
		"GET /api/user-limits/{user}":     always([]object{}),
		"PUT /api/permissions/{v}/{user}": always(nil),
		"GET /api/health/checks/alarms":   b.getAlarms,

		"GET /api/vhosts":                      b.listVhosts,
		"PUT /api/vhosts/{name}":               b.putVhost,
		"DELETE /api/vhosts/{v}":               b.deleteVhost,
		"GET /api/vhosts/{v}/connections":      b.listConnections,
		"GET /api/connections/username/{user}": b.listConnections,

		"GET /api/queues/{v}":                           listQueues,
		"GET /api/queues/{v}/{name}":                    onQueue(func(r *http.Request, q *queue) any { return q.describe(wantsStatistics(r)) }),
		"DELETE /api/queues/{v}/{name}":                 onQueue(func(_ *http.Request, q *queue) any { q.delete(); return nil }),
		"GET /api/exchanges/{v}":                        listExchanges,
		"GET /api/exchanges/{v}/{name}":                 onExchange(func(x *exchange) any { return x.describe() }),
		"GET /api/exchanges/{v}/{name}/bindings/source": onExchange(func(x *exchange) any { return x.describeBindings() }),
		"GET /api/bindings/{v}":                         listBindings,
	}
	if !b.isOld() {
		endpoints["GET /api/health/checks/is-in-service"] = always(object{"status": "ok"})
	}
	for _, kind := range []string{userPolicies, operatorPolicies} {
		endpoints["GET /api/"+kind+"/{v}"] = func(_ *http.Request, v *vhost) any { return inOrder(v.policies[kind]) }
		endpoints["/api/"+kind+"/{v}/{name}"] = func(r *http.Request, v *vhost) any { return v.servePolicy(r, kind) }
	}
	mux := http.NewServeMux()
	for pattern, serve := range endpoints {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			answer := b.answer(r, serve)
			if failed, ok := answer.(failure); ok {
				w.WriteHeader(failed.status)
				answer = failed.body
			} else if answer == nil {
				w.WriteHeader(http.StatusNoContent)
				return
			}
			if err := json.NewEncoder(w).Encode(answer); err != nil {
				panic(err)
			}
		})
	}
	return mux
}

func (b *Broker) answer(r *http.Request, serve endpoint) any {
	if name, secret, _ := r.BasicAuth(); name != user || secret != password {
		return failure{http.StatusUnauthorized, object{"error": "not_authorized", "reason": "Not_Authorized"}}
	}
	name := r.PathValue("v")
	if name != "" && b.vhosts[name] == nil {
		return notFound
	}
	answer := serve(r, b.vhosts[name])
	columns := r.URL.Query().Get("columns")
	switch answer := answer.(type) {
	case object:
		keepColumns(answer, columns)
	case []object:
		for _, o := range answer {
			keepColumns(o, columns)
		}
		if r.URL.Query().Has("page") {
			return paginate(answer, r)
		}
	}
	return answer
}

// keepColumns takes a column such as message_stats.ack for the whole of message_stats.
func keepColumns(o object, columns string) {
	if columns = "," + columns + ","; columns != ",," {
		maps.DeleteFunc(o, func(key string, _ any) bool {
			return !strings.Contains(columns, ","+key+",") && !strings.Contains(columns, ","+key+".")
		})
	}
}

func paginate(items []object, r *http.Request) any {
	number, _ := strconv.Atoi(r.URL.Query().Get("page"))
	size, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("page_size"), "100"))
	if number < 1 || size < 1 || size > 500 || number > 1 && (number-1)*size >= len(items) {
		return badRequest("page_out_of_range")
	}
	return object{
		"items": items[(number-1)*size : min(number*size, len(items))], "page": number,
		"page_count": (len(items) + size - 1) / size, "filtered_count": len(items), "total_count": len(items),
	}
}

func (b *Broker) getAlarms(*http.Request, *vhost) any {
	if b.alarm == "" {
		return object{"status": "ok"}
	}
	alarms := []object{{"node": nodeName, "resource": b.alarm}}
	return failure{http.StatusServiceUnavailable, object{"status": "failed", "reason": "resource alarm(s) in effect", "alarms": alarms}}
}

func (b *Broker) listVhosts(*http.Request, *vhost) any {
	return describeEach(b.vhosts, func(v *vhost) object { return object{"name": v.name} })
}

func describeEach[V any](all map[string]V, describe func(V) object) []object {
	objects := []object{}
	for _, value := range inOrder(all) {
		objects = append(objects, describe(value))
	}
	return objects
}

func (b *Broker) putVhost(r *http.Request, _ *vhost) any {
	if name := r.PathValue("name"); b.vhosts[name] == nil {
		b.addVhost(name)
	}
	return nil
}

func (b *Broker) deleteVhost(_ *http.Request, v *vhost) any {
	for _, c := range b.connections {
		if c.vhost == v {
			c.fail(refuse(amqp.ConnectionForced, "vhost '%s' is deleted", v.name))
		}
	}
	for _, q := range inOrder(v.queues) {
		q.delete()
	}
	delete(b.vhosts, v.name)
	return nil
}

// address is the broker's name for a connection.
func (c *connection) address() string { return fmt.Sprint(c.link.local, " -> ", c.link.peer) }

func (b *Broker) listConnections(_ *http.Request, v *vhost) any {
	all := []object{}
	for _, c := range b.connections {
		if v == nil || v == c.vhost {
			all = append(all, object{
				"name": c.address(), "vhost": c.vhost.name, "node": nodeName, "user": user, "peer_host": "127.0.0.1", "user_provided_name": c.name,
			})
		}
	}
	return all
}

func wantsStatistics(r *http.Request) bool { return r.URL.Query().Get("disable_stats") != "true" }

func listQueues(r *http.Request, v *vhost) any {
	withStatistics := wantsStatistics(r)
	return describeEach(v.queues, func(q *queue) object { return q.describe(withStatistics) })
}

func onQueue(serve func(*http.Request, *queue) any) endpoint {
	return func(r *http.Request, v *vhost) any {
		if q := v.queues[r.PathValue("name")]; q != nil {
			return serve(r, q)
		}
		return notFound
	}
}

func onExchange(serve func(*exchange) any) endpoint {
	return func(r *http.Request, v *vhost) any {
		if x := v.exchanges[strings.TrimPrefix(r.PathValue("name"), "amq.default")]; x != nil {
			return serve(x)
		}
		return notFound
	}
}

func listExchanges(_ *http.Request, v *vhost) any {
	return describeEach(v.exchanges, (*exchange).describe)
}

func (x *exchange) describe() object {
	return object{"name": x.name, "type": x.kind, "arguments": x.arguments}
}

func (x *exchange) describeBindings() []object {
	all := []object{}
	for _, b := range x.bindings {
		all = append(all, b.describe(x.name))
	}
	return all
}

func (b binding) describe(source string) object {
	return object{"source": source, "destination": b.queue.name, "destination_type": "queue", "routing_key": b.key, "arguments": object{}}
}

func listBindings(_ *http.Request, v *vhost) any {
	all := describeEach(v.queues, func(q *queue) object { return binding{q, q.name}.describe("") })
	for _, x := range inOrder(v.exchanges) {
		all = slices.Concat(all, x.describeBindings())
	}
	return all
}

func (v *vhost) servePolicy(r *http.Request, kind string) any {
	name := r.PathValue("name")
	switch existing := v.policies[kind][name]; {
	case r.Method == http.MethodPut:
		p := &policy{ApplyTo: "all"}
		err := json.NewDecoder(r.Body).Decode(p)
		if err == nil {
			p.pattern, err = regexp.Compile(p.Pattern)
		}
		if limit, _ := integer(p.Definition["delivery-limit"]); err != nil || limit < 0 && v.broker.isOld() {
			return badRequest("Validation failed")
		}
		p.Vhost, p.Name, v.policies[kind][name] = v.name, name, p
	case existing == nil:
		return notFound
	case r.Method == http.MethodDelete:
		delete(v.policies[kind], name)
	default:
		return existing
	}
	for _, q := range inOrder(v.queues) {
		q.configure()
	}
	return nil
}
