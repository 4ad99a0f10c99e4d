name: preroll
description: Check that a change to progressive-delivery Rollouts will be accepted, and show what it will do.
branding:
  icon: check-circle
  color: blue

inputs:
  files:
    description: Manifest files or folders, one a line. Without these and `kustomize`, the whole repository is checked.
  kustomize:
    description: Kustomize folders, one a line.
  base:
    description: The git revision to compare with. What it holds and the change lacks counts as deleted. By default it follows from the event; `none` compares with nothing.
  state:
    description: Files or folders that hold the cluster's state, one a line, as `preroll snapshot` writes them.
  cluster:
    description: Set to `true` to check against the cluster of the job's kubeconfig.
    default: 'false'
  policy:
    description: Policy files or folders, one a line.
  namespace:
    description: The namespace of objects that name none.
  fail-on:
    description: The least severity that fails the step, `error` or `warning`.
    default: error
  comment:
    description: Set to `true` to keep the report in a comment on the pull request.
    default: 'false'
  token:
    description: The token that writes the comment.
    default: ${{ github.token }}
  binary:
    description: A preroll binary to run. Without it, the action builds its own source and caches the result.

outputs:
  result:
    description: '`passed`, `failed`, or `undecided` when the input or the cluster could not be read.'
    value: ${{ steps.check.outputs.result }}
  reports:
    description: A folder with preroll.json, preroll.md, preroll.sarif and preroll.html.
    value: ${{ steps.check.outputs.reports }}

runs:
  using: composite
  steps:
    - id: source
      if: inputs.binary == ''
      shell: bash
      working-directory: ${{ github.action_path }}
      run: echo "digest=$(find . -type f -not -path './.git/*' | LC_ALL=C sort | tr '\n' '\0' | xargs -0 cat | git hash-object --stdin)" >> "$GITHUB_OUTPUT"

    - id: cache
      if: inputs.binary == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/preroll-bin
        key: preroll-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/setup-go@v5
      with:
        go-version: '1.26'
        cache: false

    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: CGO_ENABLED=0 go build -ldflags='-s -w' -o "$RUNNER_TEMP/preroll-bin/" ./cmd/preroll

    # Saved now, since a cache is not saved at the end of a job that failed.
    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/preroll-bin
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - id: check
      shell: bash
      # Inputs travel as variables, so that no value is ever read as shell code.
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_FILES: ${{ inputs.files }}
        INPUT_KUSTOMIZE: ${{ inputs.kustomize }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_STATE: ${{ inputs.state }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
        JOB_MATRIX: ${{ toJSON(matrix) }}
        EVENT_PULL_NUMBER: ${{ github.event.pull_request.number }}
        EVENT_PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        EVENT_PULL_BASE_REF: ${{ github.event.pull_request.base.ref }}
        EVENT_GROUP_BASE: ${{ github.event.merge_group.base_sha }}
        EVENT_BEFORE: ${{ github.event.before }}
        EVENT_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: bash "$GITHUB_ACTION_PATH/integrations/github/check.sh"
