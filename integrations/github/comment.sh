#!/usr/bin/env bash
# comment.sh FILE: puts a report on the pull request, in place of the one that
# this same check left there before.
set -euo pipefail

# The token goes through a pipe, so that the list of processes does not show it.
api() {
  curl --silent --show-error --fail --max-time 60 --header @<(echo "Authorization: Bearer $INPUT_TOKEN") \
    --header 'Accept: application/vnd.github+json' --header 'Content-Type: application/json' "${@:2}" "$GITHUB_API_URL/$1"
}

# All workflows comment as one user, so a hidden line tells this check's apart.
check=$(printf '%s\0' "$GITHUB_WORKFLOW" "$GITHUB_JOB" "${JOB_MATRIX:-}" "${INPUT_FILES:-}" "${INPUT_KUSTOMIZE:-}" \
  "${INPUT_NAMESPACE:-}" "${INPUT_STATE:-}" "${INPUT_POLICY:-}" | git hash-object --stdin)
marker="<!-- preroll $check -->"
# Anybody can copy that line. A workflow's or an app's token has no user, and comments as a bot.
login=$(api user 2>/dev/null | jq -r .login) || login=

issues=repos/$GITHUB_REPOSITORY/issues
own=
for ((page = 1; ; page++)); do
  comments=$(api "$issues/$EVENT_PULL_NUMBER/comments?per_page=100&page=$page")
  own=$(jq -r --arg marker "$marker" --arg login "$login" '
    map(select((.body | startswith($marker)) and if $login == "" then .user.type == "Bot" else .user.login == $login end))
    | .[0].id // empty' <<<"$comments")
  if [[ -n $own || $(jq length <<<"$comments") -lt 100 ]]; then break; fi
done

method=POST path=$issues/$EVENT_PULL_NUMBER/comments
if [[ -n $own ]]; then method=PATCH path=$issues/comments/$own; fi
jq --raw-input --slurp --arg marker "$marker" '{body: ($marker + "\n\n" + .)}' "$1" |
  api "$path" --request "$method" --data-binary @- >/dev/null
