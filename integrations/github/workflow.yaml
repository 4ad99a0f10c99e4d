# Copy to .github/workflows/preroll.yaml. It needs no cluster credentials: the
# pull request's base stands in for the cluster.
name: preroll
on: [pull_request, merge_group]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # only for the comment
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # or the action fetches the base itself

      - id: preroll
        uses: preroll-dev/preroll@main # or your copy of it; pin a commit
        with:
          # A fork's token cannot write comments; the job summary holds the same report.
          comment: ${{ !github.event.pull_request.head.repo.fork }}

      - if: ${{ !cancelled() && steps.preroll.outputs.reports != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: preroll
          path: ${{ steps.preroll.outputs.reports }}
