version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - exhaustive
    - gocritic
    - gocyclo
    - intrange
    - lll
    - misspell
    - modernize
    - nilerr
    - nilnil
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # Closing what was only read can lose nothing. Written files are closed with a check.
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*os.File).Close
        - (*github.com/fsnotify/fsnotify.Watcher).Close
    exhaustive:
      default-signifies-exhaustive: true
    gocritic:
      disabled-checks: [appendAssign] # buffers are handed from one owner to the next
    gocyclo:
      min-complexity: 30
    lll:
      line-length: 160
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [unrecognized, normalize, normalized] # as BizTalk and XML Schema spell them
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test:
        begin: false
    staticcheck:
      checks: [all, -QF1008] # naming an embedded field says which part is meant
  exclusions:
    rules:
      - {path: _test\.go, text: "^stringsbuilder:"} # as in later versions of the linter

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sheaf-engine/sheaf]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
