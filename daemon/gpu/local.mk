noinst_LTLIBRARIES += daemon/gpu/libgpu.la
daemon_gpu_libgpu_la_SOURCES = \
	daemon/gpu/adapter.c daemon/gpu/adapter.h \
	daemon/gpu/block.c daemon/gpu/block.h \
	daemon/gpu/device.c daemon/gpu/device.h \
	daemon/gpu/gpu.c daemon/gpu/gpu.h \
	daemon/gpu/hybrid.c \
	daemon/gpu/kernels.c daemon/gpu/kernels.h \
	daemon/gpu/lane.c daemon/gpu/lane.h \
	daemon/gpu/method.h \
	daemon/gpu/onesweep.c \
	daemon/gpu/plan.c daemon/gpu/plan.h \
	daemon/gpu/pool.c daemon/gpu/pool.h \
	daemon/gpu/script.c daemon/gpu/script.h \
	daemon/gpu/sort.c daemon/gpu/sort.h \
	daemon/gpu/stopwatch.c daemon/gpu/stopwatch.h \
	daemon/gpu/stream.c daemon/gpu/stream.h \
	daemon/gpu/transfer.c daemon/gpu/transfer.h \
	daemon/gpu/tuning.c daemon/gpu/tuning.h \
	daemon/gpu/vk.c daemon/gpu/vk.h \
	daemon/gpu/work.c daemon/gpu/work.h
daemon_gpu_libgpu_la_LIBADD = -ldl
