#!/bin/bash
# Usage: use-programs.sh LOGS
# Uses the sortctl on PATH, on a machine that may have nothing else. LOGS is from make_logs.
set -euxo pipefail
cd "$1"

seq 100000 | shuf | sortctl submit | cmp - <(seq 100000)
[[ $(printf 'b 1\na 2\na 10\n' | sortctl sort -k 1,1 -k 2nr) == $'a 10\na 2\nb 1' ]]
sortctl logs --tz Asia/Tokyo --until 2024-05-14T10:01:00Z ./*.packed | cmp - sorted
sortctl stop --socket "$XDG_RUNTIME_DIR/sortd/socket"
