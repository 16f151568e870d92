# shellcheck shell=bash
# What the tests of packages share. Each works in $work, outside the checkout, with its own daemon.
set -euo pipefail

here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
top=$(realpath "$here/../..")
work=$(mktemp -d)
export top XDG_RUNTIME_DIR=$work
unset SORTD_SOCKET SORTD_LIBRARY LD_LIBRARY_PATH PYTHONPATH

# Shows what a command printed only if it fails.
quietly() {
    "$@" &>"$work/log" || { cat "$work/log" && false; }
}

# The first argument is what the command after it must print.
expect() {
    local output

    output=$("${@:2}")
    diff <(echo "$1") <(echo "$output")
    echo "ok: ${*:2}"
}

# The process of the daemon on this test's socket, as the given sortctl finds it.
daemon_pid() {
    "$1" status --socket "$work/sortd/socket" --json | sed -nE 's/.*"pid": *([0-9]+).*/\1/p'
}

# Makes a folder with a log in each format that sortctl reads through a library.
make_logs() {
    local second=0 name

    mkdir "$1"
    for name in gzip bzip2 xz zstd lz4 tar zip; do
        tee -a "$1/sorted" >"$1/$name" <<<"2024-05-14 19:00:0$second $name"
        second=$((second + 1))
    done
    (
        cd "$1"
        for name in gzip bzip2 xz zstd lz4; do
            "$name" -c "$name" >"$name.packed"
        done
        tar --create --file tar.packed tar
        zip --quiet zip.packed zip
    )
}

cd "$work"
