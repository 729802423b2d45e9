package management_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

func config(address, user, password string) management.Config {
	return management.Config{URL: address, User: user, Password: func(context.Context) (string, error) { return password, nil }}
}

func TestFailuresAreToldApart(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.API(http.MethodPut, "users/"+v.Name, `{"password":"s3cret","tags":""}`, nil)
		defer v.API(http.MethodDelete, "users/"+v.Name, "", nil)
		for want, cfg := range map[string]management.Config{
			"has no":              config(v.ManagementURL(), "guest", "guest"),
			"refused user":        config(v.ManagementURL(), "guest", "s3cret"),
			"Not management user": config(v.ManagementURL(), v.Name, "s3cret"),
			"cannot reach":        config(fmt.Sprintf("http://127.0.0.1:%d", v.Port+8), "guest", "s3cret"),
			"path prefix":         config(v.ManagementURL()+"/wrong", "guest", "guest"),
		} {
			err := management.New(cfg).Get(t.Context(), new(struct{}), nil, "queues", v.Name, "missing")
			if err == nil || !strings.Contains(err.Error(), want) || strings.ContainsAny(err.Error(), "\n") || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("got %v, want %q", err, want)
			}
			if errors.Is(err, management.ErrNotFound) != (want == "has no") {
				t.Errorf("%v: wrong match with ErrNotFound", err)
			}
		}
	})
}

func TestBehindATLSProxyWithAPrefix(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		target, _ := url.Parse(v.ManagementURL())
		proxy := httptest.NewTLSServer(http.StripPrefix("/rabbit", httputil.NewSingleHostReverseProxy(target)))
		defer proxy.Close()
		cfg := config(proxy.URL+"/rabbit/", "guest", "guest")
		if _, err := management.New(cfg).Vhosts(t.Context()); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("an unknown authority: %v", err)
		}
		cfg.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		cfg.TLS.RootCAs.AddCert(proxy.Certificate())
		if vhosts, err := management.New(cfg).Vhosts(t.Context()); err != nil || !slices.Contains(vhosts, v.Name) {
			t.Errorf("got %v, %v", vhosts, err)
		}
	})
}

func TestATokenGoesToOneHostOnly(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("followed the redirect") }))
	defer other.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer token" {
			t.Errorf("logged in with %q", got)
		}
		http.Redirect(w, r, other.URL, http.StatusFound)
	}))
	defer proxy.Close()
	if _, err := management.New(config(proxy.URL, "", "token")).Vhosts(t.Context()); err == nil || !strings.Contains(err.Error(), "redirects") {
		t.Errorf("got %v", err)
	}
}

func TestARequestWhoseConnectionIsCutIsMadeAgain(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		// The client itself tries again only while no answer has begun.
		if requests.Add(1) == 2 {
			w.Header().Set("Content-Length", "100")
		}
		fmt.Fprint(w, "{}")
	}))
	defer api.Close()
	client := management.New(config(api.URL, "guest", "guest"))
	for range 2 {
		if err := client.Get(t.Context(), new(struct{}), nil, "overview"); err != nil {
			t.Fatal(err)
		}
	}
	if requests.Load() != 3 {
		t.Errorf("the API had %d requests", requests.Load())
	}
}
