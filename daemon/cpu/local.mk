noinst_LTLIBRARIES += daemon/cpu/libcpu.la
daemon_cpu_libcpu_la_SOURCES = \
	daemon/cpu/arena.c daemon/cpu/arena.h \
	daemon/cpu/bucket_map.c daemon/cpu/bucket_map.h \
	daemon/cpu/cache_sort.c daemon/cpu/cache_sort.h \
	daemon/cpu/cpu.c daemon/cpu/cpu.h \
	daemon/cpu/digits.c daemon/cpu/digits.h \
	daemon/cpu/kernels.c daemon/cpu/kernels.h \
	daemon/cpu/parallel_copy.c daemon/cpu/parallel_copy.h \
	daemon/cpu/radix_kernels.h \
	daemon/cpu/radix_sort.c daemon/cpu/radix_sort.h \
	daemon/cpu/rank_sort_kernel.h \
	daemon/cpu/record.h \
	daemon/cpu/segment_offsets.c daemon/cpu/segment_offsets.h \
	daemon/cpu/segments.c daemon/cpu/segments.h \
	daemon/cpu/settings.h \
	daemon/cpu/streaming_store.h \
	daemon/cpu/top_k.c daemon/cpu/top_k.h \
	daemon/cpu/top_k_kernels.h \
	daemon/cpu/workspace.c daemon/cpu/workspace.h
daemon_cpu_libcpu_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize
