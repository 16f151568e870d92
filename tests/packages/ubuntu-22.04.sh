#!/bin/bash
# Usage: ubuntu-22.04.sh ARGUMENT-FOR-MAKE...
# On Debian 12, runs make in build-ubuntu/ with the nearest versions to Ubuntu 22.04's that Debian 11,
# Debian 12 and conda-forge have. docs/packaging.md lists them.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$PWD/build-ubuntu
root=$build/debian-11
conda=$build/conda
libraries=$root/usr/lib/$(gcc -dumpmachine)

debian_11_packages=(
    coreutils glslang-tools libprotobuf-c-dev libprotobuf-c1 libprotobuf23 libprotoc23 libzstd-dev
    libzstd1 protobuf-c-compiler
)

# With a private apt, so that the system's own is left alone.
unpack_debian_11() {
    local apt=$build/apt mirror package

    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    mkdir -p "$apt"/{lists/partial,sources} "$root"
    cd "$apt"
    echo "deb $mirror bullseye main" >sources.list
    local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Cache=$apt"
        -o "Dir::Etc::SourceParts=$apt/sources" -o "Dir::State::Lists=$apt/lists"
        -o Dir::State::Status=/dev/null -o "APT::Sandbox::User=$(id --name --user)")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" download "${debian_11_packages[@]}"
    for package in *.deb; do
        dpkg-deb --extract "$package" "$root"
    done
}

configure() {
    (unpack_debian_11)
    micromamba create --quiet --yes --prefix "$conda" --override-channels --channel conda-forge \
        libuv=1.43 python=3.10 protobuf=4.21
    cp -a "$conda"/include/uv{,.h} "$root/usr/include"
    cp -a "$conda"/lib/libuv.so* "$libraries"
    sed "s|$conda|/usr|" "$conda/lib/pkgconfig/libuv.pc" >"$libraries/pkgconfig/libuv.pc"
    patchelf --force-rpath --set-rpath "$libraries" "$root/usr/bin/protoc-gen-c"
    mkdir -p "$build/bin"
    ln -sf "$root/usr/bin/sort" "$conda/bin/python3" "$build/bin"

    [[ -x configure ]] || autoreconf --install
    cd "$build"
    ../configure --quiet CC="${CC-gcc-11}" CFLAGS="${CFLAGS--O2 -g1 -Werror}" \
        CPPFLAGS="-isystem $root/usr/include -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72 \
            -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72" \
        LDFLAGS="-L$libraries -Wl,-rpath,$libraries" PKG_CONFIG_PATH="$libraries/pkgconfig" \
        GLSLANG="$root/usr/bin/glslangValidator" PROTOC_C="$root/usr/bin/protoc-c" \
        PYTHON="$conda/bin/python3"
}

[[ -f $build/Makefile ]] || (configure)
PATH=$build/bin:$PATH make --silent --jobs="$(nproc)" -C "$build" "$@"

# Debian 12 has the next glibc after Ubuntu's.
cd "$build"
objdump --dynamic-syms daemon/sortd client/sortctl/.libs/sortctl client/lib/.libs/libsortd.so >symbols
! grep 'GLIBC_2\.36' symbols
