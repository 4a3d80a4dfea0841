version: "2"
run:
  build-tags: [long]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Writes to a terminal, and closes of what was only read, have no one to report to.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (io.Closer).Close, (io.ReadCloser).Close]
    errorlint:
      errorf: false # a cause is sometimes left unwrapped, so that it does not lend its identity
    gocritic:
      disabled-checks: [ifElseChain, singleCaseSwitch]
    misspell:
      ignore-rules: [cancelled, cancelling, dialled, dialler, dialling, labelled]
    modernize:
      disable: [stringsbuilder] # tests build small texts with +=
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-strings
        - name: exported
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
        - name: var-naming
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/rove-agents/rove]
