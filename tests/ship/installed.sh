#!/bin/bash
# `make installcheck`: uses what `make install` left, as a newcomer would, from an empty folder.
# The Makefile passes the installation's folders, such as $bindir, in the environment.
set -euo pipefail

work=$(mktemp -d)
cd "$work"
export XDG_RUNTIME_DIR=$work PATH=${bindir:?}:$PATH TZ=UTC
export PKG_CONFIG_PATH=${pkgconfigdir:?}${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
unset SORTD_SOCKET LD_LIBRARY_PATH
socket=$work/sortd/socket
trap '[[ ! -S $socket ]] || sortctl stop --socket "$socket"; rm -rf "$work"' EXIT

# The first argument is what the command after it must print.
expect() {
    local output

    output=$("${@:2}")
    diff <(echo "$1") <(echo "$output")
    echo "ok: ${*:2}"
}

in_order() {
    "$@" | sort
}

# sortctl starts no daemon where the machine has one, and that one is not under test.
if [[ -e /run/sortd/socket ]]; then
    sortd --idle-exit 60 &
    until [[ -S $socket ]]; do kill -0 $! && sleep 0.05 || exit; done
fi

seq 100000 | rev | sed 's/^0*//' >numbers
expect "$(sort -n numbers)" sortctl submit numbers
daemon=$(sortctl status --socket "$socket" --json | sed -nE 's/.*"pid": *([0-9]+).*/\1/p')
expect "$(realpath "$bindir/sortd")" realpath "/proc/$daemon/exe"

printf '%s\n' '2024-05-14T10:00:01Z first' '2024-05-14T10:00:03Z third' >app.log
echo '2024-05-14T12:00:02+02:00 second' | gzip >web.log.gz
expect "2024-05-14T10:00:01Z first
2024-05-14T12:00:02+02:00 second
2024-05-14T10:00:03Z third" sortctl logs app.log web.log.gz

read -ra flags <<<"$(pkg-config --cflags --libs libsortd)"
for example in one-call zero-copy event-loop; do
    cc -Wall -Wextra -Werror "${docdir:?}/examples/$example.c" -o $example "${flags[@]}" \
        -Wl,-rpath,"$(pkg-config --variable=libdir libsortd)"
done
expect "$(printf '%s\n' -1 0.25 2.5 1e+09)" ./one-call
expect "least 0, median 500000, greatest 999999
least 1000000, median 1500000, greatest 1999999
least 2000000, median 2500000, greatest 2999999" ./zero-copy
expect "scene 0: from 99999 to 0
scene 1: from 100000 to 1
scene 2: from 100001 to 2
scene 3: from 100002 to 3" in_order ./event-loop

grep -q "^ExecStart=\"$bindir/sortd\"" "${userunitdir:?}/sortd.service"
for file in "${protodir:?}/sortd.proto" "$docdir"/{LICENSE,NEWS,getting-started.md} \
    "${cmakedir:?}"/sortd-config{,-version}.cmake \
    "${mandir:?}"/{man1/{sortd,sortctl}.1,man3/{libsortd,sortd_sort}.3} \
    "${bashcompletiondir:?}"/{sortd,sortctl}; do
    expect "$file" find -L "$file" -size +0
done
