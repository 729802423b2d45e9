package integration

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// byProfile is the operator without the variables that would beat a profile.
func (o *operator) byProfile() *operator {
	return o.with("ACEMQ_URL=", "ACEMQ_MANAGEMENT_URL=", "ACEMQ_STREAM_ADDRESS=")
}

// addProfile saves a profile for the vhost, as guest unless a later --url says otherwise.
func (o *operator) addProfile(name string, v *brokertest.Vhost, flags ...string) {
	o.tb.Helper()
	if !slices.Contains(flags, "--url") {
		flags = append(flags, "--url", strings.Replace(v.URL(), ":guest@", "@", 1))
	}
	o.run(0, append([]string{"config", "add", name, "--management-url", v.ManagementURL(), "--stream-address", v.StreamAddress()}, flags...)...)
}

func TestConfigCommands(t *testing.T) {
	t.Parallel()
	o := newOperator(t, nil)
	o.run(0, "config", "list", "-o", "json").Says("[]", "no profiles")
	o.run(2, "config", "show").Says("no profile is in use")
	o.run(0, "config", "add", "prod", "--url", "amqp://ops@127.0.0.1:1/shop", "--password-command", "echo hunter2", "--protected", "--default")
	o.run(0, "config", "add", "look", "--read-only", "--mask-body", "card.number")
	o.run(0, "config", "list").Says("default, production", "read-only", "amqp://ops@127.0.0.1:1/shop")
	o.run(0, "config", "show").Says("[profiles.prod]", "protected = true").Hides("hunter2")
	o.run(0, "config", "show", "prod", "-o", "json").Says(`"password_command": "echo …"`)
	o.run(2, "config", "show", "prd").Says("look, prod")

	o.run(2, "config", "add", "prod").Says("already exists")
	o.run(2, "config", "add", "x", "--url", "amqp://ops:hunter2@127.0.0.1:1").Says("stores no password").Hides("hunter2")
	o.run(2, "config", "add", "x", "--assume", "quorum").Says("quorum:N")
	o.run(2, "config", "add", "x", "--mask-body", "a[").Says("mask")
	o.run(0, "config", "list", "-o", "json").Hides(`"x"`)

	path := strings.TrimSpace(o.run(0, "config", "path").Stdout)
	o.configure("[profiles.prod]\n\nreadonly = true\n")
	o.run(2, "config", "list").Says(path + `, line 3: unknown key "profiles.prod.readonly"`)
	o.run(2, "peek", dlq).Says("line 3")
}

func TestPasswordsAreNeverShownOrStored(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		const password = "s3cr3t%zz@w/ord"
		user := s.Name + "-ops"
		s.API("PUT", "users/"+user, `{"password":"`+password+`","tags":"management"}`, nil)
		t.Cleanup(func() { s.API("DELETE", "users/"+user, "", nil) })
		s.API("PUT", "permissions/"+s.Name+"/"+user, `{"configure":"","write":".*","read":".*"}`, nil)
		file := filepath.Join(t.TempDir(), "password")
		if err := os.WriteFile(file, []byte(password+"\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		s.fail(billing, orders(0, 4)...)

		o, address := s.byProfile().with("PW="+password), strings.Replace(s.URL(), "guest:guest", user, 1)
		o.addProfile("variable", s.Vhost, "--url", address, "--password-env", "PW")
		o.addProfile("file", s.Vhost, "--url", address, "--password-file", file)
		o.addProfile("command", s.Vhost, "--url", address, "--password-command", "cat "+file)
		for _, o := range []*operator{
			o.with("ACEMQ_PROFILE=variable"), o.with("ACEMQ_PROFILE=file"), o.with("ACEMQ_PROFILE=command"),
			s.with("ACEMQ_URL=" + strings.Replace(address, user, user+":"+password, 1)),
		} {
			for _, args := range [][]string{
				{"config", "test"}, {"replay", dlq, "--limit", "1", "--save-plan", "plan.json"}, {"apply", "plan.json", "--yes"}, {"history", "-o", "json"},
			} {
				o.run(0, append(args, "--debug", "debug.log")...).Hides("s3cr3t")
			}
		}
		s.holds(billing, ids(4))
		o.with("PW=s3cr3t%wrong").connects("failed failed unused", "variable", "--debug", "debug.log").Hides("s3cr3t")

		home, files := os.DirFS(o.home), 0
		err := fs.WalkDir(home, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(home, path)
			if files++; strings.Contains(string(content), "s3cr3t") {
				t.Errorf("%s holds the password", path)
			}
			return err
		})
		if err != nil || files < 7 {
			t.Errorf("read %d files, want the config, the log, the plan and four journals: %v", files, err)
		}
	})
}

