version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      # These include doc comments on every package and exported name.
      enable-default-rules: true
  exclusions:
    rules:
      # Package cluster uses each Service's marker, which this linter cannot see.
      - linters: [unused]
        path: service\.go$
        text: (field|type) marker is unused

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/awsinfra/awsinfra

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
