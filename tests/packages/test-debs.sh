#!/bin/bash
# Builds the Debian packages, runs lintian on them, and installs, uses and purges them in a minimal
# Debian that has only what they depend on. That needs root, or subordinate user IDs.
# shellcheck source=tests/packages/common.sh
source "$(dirname "$0")/common.sh"
trap 'rm -rf "$work"' EXIT

quietly "$top/packaging/build-debs" "$work/dist"

echo "lintian finds nothing"
lintian --allow-root --fail-on error,warning dist/*.changes

echo "The version is that of configure.ac"
dpkg-deb --extract dist/libsortd-dev_*.deb files
dpkg-deb --extract dist/libsortd0_*.deb files
expect "Version: $(dpkg-deb --field dist/sortd_*.deb Version)" \
    grep -h ^Version files/usr/lib/*/pkgconfig/libsortd.pc

echo "CMake finds the library, even where it is only unpacked"
quietly cmake -S "$here/cmake-project" -B built -DCMAKE_PREFIX_PATH="$work/files/usr" \
    -DEXAMPLES="$work/files/usr/share/doc/sortd/examples"
quietly cmake --build built

echo "The packages install, work and leave nothing when purged"
make_logs logs
cp built/one-call "$here"/{use-programs.sh,use-debs.sh} .
chmod -R a+rX .
# shellcheck disable=SC2016 # mmdebstrap's shell expands $1
quietly mmdebstrap --variant=apt --format=null --customize-hook="sync-in $work /mnt" \
    --customize-hook='chroot "$1" /mnt/use-debs.sh' \
    "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" /dev/null
grep -F 'Purging configuration files for sortd' log