func TestAnAwkwardVhostBehindAPathPrefix(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		odd := *v
		odd.Name = v.Name + "/50%@eu"
		v.API("PUT", "vhosts/"+url.PathEscape(odd.Name), "{}", nil)
		t.Cleanup(func() { v.API("DELETE", "vhosts/"+url.PathEscape(odd.Name), "", nil) })
		s := newShop(t, &odd, "classic", nil)

		api, err := url.Parse(v.ManagementURL())
		if err != nil {
			t.Fatal(err)
		}
		proxy := httptest.NewServer(http.StripPrefix("/ops/rabbit", httputil.NewSingleHostReverseProxy(api)))
		defer proxy.Close()
		s.readsEverything(s.with("ACEMQ_MANAGEMENT_URL=" + proxy.URL + "/ops/rabbit/"))
		s.connects("ok failed ok", "--management-url", proxy.URL).Says("path prefix")
	})
}

func TestReadOnlyAndProductionProfiles(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 10)...)
		s.Queue("log", "stream", nil)
		s.Publish("", "log", orders(0, 1)...)
		o := s.byProfile()
		o.addProfile("look", s.Vhost, "--read-only", "--default")
		o.addProfile("prod", s.Vhost, "--production")
		o.run(0, "export", dlq, "--out", "saved.jsonl")
		for _, args := range [][]string{
			{"replay", dlq, "--all"}, {"park", dlq, "--all"}, {"discard", dlq, "--all"}, {"import", "saved.jsonl", "--to-queue", billing},
			{"stream", "replay", "log", "--all", "--to-queue", billing}, {"stream", "offsets", "log", "--set", "billing=0", "--client", "go"},
		} {
			o.run(4, append(args, "--yes", "--force", "--read-only=false")...).Says("read-only")
			o.run(4, append(args, "--yes", "--force", "--profile", "prod")...).Says("production profile", "--confirm").Hides("protected")
		}
		o.run(4, "replay", dlq, "--all", "--yes", "--profile", "prod", "--confirm", billing).Says("--confirm " + dlq)
		s.holds(billing, nil)
		parked := o.run(0, "park", dlq, "--all", "--yes", "--profile", "prod", "--confirm", dlq)
		advised := regexp.MustCompile(`acemq-tui (--profile prod undo \w+)`).FindStringSubmatch(parked.String())
		if advised == nil {
			t.Fatalf("the advice does not name the profile: %s", parked)
		}
		o.run(4, append(strings.Fields(advised[1]), "--yes")...).Says("production profile")
		o.run(0, append(strings.Fields(advised[1]), "--yes", "--confirm", dlq)...)
		o.change(0, "replay", dlq, "--all", "--profile", "prod", "--confirm", dlq)
		s.holds(billing, ids(10))
	})
}

func TestMasksHideOnlyWhatIsShown(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		const card, bearer = "4111-secret", "Bearer abc"
		body := `{"card":{"number":"` + card + `"},"currency":"EURO"}`
		all := orders(0, 60)
		for i := range 30 {
			all[i].Body, all[i].Headers = []byte(body), amqp.Table{"Authorization": bearer, "x-error": "declined"}
		}
		s.fail(billing, all...)
		s.run(0, "groups", dlq, "-o", "json", "--show-secrets").Says(card, bearer) // As what sets the cause apart.

		s.run(0, "config", "add", "masked", "--default", "--mask-header", "authorization", "--mask-body", "card.number")
		for _, args := range [][]string{
			{"peek", dlq}, {"peek", dlq, "--id", "m0"}, {"groups", dlq}, {"groups", dlq, "--by", "body.card.number"}, {"groups", dlq, "--by", `headers["Authorization"]`},
			{"replay", dlq, "--id", "m0", "--dry-run", "--unset", "card", "--remove-header", "Authorization"},
			{"replay", dlq, "--id", "m0", "--dry-run", "--set", "card.number=x", "--set", "currency=EUR"},
		} {
			s.run(0, args...).Hides(card, bearer)
			s.run(0, append(args, "-o", "json")...).Hides(card, bearer)
		}
		s.run(0, "export", dlq, "--out", "-").Says(card, bearer)
		s.change(0, "replay", dlq, "--id", "m0", "--set", "currency=EUR")
		if d := s.holds(billing, ids(1))[0]; string(d.Body) != strings.Replace(body, "EURO", "EUR", 1) || d.Headers["Authorization"] != bearer {
			t.Errorf("replayed %s with %v", d.Body, d.Headers)
		}
	})
}

