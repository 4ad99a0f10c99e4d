#!/usr/bin/env bash
# Prints the revision that a workflow's event is compared with, and fetches it if
# the checkout lacks it. Prints nothing where nothing came before, and fails
# rather than let a deletion pass unseen. Run it in the checkout.
set -euo pipefail

fail() {
  echo "::error::preroll has no base to compare with: $1" >&2
  exit 2
}
has() { git cat-file -e "$1^{commit}" 2>/dev/null; }
is_shallow() { [[ $(git rev-parse --is-shallow-repository) == true ]]; }

# exactly SHA: the files of that commit, whether or not HEAD descends from it.
exactly() {
  local depth=
  if is_shallow; then depth=--depth=1; fi
  has "$1" || git fetch --quiet --no-tags ${depth:+"$depth"} origin "$1" ||
    fail "$1 cannot be fetched. Keep the checkout's credentials, or set the input base."
  if git merge-base --is-ancestor "$1" HEAD; then echo "$1"; else echo "$1^{tree}"; fi
}

# branch NAME: preroll takes the merge base, which needs the history.
branch() {
  local unshallow=
  if is_shallow; then unshallow=--unshallow; fi
  if [[ -n $unshallow ]] || ! has "origin/$1"; then
    git fetch --quiet --no-tags ${unshallow:+"$unshallow"} origin "+refs/heads/$1:refs/remotes/origin/$1" "$head" ||
      fail "the branch $1 cannot be fetched. Check out with fetch-depth: 0, or set the input base."
  fi
  echo "origin/$1"
}

# A scheduled run's event names no commits.
if [[ -z ${EVENT_PULL_HEAD:-}${EVENT_GROUP_BASE:-}${EVENT_BEFORE:-}${EVENT_DEFAULT_BRANCH:-} ]]; then exit 0; fi
head=$(git rev-parse --verify --quiet HEAD) ||
  fail "the paths are not in a git checkout. For files that the job makes, set base: none."

if [[ -n ${EVENT_PULL_HEAD:-} ]]; then
  # The commit itself names its parents even in a shallow clone.
  read -r first second _ <<<"$(git cat-file commit HEAD | sed -n '/^$/,$d; s/^parent //p' | tr '\n' ' ')"
  if [[ $second == "$EVENT_PULL_HEAD" || ($head == "${GITHUB_SHA:-}" && $head != "$EVENT_PULL_HEAD" && $GITHUB_EVENT_NAME != pull_request_target) ]]; then
    # GitHub's test merge. The event's base.sha can be older than its parent.
    exactly "$first"
  else
    base=$(branch "$EVENT_PULL_BASE_REF")
    git merge-base --is-ancestor "$EVENT_PULL_HEAD" HEAD 2>/dev/null ||
      fail "the checkout does not hold the pull request. Check out its merge commit or its head."
    echo "$base"
  fi
elif [[ -n ${EVENT_GROUP_BASE:-} ]]; then
  exactly "$EVENT_GROUP_BASE"
elif [[ ${EVENT_BEFORE:-} == *[1-9a-f]* ]]; then # It is all zeros for a new branch or tag.
  exactly "$EVENT_BEFORE"
elif [[ ${GITHUB_REF:-} != "refs/heads/$EVENT_DEFAULT_BRANCH" ]]; then
  branch "$EVENT_DEFAULT_BRANCH"
fi
