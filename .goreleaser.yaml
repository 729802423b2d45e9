version: 2
project_name: acemq-tui

before:
  hooks:
    - rm -rf bin/share
    - scripts/write-share bin/share go run -trimpath -ldflags=-X=github.com/acemq/acemq-tui/internal/cli.version={{ .Version }} ./cmd/acemq-tui
    - sh -c 'gzip -9n bin/share/man/man1/*.1'

builds:
  - main: ./cmd/acemq-tui
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/acemq/acemq-tui/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README*
      - CONTRIBUTING.md
      - docs
      - {src: bin/share, dst: share}

nfpms:
  - formats: [deb, rpm]
    description: Find out why RabbitMQ messages failed, fix them and replay them without losing one
    maintainer: The acemq-tui authors
    license: MIT
    section: admin
    contents:
      - {src: bin/share/man/man1/*.gz, dst: /usr/share/man/man1/}
      - {src: bin/share/bash-completion/completions/acemq-tui, dst: /usr/share/bash-completion/completions/acemq-tui}
      - {src: bin/share/fish/vendor_completions.d/acemq-tui.fish, dst: /usr/share/fish/vendor_completions.d/acemq-tui.fish}
      - {src: bin/share/zsh/site-functions/_acemq-tui, dst: /usr/share/zsh/vendor-completions/_acemq-tui, packager: deb}
      - {src: bin/share/zsh/site-functions/_acemq-tui, dst: /usr/share/zsh/site-functions/_acemq-tui, packager: rpm}
      - {src: docs/*.md, dst: /usr/share/doc/acemq-tui/}
      - {src: docs/watch/*, dst: /usr/share/doc/acemq-tui/watch/}
      - {src: LICENSE, dst: /usr/share/doc/acemq-tui/copyright}

checksum:
  name_template: checksums.txt
