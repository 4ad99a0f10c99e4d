# A tag such as v1.2.3 publishes the image and the chart, and drafts a release
# with the archives. CONTRIBUTING.md lists the settings that it needs.
name: release
on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+', 'v[0-9]+.[0-9]+.[0-9]+-*']

permissions:
  contents: read

env:
  # A host and a path below it, such as HOST/OWNER.
  REGISTRY: ${{ vars.REGISTRY }}

jobs:
  # The archives come first: a draft can be withdrawn, and a pushed image cannot.
  archives:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - name: Check the settings
        run: |
          if [[ $REGISTRY != */* ]]; then
            echo "::error::Set the repository variable REGISTRY to HOST/PATH; see CONTRIBUTING.md."
            exit 1
          fi

      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # GoReleaser lists the commits since the tag before.
          persist-credentials: false

      - uses: actions/setup-go@v5
        with:
          go-version: '1.26'
          check-latest: true
          cache: false

      - uses: goreleaser/goreleaser-action@v6
        with:
          version: '~> v2'
          args: release --clean --timeout 2h
        env:
          GITHUB_TOKEN: ${{ github.token }}

  image-and-chart:
    needs: archives
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: docker/setup-buildx-action@v3

      - uses: azure/setup-helm@v4

      - name: Package the chart
        run: .ci/chart "$REGISTRY/preroll" "$GITHUB_REF_NAME"

      - name: Log in
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"

      # The Dockerfile cross-compiles, so this needs no emulator.
      - name: Push the image
        run: |
          docker buildx build --push --platform linux/amd64,linux/arm64 \
            --build-arg "VERSION=$GITHUB_REF_NAME" --tag "$REGISTRY/preroll:$GITHUB_REF_NAME" .

      - name: Push the chart
        run: helm push "dist/preroll-${GITHUB_REF_NAME#v}.tgz" "oci://$REGISTRY/charts"
