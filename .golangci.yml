version: "2"

run:
  build-tags: [faults, interop, bench]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [spelt, misspelt, learnt]
    depguard:
      rules:
        # Imports run downwards only. docs/architecture.md has the floors.
        base:
          files: ["**/message/**", "**/ui/**", "**/internal/format/**", "**/internal/text/**", "**/internal/timeline/**", "**/internal/system/**", "**/internal/hazard/**", "**/internal/remedy/**", "**/internal/config/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/acemq/acemq-tui, desc: "a higher floor"}]
          allow:
            - github.com/acemq/acemq-tui/message
            - github.com/acemq/acemq-tui/internal/format
            - github.com/acemq/acemq-tui/internal/text
            - github.com/acemq/acemq-tui/internal/system
            - github.com/acemq/acemq-tui/internal/hazard
            - github.com/acemq/acemq-tui/internal/remedy
            - github.com/acemq/acemq-tui/internal/config
        triage:
          files: ["**/internal/triage/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/acemq/acemq-tui, desc: "a higher floor"}]
          allow:
            - github.com/acemq/acemq-tui/message
            - github.com/acemq/acemq-tui/internal/format
            - github.com/acemq/acemq-tui/internal/text
            - github.com/acemq/acemq-tui/internal/system
            - github.com/acemq/acemq-tui/internal/hazard
            - github.com/acemq/acemq-tui/internal/remedy
            - github.com/acemq/acemq-tui/internal/config
            - github.com/acemq/acemq-tui/internal/triage
        broker:
          files: ["**/broker/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/acemq/acemq-tui, desc: "a higher floor"}]
          allow:
            - github.com/acemq/acemq-tui/message
            - github.com/acemq/acemq-tui/internal/format
            - github.com/acemq/acemq-tui/internal/text
            - github.com/acemq/acemq-tui/internal/system
            - github.com/acemq/acemq-tui/internal/hazard
            - github.com/acemq/acemq-tui/internal/remedy
            - github.com/acemq/acemq-tui/internal/config
            - github.com/acemq/acemq-tui/broker
        below-the-engine:
          files: ["**/replay/**", "**/streams/**", "**/internal/cluster/**", "!$test"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/internal/engine/hold, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/engine/look, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/engine/plan, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/engine/run, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/present, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/app, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/watch, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/cli, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/views, desc: a higher floor}
        engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/internal/present, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/app, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/watch, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/cli, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/views, desc: a higher floor}
        present:
          files: ["**/internal/present/**", "!$test"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/internal/app, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/watch, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/cli, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/views, desc: a higher floor}
        app:
          files: ["**/internal/app/**", "!$test"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/internal/watch, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/cli, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/views, desc: a higher floor}
        watch:
          files: ["**/internal/watch/**", "!$test"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/internal/cli, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/views, desc: a higher floor}
        cli:
          files: ["**/internal/cli/**"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/views, desc: main hands the commands a launcher}
        charm:
          files: ["!**/ui/**", "!**/views/**", "!$test"]
          deny:
            - {pkg: github.com/charmbracelet, desc: belongs in ui and views}
        amqp:
          files: ["!**/broker/**", "!**/internal/testing/**", "!$test"]
          deny:
            - {pkg: github.com/rabbitmq/amqp091-go, desc: belongs in broker}
        stream-client:
          files: ["!**/streams/**", "!$test"]
          deny:
            - {pkg: github.com/rabbitmq/rabbitmq-stream-go-client, desc: belongs in streams}
        cobra:
          files: ["!**/internal/cli/**"]
          deny:
            - {pkg: github.com/spf13/cobra, desc: belongs in internal/cli}

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
