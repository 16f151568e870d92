lib_LTLIBRARIES += client/lib/libsortd.la
include_HEADERS = client/lib/sortd.h
pkgconfig_DATA = client/lib/libsortd.pc
EXTRA_DIST += client/lib/libsortd.sym

# From the bottom up: each file uses only those that are listed before it.
client_lib_libsortd_la_SOURCES = \
	client/lib/internal.h \
	client/lib/names.c \
	client/lib/key_type.c client/lib/key_type.h \
	client/lib/errors.c client/lib/errors.h \
	client/lib/poll_fd.c client/lib/poll_fd.h \
	client/lib/timeout.c client/lib/timeout.h \
	client/lib/request.c client/lib/request.h \
	client/lib/connection.c client/lib/connection.h \
	client/lib/call.c client/lib/call.h \
	client/lib/device.c client/lib/device.h \
	client/lib/handle.c client/lib/handle.h \
	client/lib/buffer.c client/lib/buffer.h \
	client/lib/semaphore.c \
	client/lib/column.c client/lib/column.h \
	client/lib/job.c client/lib/job.h \
	client/lib/submit.c client/lib/submit.h \
	client/lib/staging_layout.c client/lib/staging_layout.h \
	client/lib/nontemporal_copy.c client/lib/nontemporal_copy.h \
	client/lib/copy_queue.c client/lib/copy_queue.h \
	client/lib/stream.c client/lib/stream.h \
	client/lib/run.c \
	client/lib/reservation.c \
	client/lib/status.c \
	client/lib/client.c
client_lib_libsortd_la_LIBADD = common/libthread_pool.la proto/libproto.la
client_lib_libsortd_la_LDFLAGS = -version-info 1:0:1 \
	-Wl,--version-script=$(srcdir)/client/lib/libsortd.sym
EXTRA_client_lib_libsortd_la_DEPENDENCIES = client/lib/libsortd.sym
