version: "2"
run:
  build-tags: [external, docker]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    revive:
      rules:
        - name: package-comments
        - name: exported
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    # The layout of docs/architecture.md: which package may import which.
    depguard:
      rules:
        leaves:
          files: ["${config-path}/resp/**", "${config-path}/slots/**", "${config-path}/bus/**", "!$test"]
          list-mode: lax
          allow: [github.com/slotcast/slotcast/bus/]
          deny: [{pkg: github.com/slotcast/slotcast, desc: "resp, slots and bus import no other part of slotcast"}]
        pubsub:
          files: ["${config-path}/pubsub/**", "!$test"]
          list-mode: lax
          allow: [github.com/slotcast/slotcast/resp, github.com/slotcast/slotcast/slots, github.com/slotcast/slotcast/pubsub]
          deny: [{pkg: github.com/slotcast/slotcast, desc: "pubsub imports only resp and slots"}]
        cluster:
          files: ["${config-path}/cluster/**", "!$test"]
          list-mode: lax
          allow: [github.com/slotcast/slotcast/slots, github.com/slotcast/slotcast/cluster]
          deny: [{pkg: github.com/slotcast/slotcast, desc: "cluster imports only slots"}]
        binary:
          files: ["${config-path}/cmd/**", "${config-path}/internal/**", "!${config-path}/internal/compare/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/slotcast/slotcast/internal/compare, desc: "the comparison with NATS stays out of the binary"}
            - {pkg: github.com/slotcast/slotcast/e2e, desc: "test code stays out of the binary"}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
