version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    reassign:
      patterns: [EOF, "Err.*"]
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)$'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [belljar]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
