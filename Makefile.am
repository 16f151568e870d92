# One non-recursive build. Each folder's local.mk adds to the lists that are opened here.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(builddir) -I$(srcdir)/client/lib \
	$(PROTOBUF_C_CFLAGS) $(UV_CFLAGS) $(SYSTEMD_CFLAGS)
AM_CFLAGS = -std=gnu17 -pthread -fvisibility=hidden \
	-Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wundef -Wvla

bin_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES = $(BUILT_SOURCES)
EXTRA_DIST = docs quickstart
TESTS =

include proto/local.mk
include shaders/local.mk
include daemon/local.mk
include daemon/cpu/local.mk
include daemon/gpu/local.mk
include daemon/gpu/sort/local.mk
include daemon/pieces/local.mk
include client/lib/local.mk
include client/sortctl/local.mk
include client/python/local.mk
include systemd/local.mk
include tests/local.mk
include tests/daemon/local.mk
include tests/cpu/local.mk
include tests/lib/local.mk
include tests/sort/local.mk
include tests/sortctl/local.mk
include tests/python/local.mk
include tests/bench/local.mk
include examples/gpu/local.mk
