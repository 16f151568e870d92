AC_PREREQ([2.69])
AC_INIT([sortd], [0.2.0])
AC_CONFIG_SRCDIR([proto/sortd.proto])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl The programs' man pages are made by running them.
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

dnl SORTD_NEED_PROG(VARIABLE, PROGRAM, DEBIAN-PACKAGE)
AC_DEFUN([SORTD_NEED_PROG], [
    AC_ARG_VAR([$1], [the $2 program])
    AC_PATH_PROG([$1], [$2])
    AS_IF([test -z "$$1"], [AC_MSG_ERROR([$2 is missing (Debian package $3)])])
])
SORTD_NEED_PROG([GLSLANG], [glslangValidator], [glslang-tools])
SORTD_NEED_PROG([HELP2MAN], [help2man], [help2man])
SORTD_NEED_PROG([PROTOC_C], [protoc-c], [protobuf-c-compiler])

PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c >= 1.3.3])
PKG_CHECK_MODULES([UV], [libuv >= 1.43])

dnl sortctl alone needs these: for time zones, and for compressed logs.
PKG_CHECK_MODULES([LOGS], [glib-2.0 >= 2.68 libarchive >= 3.5 liblz4 liblzma libzstd zlib])
AC_CHECK_LIB([bz2], [BZ2_bzDecompressInit], [LOGS_LIBS="$LOGS_LIBS -lbz2"],
    [AC_MSG_ERROR([libbz2 is missing (Debian package libbz2-dev)])])

dnl volk opens the Vulkan loader at run time, so only the headers are needed here.
AC_CHECK_HEADER([volk.h], [],
    [AC_MSG_ERROR([volk.h is missing (Debian packages libvulkan-volk-dev and libvulkan-dev)])])

AC_ARG_WITH([systemd],
    [AS_HELP_STRING([--without-systemd], [leave out socket activation and readiness])],
    [], [with_systemd=check])
AS_IF([test "$with_systemd" != no], [
    PKG_CHECK_MODULES([SYSTEMD], [libsystemd],
        [with_systemd=yes
         AC_DEFINE([HAVE_LIBSYSTEMD], [1], [Define to use libsystemd.])],
        [AS_IF([test "$with_systemd" = yes],
            [AC_MSG_ERROR([libsystemd is missing (Debian package libsystemd-dev)])])])
])
AM_CONDITIONAL([HAVE_LIBSYSTEMD], [test "$with_systemd" = yes])

PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

dnl The system's own comes first, since it sees the modules that the system's packages install.
AC_ARG_VAR([PYTHON], [the Python that runs the tests])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])

dnl The benchmark's peers, which only `make bench` builds.
AC_ARG_VAR([NVCC], [the CUDA compiler, for the benchmark against CUB])
AC_ARG_VAR([NVCCFLAGS], [its flags; naming one -arch shortens the build])
AC_PATH_PROG([NVCC], [nvcc])
: "${NVCCFLAGS=-O3 -arch=all-major --threads 0}"
AM_CONDITIONAL([HAVE_NVCC], [test -n "$NVCC"])
AC_CHECK_TOOLS([CXX], [g++ clang++])
PKG_CHECK_MODULES([HWY], [libhwy-contrib libhwy], [have_hwy=yes], [have_hwy=no])
AM_CONDITIONAL([HAVE_HWY], [test "$have_hwy" = yes && test -n "$CXX"])

AC_CONFIG_FILES([Makefile client/lib/libsortd.pc])
AC_OUTPUT
