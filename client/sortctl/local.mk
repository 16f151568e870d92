# sortctl is a client like any other: of the rest of the project it sees only sortd.h and common/.
bin_PROGRAMS += client/sortctl/sortctl
client_sortctl_sortctl_SOURCES = client/sortctl/main.c
client_sortctl_sortctl_LDADD = client/sortctl/libctl.la

# All but main(), so that tests can call the parsers.
noinst_LTLIBRARIES += client/sortctl/libctl.la
client_sortctl_libctl_la_CPPFLAGS = $(AM_CPPFLAGS) $(LOGS_CFLAGS) -DBINDIR='"$(bindir)"'
client_sortctl_libctl_la_LIBTOOLFLAGS = --tag=disable-shared
client_sortctl_libctl_la_LIBADD = common/libcommon.la client/lib/libsortd.la $(LOGS_LIBS)
client_sortctl_libctl_la_SOURCES = \
	client/sortctl/commands.h \
	client/sortctl/options.c client/sortctl/options.h \
	client/sortctl/start.c \
	client/sortctl/status.c \
	client/sortctl/status_text.c client/sortctl/status_text.h \
	client/sortctl/stop.c \
	client/sortctl/base/ascii.h \
	client/sortctl/base/byte_buffer.h \
	client/sortctl/base/die.c client/sortctl/base/die.h \
	client/sortctl/base/escape.c client/sortctl/base/escape.h \
	client/sortctl/base/key_kind.h \
	client/sortctl/base/memory.c client/sortctl/base/memory.h \
	client/sortctl/base/memory_budget.c client/sortctl/base/memory_budget.h \
	client/sortctl/base/parallel.c client/sortctl/base/parallel.h \
	client/sortctl/base/progress.c client/sortctl/base/progress.h \
	client/sortctl/base/util.h \
	client/sortctl/bench/bench.c \
	client/sortctl/bench/check.c client/sortctl/bench/check.h \
	client/sortctl/bench/measure.c client/sortctl/bench/measure.h \
	client/sortctl/bench/workload.c client/sortctl/bench/workload.h \
	client/sortctl/io/block_writer.c client/sortctl/io/block_writer.h \
	client/sortctl/io/file_version.c client/sortctl/io/file_version.h \
	client/sortctl/io/output.c client/sortctl/io/output.h \
	client/sortctl/io/permissions.c client/sortctl/io/permissions.h \
	client/sortctl/io/row.c client/sortctl/io/row.h \
	client/sortctl/io/text.c client/sortctl/io/text.h \
	client/sortctl/jobs/connect.c client/sortctl/jobs/connect.h \
	client/sortctl/jobs/liveness.c client/sortctl/jobs/liveness.h \
	client/sortctl/jobs/runner.c client/sortctl/jobs/runner.h \
	client/sortctl/pipeline/headers.c client/sortctl/pipeline/headers.h \
	client/sortctl/pipeline/keyer.h \
	client/sortctl/pipeline/merge.c client/sortctl/pipeline/merge.h \
	client/sortctl/pipeline/pipeline.c client/sortctl/pipeline/pipeline.h \
	client/sortctl/pipeline/records.c client/sortctl/pipeline/records.h \
	client/sortctl/pipeline/source.h \
	client/sortctl/pipeline/spill.c client/sortctl/pipeline/spill.h \
	client/sortctl/pipeline/typed_keyer.c \
	client/sortctl/pipeline/writer.c client/sortctl/pipeline/writer.h
EXTRA_DIST += docs/sortctl.md

include client/sortctl/logs/local.mk
include client/sortctl/sort/local.mk
include client/sortctl/submit/local.mk
