VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/acemq/acemq-tui/internal/cli.version=$(VERSION)

.PHONY: build demo test lint

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/acemq-tui ./cmd/acemq-tui

demo: build
	scripts/demo

test:
	scripts/with-brokers go test -timeout 14m ./...

lint:
	go vet -tags faults,interop,bench ./...
	golangci-lint run
