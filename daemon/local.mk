# What every folder of the daemon builds on.
noinst_LTLIBRARIES += daemon/libcore.la
daemon_libcore_la_SOURCES = \
	daemon/backend.h \
	daemon/buffer.h \
	daemon/error.c daemon/error.h \
	daemon/job.c daemon/job.h \
	daemon/log.c daemon/log.h \
	daemon/util.h
