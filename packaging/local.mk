# The wheel's sortctl holds libsortd and calls libarchive directly, so that it can be installed
# anywhere. It is linked from the same objects as the ordinary one.
EXTRA_PROGRAMS += packaging/sortctl
packaging_sortctl_SOURCES = client/sortctl/main.c client/sortctl/io/archive_reader.c
packaging_sortctl_CPPFLAGS = $(client_sortctl_libctl_la_CPPFLAGS) -DLINK_LIBARCHIVE
packaging_sortctl_DEPENDENCIES = \
	$(filter-out %-archive_reader.lo,$(client_sortctl_libctl_la_OBJECTS)) \
	$(client_lib_libsortd_la_OBJECTS) common/libcommon.la proto/libproto.la
packaging_sortctl_LDADD = $(packaging_sortctl_DEPENDENCIES) $(LOGS_LIBS)

.PHONY: wheel-binaries
wheel-binaries: config.h $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) client/lib/libsortd.la daemon/sortd packaging/sortctl

dist_doc_DATA += NEWS
EXTRA_DIST += packaging/build-debs packaging/build-wheel packaging/wheel_hook.py \
	debian/changelog debian/control debian/copyright debian/libsortd-dev.install \
	debian/libsortd0.install debian/libsortd0.symbols debian/not-installed debian/rules \
	debian/sortd.install debian/source/format

include cmake/local.mk
include tests/packages/local.mk