func TestAHouseConvention(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.configure("[[conventions]]\nname = 'shop'\nerror_path = 'failure.why'\norigin_header = 'x-shop-queue'\nstrip = ['x-shop-attempts']\n")
		s.Publish("", dlq, amqp.Publishing{
			MessageId: "m0", Body: []byte(`{"failure":{"why":"no stock"}}`), Headers: amqp.Table{"x-shop-queue": shipping, "x-shop-attempts": 3},
		})
		if m := s.read("peek", dlq)[0]; m.Failure.Convention != "shop" || m.Failure.Error != "no stock" || m.Origin.Queue != shipping {
			t.Errorf("explained as %+v", m)
		}
		s.change(0, "replay", dlq, "--all")
		if d := s.holds(shipping, ids(1))[0]; d.Headers["x-shop-attempts"] != nil {
			t.Errorf("replayed with %v", d.Headers)
		}
	})
}

func TestReplayToAnotherProfile(t *testing.T) {
	t.Parallel()
	nodes := brokertest.Nodes(t)
	oldest := nodes[len(nodes)-1]
	for _, node := range nodes { // The last is another vhost of the same node.
		t.Run(oldest.Version+" to "+node.Version, func(t *testing.T) {
			t.Parallel()
			from, to := newShop(t, oldest.NewVhost(t), "quorum", nil), newShop(t, node.NewVhost(t), "classic", nil)
			from.fail(billing, orders(0, 50)...)
			from.addProfile("new", to.Vhost)
			from.addProfile("frozen", to.Vhost, "--read-only")
			from.run(4, "replay", dlq, "--all", "--to-profile", "frozen", "--yes").Says("read-only")
			from.change(0, "replay", dlq, "--all", "--to-profile", "new")
			to.holds(billing, ids(50))
			from.holds(billing, nil)
			from.holds(dlq, nil)
		})
	}
}

func TestAnAdministratorRecognisesEveryConnection(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("log", "stream", nil)
		follower := s.as("", ".*", ".*").start("stream", "replay", "log", "--from", "first", "--follow", "--to-queue", audit, "--yes")
		defer follower.wait()
		defer follower.Process.Signal(os.Interrupt) //nolint:errcheck // It ends with the test anyway.
		s.Publish("", "log", orders(0, 1)...)
		s.AwaitDepth(audit, 1)
		host, _ := os.Hostname()
		brokertest.Eventually(t, "the API lists an AMQP and a stream connection", func() bool {
			var connections []struct {
				User, Protocol string
				Properties     struct {
					Name string `json:"connection_name"`
				} `json:"client_properties"`
			}
			s.API("GET", "vhosts/"+s.Name+"/connections", "", &connections)
			protocols := map[string]bool{}
			for _, c := range connections {
				if name := c.Properties.Name; c.User != "guest" && name != "" {
					if protocols[c.Protocol] = true; !strings.HasPrefix(name, "acemq-tui ") || !strings.Contains(name, "@"+host+": ") {
						t.Fatalf("a connection is named %q", name)
					}
				}
			}
			return len(protocols) == 2
		})
	})
}

func TestCompletion(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.run(0, "__complete", "peek", "ord").Says(dlq).Hides(billing)
		s.run(0, "__complete", "replay", dlq, "--to-queue", "").Says(billing, shipping)
		o := s.byProfile()
		o.addProfile("prod", s.Vhost)
		o.run(0, "__complete", "--profile", "").Says("prod")
		o.run(0, "__complete", "--profile", "prod", "groups", "bil").Says(fmt.Sprint(billing, "\t0 messages"))
	})
}
