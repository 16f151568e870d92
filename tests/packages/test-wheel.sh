#!/bin/bash
# Usage: test-wheel.sh [wheel | sdist | git]...
# Installs from each of these, by default all, into a fresh virtual environment, and uses that.
# The wheel is built from the sdist, and the git URL gives the last commit.
# shellcheck source=tests/packages/common.sh
source "$(dirname "$0")/common.sh"
bin=$work/venv/bin
trap '[[ ! -S sortd/socket ]] || "$bin/sortctl" stop --socket sortd/socket; rm -rf "$work"' EXIT

# With nothing on PATH, as when a service names the environment's Python.
python() {
    PATH=/nonexistent "$bin/python" -c "import sortd; $1"
}

needed_beyond_libc() {
    readelf --dynamic "$@" | sed -nE 's/.*NEEDED.*\[(.*)\]/\1/p' | sed -E '/^(lib[cm]\.so|ld)/d'
}

test_first_sort() {
    echo "A named socket gets no daemon"
    SORTD_SOCKET=$work/none python 'sortd.sort([1])' 2>error && false
    grep NoDaemonError error
    [[ ! -e sortd/socket && ! -e none ]]

    echo "Otherwise the first sort starts one, and so does the first after it has gone"
    expect '[1 2 3]' python 'print(sortd.sort([3, 1, 2]))'
    "$bin/sortctl" stop
    expect '[1 0]' python 'print(sortd.argsort(["b", "a"]))'
    expect "$bin/sortd" realpath "/proc/$(daemon_pid "$bin/sortctl")/exe"
}

test_libraries() {
    echo "The binaries need only libc, even for an archive"
    expect "" needed_beyond_libc "$bin"/{sortd,sortctl} venv/lib/*/site-packages/sortd/libsortd.so.0
    LD_DEBUG=files "$bin/sortctl" logs logs/*.packed 2>loaded >/dev/null
    grep -q 'file=libc\.so' loaded
    grep 'file=libarchive' loaded && false
    grep -q LGPL venv/lib/*/site-packages/sortd-*-info/*/third-party/libglib*

    echo "The daemon uses the system's Vulkan loader"
    "$bin/sortd" --list-devices | grep llvmpipe
}

(($#)) || set -- wheel sdist git
make_logs logs
quietly "$top/packaging/build-wheel" "$work/dist"
declare -A requirements=(
    [wheel]=$(echo dist/sortd-*-py3-none-manylinux*.whl)
    [sdist]=$(echo dist/sortd-*.tar.gz)
    [git]=git+file://$top
)

for kind; do
    echo "pip install ${requirements[$kind]}"
    python3 -m venv --clear venv
    quietly "$bin/pip" install --no-compile "${requirements[$kind]}"
    test_first_sort
    test_libraries
    PATH=$bin:$PATH quietly "$here/use-programs.sh" logs
done
