#!/bin/bash
# Usage: test-install.sh [ARGUMENT-FOR-CONFIGURE]...
# Installs a clone of the last commit, and then the tarball that it makes, outside the checkout.
# Each is used through `make installcheck`. It builds twice, so it is no part of `make check`.
set -euo pipefail

work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
MAKEFLAGS="--silent --jobs=$(nproc)"
export MAKEFLAGS

# Shows what a command printed only if it fails.
quietly() {
    "$@" &>"$work/log" || { cat "$work/log" && false; }
}

git clone --quiet "$(dirname "$0")/../.." "$work/clone"
cd "$work/clone"

echo "The clone installs and sorts"
quietly autoreconf --install
mkdir build
cd build
../configure --quiet --prefix="$work/prefix" "$@"
quietly make install
make installcheck

echo "Building leaves no file that git would track"
diff /dev/null <(git status --porcelain)

echo "Installing writes nothing outside the prefix"
quietly make install DESTDIR="$work/stage"
diff <(cd "$work/stage" && find . ! -type d | sort) \
    <(find "$work/prefix" ! -type d -printf '.%p\n' | sort)
rm -r "$work/prefix"

# The test programs are left out, since the tarball is then shown to hold all that the clone does.
echo "The tarball builds, installs, sorts and uninstalls"
quietly make distcheck TESTS=tests/lib/test-exports.sh check_PROGRAMS= check_LTLIBRARIES= \
    DISTCHECK_CONFIGURE_FLAGS="${*@Q}"
grep '^ok: ' "$work/log"

echo "The tarball lacks no tracked file"
tar -tf sortd-*.tar.gz | cut -d/ -f2- | sort >"$work/packed"
git -C .. ls-files ':!.*' | sort | comm -23 - "$work/packed" | diff /dev/null -
