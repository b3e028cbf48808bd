# goreleaser release --snapshot --clean builds everything into dist/, and publishes nothing.
version: 2
project_name: sheaf

before:
  hooks:
    - sh -c 'mkdir -p completions && for shell in bash zsh fish; do go run ./cmd/sheaf completion $shell > completions/sheaf.$shell; done'

builds:
  - main: ./cmd/sheaf
    env: [CGO_ENABLED=0]
    goos: [linux, windows, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/sheaf-engine/sheaf/internal/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [LICENSE, README.md, CHANGELOG.md, docs/*]
    format_overrides:
      - {goos: windows, formats: [zip]}

nfpms:
  - formats: [deb]
    maintainer: The sheaf project
    homepage: https://github.com/sheaf-engine/sheaf
    license: Apache-2.0
    section: net
    description: |-
      Splits, maps, routes and reassembles batches
      Runs schemas and maps written for BizTalk Server, through a durable MessageBox.
    dependencies: [passwd]
    recommends: [ca-certificates]
    contents:
      - {src: packaging/sheaf@.service, dst: /lib/systemd/system/sheaf@.service}
      - {dst: /etc/sheaf, type: dir}
      - {src: completions/sheaf.bash, dst: /usr/share/bash-completion/completions/sheaf}
      - {src: completions/sheaf.zsh, dst: /usr/share/zsh/vendor-completions/_sheaf}
      - {src: completions/sheaf.fish, dst: /usr/share/fish/vendor_completions.d/sheaf.fish}
      - {src: README.md, dst: /usr/share/doc/sheaf/README.md}
      - {src: LICENSE, dst: /usr/share/doc/sheaf/copyright}
      - {src: docs, dst: /usr/share/doc/sheaf/docs, type: tree}
    scripts:
      postinstall: packaging/postinst
      preremove: packaging/prerm

changelog:
  disable: true # CHANGELOG.md is written for users

release:
  github: {owner: sheaf-engine, name: sheaf}
  draft: true
