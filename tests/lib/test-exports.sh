#!/bin/bash
# The library exports exactly what its header declares, all of it versioned, and needs no more than
# libc and protobuf-c.
set -euo pipefail

header=$(dirname "$0")/../../client/lib/sortd.h
library=client/lib/.libs/libsortd.so

diff <(sed -nE '/^typedef/d; s/^[a-z].*[ *](sortd_[a-z_]+)\(.*/\1@@SORTD/p' "$header" | sort) \
    <(nm --dynamic --defined-only "$library" | sed -E '/ A /d; s/.* //; s/_[0-9.]+$//' | sort)

dynamic=$(objdump --private-headers "$library")
grep -qE 'SONAME +libsortd\.so\.0$' <<<"$dynamic"
if grep NEEDED <<<"$dynamic" | grep -vE 'lib(c|pthread|protobuf-c|[a-z]+san)\.so|ld-linux'; then
    exit 1
fi
