# What every folder of the daemon builds on.
noinst_LTLIBRARIES += daemon/libcore.la
daemon_libcore_la_SOURCES = \
	daemon/backend.h \
	daemon/budget.c daemon/budget.h \
	daemon/buffer.h \
	daemon/error.c daemon/error.h \
	daemon/host.c daemon/host.h \
	daemon/imports.c daemon/imports.h \
	daemon/job.c daemon/job.h \
	daemon/key.c daemon/key.h \
	daemon/log.c daemon/log.h \
	daemon/gpu_export.h \
	daemon/util.h \
	daemon/wrapper.c daemon/wrapper.h
daemon_libcore_la_LIBADD = common/libcommon.la

# The daemon without its command line and back ends, so that tests can bring their own.
noinst_LTLIBRARIES += daemon/libserver.la
daemon_libserver_la_SOURCES = \
	daemon/sched/batch.c daemon/sched/batch.h \
	daemon/sched/fair_queue.c daemon/sched/fair_queue.h \
	daemon/sched/loads.c daemon/sched/loads.h \
	daemon/sched/route.c daemon/sched/route.h \
	daemon/sched/scheduler.c daemon/sched/scheduler.h \
	daemon/sched/stats.c daemon/sched/stats.h \
	daemon/sched/task.h \
	daemon/server/buffer_store.c daemon/server/buffer_store.h \
	daemon/server/busy_poll.c daemon/server/busy_poll.h \
	daemon/server/connection_limits.h \
	daemon/server/dispatch.c daemon/server/dispatch.h \
	daemon/server/handle_table.c daemon/server/handle_table.h \
	daemon/server/job_request.c daemon/server/job_request.h \
	daemon/server/listener.c daemon/server/listener.h \
	daemon/server/memory_trimmer.c daemon/server/memory_trimmer.h \
	daemon/server/outbox.c daemon/server/outbox.h \
	daemon/server/peer.c daemon/server/peer.h \
	daemon/server/placement.c daemon/server/placement.h \
	daemon/server/quota.c daemon/server/quota.h \
	daemon/server/reservation.c daemon/server/reservation.h \
	daemon/server/semaphore.c daemon/server/semaphore.h \
	daemon/server/semaphore_waiter.c daemon/server/semaphore_waiter.h \
	daemon/server/server.c daemon/server/server.h \
	daemon/server/server_state.h \
	daemon/server/session.c daemon/server/session.h \
	daemon/server/status.c daemon/server/status.h \
	daemon/server/systemd.c daemon/server/systemd.h \
	daemon/server/validate.c daemon/server/validate.h \
	daemon/server/validate_array.c daemon/server/validate_array.h \
	daemon/server/validate_columns.c daemon/server/validate_columns.h \
	daemon/server/wire.c daemon/server/wire.h
daemon_libserver_la_LIBADD = proto/libproto.la $(UV_LIBS) $(SYSTEMD_LIBS)

bin_PROGRAMS += daemon/sortd
daemon_sortd_SOURCES = daemon/main.c daemon/options.c daemon/options.h
daemon_sortd_LDADD = \
	daemon/libserver.la daemon/columns/libcolumns.la daemon/cpu/libcpu.la \
	daemon/gpu/libgpu.la daemon/libcore.la
