# Copy into .gitlab-ci.yml, or `include` it. It needs no cluster credentials:
# the merge request's base stands in for the cluster.
preroll:
  # An image of yours with git and preroll on its PATH skips the build below.
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # The Code Quality widget shows nothing without a report from the target branch.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH || ($CI_COMMIT_BRANCH && $CI_COMMIT_REF_PROTECTED == "true")
      allow_failure: true
  variables:
    PREROLL_PATH: "" # a folder of manifests, to check only that instead of the whole repository
    PREROLL_SOURCE: https://github.com/preroll-dev/preroll.git # or your copy of it
    PREROLL_REVISION: main # pin a commit: the cached binary is kept under this name
    GIT_DEPTH: 0 # the base revision must be there
  cache:
    key: preroll-$PREROLL_REVISION
    paths: [.preroll-bin]
    when: always
  before_script:
    - export PATH="$CI_PROJECT_DIR/.preroll-bin:$PATH"
    - |
      if ! command -v preroll; then
        source=$(mktemp -d)
        git clone --quiet "$PREROLL_SOURCE" "$source"
        git -C "$source" checkout --quiet "$PREROLL_REVISION"
        go -C "$source" build -ldflags='-s -w' -o "$CI_PROJECT_DIR/.preroll-bin/" ./cmd/preroll
      fi
  script:
    # Merged-results and merge-train pipelines check out a merge, and only they set
    # the first variable, to the commit that it was made on. A branch is compared
    # with just what it held before the push, if there was one.
    - |
      base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
      if [ -z "$CI_MERGE_REQUEST_IID$base" ]; then
        case $CI_COMMIT_BEFORE_SHA in
          *[1-9a-f]*)
            git cat-file -e "$CI_COMMIT_BEFORE_SHA" || git fetch --quiet origin "$CI_COMMIT_BEFORE_SHA"
            base="$CI_COMMIT_BEFORE_SHA^{tree}" ;;
          *) base=HEAD ;;
        esac
      fi
    # --offline, or a runner inside Kubernetes would check against its own cluster.
    - >-
      preroll check ${PREROLL_PATH:+-f "$PREROLL_PATH"} --offline --base "$base"
      -o text -o gitlab=preroll-quality.json -o junit=preroll-junit.xml -o html=preroll.html
  artifacts:
    when: always
    expose_as: rollout plan
    paths: [preroll.html]
    reports:
      codequality: preroll-quality.json
      junit: preroll-junit.xml
