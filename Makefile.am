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

dist_doc_DATA = LICENSE
doc_DATA = $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.svg)

.DELETE_ON_ERROR:

include common/local.mk
include proto/local.mk
include shaders/local.mk
include daemon/local.mk
include daemon/columns/local.mk
include daemon/cpu/local.mk
include daemon/gpu/local.mk
include daemon/pieces/local.mk
include client/lib/local.mk
include client/sortctl/local.mk
include client/python/local.mk
include systemd/local.mk
include man/local.mk
include completion/local.mk

# Tests start in this order. The longest come first, so that no core is left idle at the end.
include tests/local.mk
include tests/sort/local.mk
include tests/python/local.mk
include tests/manual/local.mk
include tests/daemon/local.mk
include tests/cpu/local.mk
include tests/lib/local.mk
include tests/sortctl/local.mk
include tests/logs/local.mk
include tests/shaders/local.mk
include tests/bench/local.mk
include tests/ship/local.mk
include examples/local.mk
include examples/gpu/local.mk
include packaging/local.mk

# These hold the prefix, which a second run of configure may change.
$(lib_LTLIBRARIES) $(filter %-connect.lo,$(client_sortctl_libctl_la_OBJECTS)): Makefile

# For clang-tidy: flags that compile any C file, one to a line.
compile_flags.txt: $(BUILT_SOURCES) Makefile
	$(AM_V_GEN)printf '%s\n' $(DEFS) $(client_sortctl_libctl_la_CPPFLAGS) $(AM_CFLAGS) >$@
CLEANFILES += compile_flags.txt
