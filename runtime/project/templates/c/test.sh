#!/bin/sh
# Builds the job, and runs it in the sandbox.
set -eu
cd "$(dirname "$0")"
tickcell build

# expect PATTERN OPTION...: the run's JSON, less its white space, must match.
expect() {
    pattern=$1
    shift
    run=$(tickcell exec --json "$@" | tr -d ' \n')
    printf '%s\n' "$run" | grep -q "$pattern" || {
        printf 'FAILED: with %s, expected %s in %s\n' "$*" "$pattern" "$run" >&2
        exit 1
    }
    echo "ok: $*"
}

expect '"result":42[,}]' --data count=41
expect '"state":"failed"' --data count=many
