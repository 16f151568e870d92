#!/bin/bash
# Usage: test-upgrade.sh BUILD-FOLDER
# Builds the clients of release 0.1.0 from git, and runs them against the daemon in that folder:
# first with their own library, and then with the new one. `make venv` must have been run there.
build=$(realpath "${1:?}")
# shellcheck source=tests/packages/common.sh
source "$(dirname "$0")/common.sh"
RELEASE_COMMIT=ff9ff87
trap 'kill "${daemon-}" 2>/dev/null || true; wait; rm -rf "$work"' EXIT

build_old_clients() {
    git -C "$top" archive --prefix=old/ "$RELEASE_COMMIT" | tar --extract
    cd old
    autoreconf --install
    ./configure CFLAGS=-O0
    make proto/sortd.pb-c.h
    make --jobs="$(nproc)" client/sortctl/sortctl
    for example in one-call zero-copy event-loop; do
        cc -Iclient/lib "examples/$example.c" -o "$example" -Lclient/lib/.libs -lsortd
    done
    cd ..
}

old_sortctl() {
    old/client/sortctl/.libs/sortctl "$@"
}

run_old_clients() {
    ldd old/one-call | grep -F "$LD_LIBRARY_PATH/libsortd.so.0"
    expect $'-1\n0.25\n2.5\n1e+09' old/one-call
    old/zero-copy | grep -x 'least 2000000, median 2500000, greatest 2999999'
    expect 4 grep -cxE 'scene (.): from (99999|10000.) to \1' <(old/event-loop)

    expect "$(seq 100000)" old_sortctl submit shuffled
    expect $'100000\n99999' old_sortctl submit --reverse --top 2 shuffled
    old_sortctl status --json | jq -e ".pid == $daemon"
    quietly old_sortctl bench --count 100000

    SORTD_LIBRARY=$LD_LIBRARY_PATH/libsortd.so.0 PYTHONPATH=old/client/python \
        expect '[1 2 0]' "$build/venv/bin/python" -c 'import sortd; print(sortd.argsort([2.5, -1, 0]))'
}

quietly build_old_clients
seq 100000 | shuf --random-source=old/configure >shuffled
export SORTD_SOCKET=$work/socket
"$build/daemon/sortd" --backend cpu &
daemon=$!
until [[ -S $SORTD_SOCKET ]]; do kill -0 "$daemon" && sleep 0.05 || exit; done

echo "The old library, with the new daemon"
LD_LIBRARY_PATH=$work/old/client/lib/.libs run_old_clients
echo "The old programs, with the new library"
LD_LIBRARY_PATH=$build/client/lib/.libs run_old_clients
