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
    # make image sets this variable. It needs no other build, since ko compiles its own binaries.
    skip: &image-only '{{ isEnvSet "KO_DOCKER_REPO" }}'

archives:
  - format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README*
      - CHANGELOG.md
      - CONTRIBUTING.md
      - SECURITY.md
      - docs
      - {src: bin/share, dst: share}

nfpms:
  - formats: [deb, rpm]
    homepage: &homepage https://github.com/acemq/acemq-tui
    description: &description Find out why RabbitMQ messages failed, fix them and replay them without loss
    maintainer: The acemq-tui authors
    license: MIT
    section: admin
    contents:
      - {src: bin/share/man/man1/*.gz, dst: /usr/share/man/man1/}
      - {src: bin/share/bash-completion/completions/acemq-tui, dst: /usr/share/bash-completion/completions/acemq-tui}
      - {src: bin/share/fish/vendor_completions.d/acemq-tui.fish, dst: /usr/share/fish/vendor_completions.d/acemq-tui.fish}
      - {src: bin/share/zsh/site-functions/_acemq-tui, dst: /usr/share/zsh/vendor-completions/_acemq-tui, packager: deb}
      - {src: bin/share/zsh/site-functions/_acemq-tui, dst: /usr/share/zsh/site-functions/_acemq-tui, packager: rpm}
      - {src: docs/watch/acemq-tui-watch.service, dst: /usr/lib/systemd/system/acemq-tui-watch.service}
      - {src: docs/watch/acemq-tui.sysusers, dst: /usr/lib/sysusers.d/acemq-tui.conf}
      - {src: docs/schemas/*, dst: /usr/share/acemq-tui/schemas/}
      - {src: docs/watch/rules.toml, dst: /usr/share/acemq-tui/rules.toml}
      - {src: docs/*.md, dst: /usr/share/doc/acemq-tui/}
      - {src: docs/images/*, dst: /usr/share/doc/acemq-tui/images/}
      - {src: docs/schemas/*, dst: /usr/share/doc/acemq-tui/schemas/}
      - {src: docs/watch/*, dst: /usr/share/doc/acemq-tui/watch/}
      - {src: LICENSE, dst: /usr/share/doc/acemq-tui/copyright}

homebrew_casks:
  - repository: {owner: acemq, name: homebrew-tap}
    homepage: *homepage
    description: *description
    completions:
      bash: share/bash-completion/completions/acemq-tui
      zsh: share/zsh/site-functions/_acemq-tui
      fish: share/fish/vendor_completions.d/acemq-tui.fish
    manpages: [share/man/man1/acemq-tui.1.gz]
    caveats: |
      The binary is not notarised. If macOS refuses to start it, allow it under Privacy & Security in System Settings.

sboms:
  - artifacts: archive
    # The default arguments of later GoReleasers have syft look each module up on the network.
    args: [$artifact, --output, spdx-json=$document]
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]

# ko needs no daemon to push an image. A snapshot could only hand it to a Docker daemon, and so builds none.
kos:
  - disable: "{{ .IsSnapshot }}"
    repositories: [ghcr.io/acemq/acemq-tui]
    bare: true
    tags: ["{{ .Version }}", latest]
    platforms: [linux/amd64, linux/arm64]
    # It has the certificate authorities and the time zones, and no shell. GoReleaser expands no template here.
    base_image: gcr.io/distroless/static-debian12:nonroot
    user: "65532"
    creation_time: "{{ .CommitTimestamp }}"
    labels:
      org.opencontainers.image.source: *homepage
      org.opencontainers.image.version: "{{ .Version }}"
      org.opencontainers.image.licenses: MIT

release:
  github: {owner: acemq, name: acemq-tui}
  disable: *image-only

checksum:
  name_template: checksums.txt
