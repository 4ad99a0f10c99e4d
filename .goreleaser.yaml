version: 2
project_name: preroll

builds:
  - &build
    id: preroll
    binary: preroll
    main: ./cmd/preroll
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Tag }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  # kubectl finds a plugin by this name on PATH.
  - <<: *build
    id: kubectl-preroll
    binary: kubectl-preroll

archives:
  - &archive
    id: preroll
    ids: [preroll]
    name_template: "{{ .Binary }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md]
    format_overrides:
      - goos: windows
        formats: [zip]
  - <<: *archive
    id: kubectl-preroll
    ids: [kubectl-preroll]

checksum:
  name_template: checksums.txt

release:
  draft: true
  prerelease: auto
