# Code that the daemon and the clients both use. It depends on libc and pthreads only.

# A library of its own, since it is all that libsortd needs.
noinst_LTLIBRARIES += common/libthread_pool.la
common_libthread_pool_la_SOURCES = common/thread_pool.c common/thread_pool.h

noinst_LTLIBRARIES += common/libcommon.la
common_libcommon_la_SOURCES = \
	common/cgroup.c common/cgroup.h \
	common/kernel_file.c common/kernel_file.h \
	common/printable.c common/printable.h \
	common/size.c common/size.h
common_libcommon_la_LIBADD = common/libthread_pool.la
