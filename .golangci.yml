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
        floor-0:
          files: ["**/message/**", "**/ui/**", "**/internal/payload/**", "**/internal/config/**", "**/internal/statefile/**", "**/internal/amqp10/**", "**/internal/exception/**", "**/internal/schema/**", "**/internal/jsontext/**", "**/internal/text/**", "**/internal/secret/**", "**/internal/token/**", "**/internal/suggest/**", "**/internal/shell/**", "**/internal/wait/**", "**/internal/hush/**", "**/internal/hazard/**", "!$test"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/broker, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/convention, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/letter, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/cause, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/clue, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/filter, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/edit, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/journal, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/archive, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/topology, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/mask, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/spool, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/replay, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/streams, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/problem, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/source, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/vhost, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/plan, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/reconcile, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/hold, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/look, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/run, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/estate, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/present, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/protect, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/rewind, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/publish, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/report, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/doctor, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/demo, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/rules, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/alert, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/app, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/watch, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/cli, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/views, desc: a higher floor}
        floor-1:
          files: ["**/broker/**", "**/internal/convention/**", "**/internal/letter/**", "**/internal/cause/**", "**/internal/clue/**", "**/internal/filter/**", "**/internal/edit/**", "**/internal/journal/**", "**/internal/archive/**", "**/internal/topology/**", "**/internal/mask/**", "**/internal/spool/**", "!$test"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/replay, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/streams, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/problem, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/source, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/vhost, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/plan, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/reconcile, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/hold, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/look, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/run, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/estate, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/present, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/protect, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/rewind, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/publish, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/report, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/doctor, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/demo, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/rules, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/alert, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/app, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/watch, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/cli, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/views, desc: a higher floor}
        floor-2:
          files: ["**/replay/**", "**/streams/**", "!$test"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/internal/problem, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/source, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/vhost, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/plan, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/reconcile, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/hold, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/look, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/run, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/estate, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/present, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/protect, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/rewind, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/publish, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/report, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/doctor, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/demo, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/rules, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/alert, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/app, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/watch, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/cli, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/views, desc: a higher floor}
        floor-3:
          files: ["**/internal/problem/**", "**/internal/source/**", "**/internal/vhost/**", "**/internal/plan/**", "**/internal/reconcile/**", "!$test"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/internal/hold, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/look, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/run, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/estate, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/present, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/protect, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/rewind, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/publish, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/report, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/doctor, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/demo, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/rules, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/alert, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/app, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/watch, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/cli, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/views, desc: a higher floor}
        floor-4:
          files: ["**/internal/hold/**", "**/internal/look/**", "**/internal/run/**", "**/internal/estate/**", "**/internal/present/**", "**/internal/protect/**", "**/internal/rewind/**", "**/internal/publish/**", "**/internal/report/**", "**/internal/doctor/**", "**/internal/demo/**", "**/internal/rules/**", "**/internal/alert/**", "!$test"]
          deny:
            - {pkg: github.com/acemq/acemq-tui/internal/app, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/watch, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/internal/cli, desc: a higher floor}
            - {pkg: github.com/acemq/acemq-tui/views, desc: a higher floor}
        floor-5:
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
          files: ["!**/broker/**", "!**/internal/brokertest/**", "!$test"]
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
