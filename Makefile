VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/acemq/acemq-tui/internal/cli.version=$(VERSION)
PREFIX ?= /usr/local

.PHONY: build install packages image demo demo-shell screenshots test test-race test-unit test-cover test-simulation test-faults test-interop bench bench-long lint check-vulnerabilities

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/acemq-tui ./cmd/acemq-tui

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/acemq-tui '$(DESTDIR)$(PREFIX)/bin'
	scripts/write-share '$(DESTDIR)$(PREFIX)/share' bin/acemq-tui
	install -d '$(DESTDIR)$(PREFIX)/share/acemq-tui/schemas' '$(DESTDIR)$(PREFIX)/lib/systemd/system' '$(DESTDIR)$(PREFIX)/lib/sysusers.d'
	install -m 644 docs/schemas/*.json '$(DESTDIR)$(PREFIX)/share/acemq-tui/schemas'
	install -m 644 docs/watch/rules.toml '$(DESTDIR)$(PREFIX)/share/acemq-tui'
	install -m 644 docs/watch/acemq-tui-watch.service '$(DESTDIR)$(PREFIX)/lib/systemd/system'
	install -m 644 docs/watch/acemq-tui.sysusers '$(DESTDIR)$(PREFIX)/lib/sysusers.d/acemq-tui.conf'

packages:
	CGO_ENABLED=0 goreleaser release --snapshot --clean

# Pushes the container image of this commit, and nothing else, as in: make image IMAGE=registry.example/acemq-tui
# BASE_IMAGE names another base, such as a mirror. GoReleaser needs a version, so a commit that has no tag is called 0.0.0-gCOMMIT.
image:
	$(if $(IMAGE),,$(error Name the repository to push to: make image IMAGE=REGISTRY/acemq-tui))
	sed '$(if $(BASE_IMAGE),s|base_image: .*|base_image: $(BASE_IMAGE)|)' .goreleaser.yaml | \
		KO_DOCKER_REPO='$(IMAGE)' GORELEASER_CURRENT_TAG=$$(git describe --tags --exact-match 2>/dev/null || git log -1 --format=v0.0.0-g%h) \
		goreleaser release --config - --clean --skip=validate,before,archive,nfpm,sbom,homebrew,announce

demo: build
	scripts/demo

demo-shell: build
	scripts/demo shell

screenshots: build
	scripts/screenshots

test:
	scripts/with-brokers go test -count 1 -parallel 6 -timeout 17m ./...

# The packages that run goroutines against a broker, under the race detector. For the built binary
# too, which takes about 20 minutes, run: GOFLAGS=-race make test
test-race:
	scripts/with-brokers go test -race -count 1 -parallel 6 ./broker ./replay ./streams ./internal/app ./internal/engine/hold ./internal/engine/journal ./views

# The fast loop: every test that needs no broker.
test-unit:
	go test -short $$(go list ./... | grep -v /integration$$)

# How much of the code that moves messages the tests without a broker reach. It fails below 70%.
test-cover:
	scripts/engine-coverage

# The simulator's long run. SIMULATION takes other flags, as in: make test-simulation SIMULATION="-seed 7 -faults 1"
SIMULATION ?= -faults 100000
test-simulation:
	go test -C internal/testing/sim -count 1 -timeout 2h -run '^TestSequences$$' $(SIMULATION)

# FAULTS takes more flags, as in: make test-faults FAULTS="-run TestFaultSequence -seed 7 -faults 100"
test-faults:
	scripts/with-brokers go test -tags faults -run '^TestFault' -count 1 -parallel 6 -timeout 60m -v ./integration $(FAULTS)

test-interop:
	scripts/with-workers scripts/with-brokers go test -tags interop -run '^TestInterop' -count 1 -v ./integration

# The figures of docs/performance.md. BENCH narrows it, as in: make bench BENCH=Replay/classic ROUNDS=15
BENCH ?= .
ROUNDS ?= 3
BENCHMARK = CGO_ENABLED=0 BROKER_VERSIONS=4.2.5 scripts/with-brokers go test -tags bench -run '^$$' -benchtime 1x -timeout 90m ./integration -rounds $(ROUNDS)
bench:
	$(BENCHMARK) -bench '$(BENCH)' -skip Long $(BENCHFLAGS)

bench-long:
	$(BENCHMARK) -bench 'Long$(BENCH)' $(BENCHFLAGS)

# golangci-lint caches findings by a package's content but stores their absolute paths. In a cache
# that two checkouts share, it would look for one's nolint comments in the other's files.
lint:
	go vet -tags faults,interop,bench ./...
	GOLANGCI_LINT_CACHE='$(CURDIR)/.cache/golangci-lint' golangci-lint run

check-vulnerabilities:
	scripts/vulnerabilities
