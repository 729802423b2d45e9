package integration

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// decodingProxy passes paths on as nginx does when proxy_pass ends in a slash: decoded, and with slashes merged.
func decodingProxy(t *testing.T, api string) string {
	target, err := url.Parse(api)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.URL.Path, r.Out.URL.RawPath = path.Clean(r.In.URL.Path), ""
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestAProxyThatDecodesSlashesIsNamed(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		const cause = "a proxy decodes %2F"
		proxied := "ACEMQ_MANAGEMENT_URL=" + decodingProxy(t, v.ManagementURL())
		v.Queue("others.dlq", "classic", nil)

		// Decoded, this vhost's name is the other's.
		slashed := v.NamedVhost(t, "/"+v.Name)
		slashed.Queue(dlq, "classic", nil)
		slashed.Publish("", dlq, orders(0, 2)...)
		direct := newOperator(t, slashed)
		direct.run(0, "queues").Says(dlq).Hides("others.dlq")
		o := direct.with(proxied)
		o.run(1, "queues").Says(cause, "proxy_pass").Hides("others.dlq")
		o.run(4, "peek", dlq).Says(cause, "--assume")
		o.run(0, "peek", dlq, "--assume", "classic")
		if out := o.start("doctor").wait().Says(cause); out.Code == 0 {
			t.Errorf("doctor is content: %s", out)
		}

		// Where no name has a slash, the proxy does no harm.
		o = newOperator(t, v).with(proxied)
		o.run(0, "queues").Says("others.dlq")
		o.start("doctor").wait().Hides(cause)
		v.Queue("a/b.dlq", "classic", nil)
		o.start("doctor").wait().Says(cause)
	})
}
