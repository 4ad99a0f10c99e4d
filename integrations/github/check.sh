#!/usr/bin/env bash
# The check step of action.yml: turns the action's inputs into flags, and the
# verdict into a log, annotations, a job summary, a comment and outputs.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
# Only the comment needs the token.
token=${INPUT_TOKEN:-}
unset INPUT_TOKEN

reports=$(mktemp -d "$RUNNER_TEMP/preroll.XXXXXX")
args=(check -o text
  -o "github=$reports/annotations" -o "markdown=$reports/preroll.md"
  -o "json=$reports/preroll.json" -o "sarif=$reports/preroll.sarif" -o "html=$reports/preroll.html")

# flag NAME VALUES adds NAME once for each line of VALUES.
flag() {
  local value
  while read -r value; do
    if [[ -n $value ]]; then args+=("$1" "$value"); fi
  done <<<"$2"
}
flag -f "${INPUT_FILES:-}"
flag -k "${INPUT_KUSTOMIZE:-}"
flag --state "${INPUT_STATE:-}"
flag --policy "${INPUT_POLICY:-}"
flag -n "${INPUT_NAMESPACE:-}"
flag --fail-on "${INPUT_FAIL_ON:-}"
# Otherwise a runner inside Kubernetes would check against its own cluster.
if [[ -z ${INPUT_STATE:-} && ${INPUT_CLUSTER:-} != true ]]; then args+=(--offline); fi

status=0
base=${INPUT_BASE:-}
if [[ -z $base ]]; then
  # The checkout may lie in a subfolder, and the change may have removed the path.
  read -r -d '' folder <<<"${INPUT_FILES:-}"$'\n'"${INPUT_KUSTOMIZE:-}" || true
  folder=${folder%%$'\n'*}
  until [[ -d $folder ]]; do folder=$(dirname -- "$folder"); done
  base=$(cd -- "$folder" && bash "$scripts/base.sh") || status=2
fi
if [[ $base != none ]]; then flag --base "$base"; fi

if [[ $status == 0 ]]; then
  "${INPUT_BINARY:-$RUNNER_TEMP/preroll-bin/preroll}" "${args[@]}" || status=$?
fi

case $status in
  0) result=passed ;;
  1) result=failed ;;
  *) result=undecided ;;
esac
echo "result=$result" >>"$GITHUB_OUTPUT"

if [[ $result != undecided ]]; then
  cat "$reports/annotations"
  rm "$reports/annotations"
  cat "$reports/preroll.md" >>"$GITHUB_STEP_SUMMARY"
  echo "reports=$reports" >>"$GITHUB_OUTPUT"
else
  # This replaces the comment of an earlier run, which may say "Allowed".
  printf '### preroll: Undecided\n\nThe change could not be checked. The log of the job says why.\n' >"$reports/preroll.md"
fi

if [[ ${INPUT_COMMENT:-} == true && -n ${EVENT_PULL_NUMBER:-} ]]; then
  INPUT_TOKEN=$token bash "$scripts/comment.sh" "$reports/preroll.md" ||
    echo "::warning::preroll could not comment. That needs curl, jq and the permission pull-requests: write, which a fork's pull request lacks."
fi
exit "$status"
