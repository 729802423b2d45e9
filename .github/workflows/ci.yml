# This workflow has been checked with actionlint, but has not yet been run.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    name: Lint, API, vulnerabilities and tests
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The check of the API builds the last release from the history.
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  brokers:
    name: RabbitMQ ${{ matrix.rabbitmq }}
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        # Each is the newest image of its series.
        rabbitmq: ["3.13", "4.0", "4.1", "4.2", "4.3"]
    env:
      BROKER_RUNNER: docker
      BROKER_VERSIONS: ${{ matrix.rabbitmq }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # Some tests run the last release.
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make test
