noinst_LTLIBRARIES += daemon/gpu/libgpu.la
daemon_gpu_libgpu_la_SOURCES = \
	daemon/gpu/allocation.c daemon/gpu/allocation.h \
	daemon/gpu/command_list.c daemon/gpu/command_list.h \
	daemon/gpu/command_stream.c daemon/gpu/command_stream.h \
	daemon/gpu/device.c daemon/gpu/device.h \
	daemon/gpu/exporter.c daemon/gpu/exporter.h \
	daemon/gpu/gpu.c daemon/gpu/gpu.h \
	daemon/gpu/gpu_timer.c daemon/gpu/gpu_timer.h \
	daemon/gpu/lane.c daemon/gpu/lane.h \
	daemon/gpu/memory_pool.c daemon/gpu/memory_pool.h \
	daemon/gpu/physical_device.c daemon/gpu/physical_device.h \
	daemon/gpu/trace.c daemon/gpu/trace.h \
	daemon/gpu/transfer.c daemon/gpu/transfer.h \
	daemon/gpu/tuning.h \
	daemon/gpu/tuning_setup.c daemon/gpu/tuning_setup.h \
	daemon/gpu/tuning_table.c daemon/gpu/tuning_table.h \
	daemon/gpu/vk.c daemon/gpu/vk.h \
	daemon/gpu/sort/dispatch_list.c daemon/gpu/sort/dispatch_list.h \
	daemon/gpu/sort/execute.c daemon/gpu/sort/execute.h \
	daemon/gpu/sort/gpu_job.c daemon/gpu/sort/gpu_job.h \
	daemon/gpu/sort/job_copies.c daemon/gpu/sort/job_copies.h \
	daemon/gpu/sort/overlap.c daemon/gpu/sort/overlap.h \
	daemon/gpu/sort/pipelines.c daemon/gpu/sort/pipelines.h \
	daemon/gpu/sort/plan.c daemon/gpu/sort/plan.h \
	daemon/gpu/sort/planner.c daemon/gpu/sort/planner.h \
	daemon/gpu/sort/self_test.c daemon/gpu/sort/self_test.h \
	daemon/gpu/sort/sorter.c daemon/gpu/sort/sorter.h \
	daemon/gpu/sort/staged_jobs.c daemon/gpu/sort/staged_jobs.h \
	daemon/gpu/sort/test_job.c daemon/gpu/sort/test_job.h \
	daemon/gpu/sort/verify.c daemon/gpu/sort/verify.h \
	daemon/gpu/sort/methods/bitonic.c \
	daemon/gpu/sort/methods/hybrid.c \
	daemon/gpu/sort/methods/method.h \
	daemon/gpu/sort/methods/onesweep.c \
	daemon/gpu/sort/methods/reduce_scan.c \
	daemon/gpu/sort/methods/sample_sort.c daemon/gpu/sort/methods/sample_sort.h \
	daemon/gpu/sort/operations/operations.h \
	daemon/gpu/sort/operations/radix_select.c \
	daemon/gpu/sort/operations/segment_classes.c daemon/gpu/sort/operations/segment_classes.h \
	daemon/gpu/sort/operations/segment_plan.c daemon/gpu/sort/operations/segment_plan.h \
	daemon/gpu/sort/operations/segment_steps.c daemon/gpu/sort/operations/segment_steps.h \
	daemon/gpu/sort/operations/segment_tops.c \
	daemon/gpu/sort/operations/segments.c daemon/gpu/sort/operations/segments.h \
	daemon/gpu/sort/operations/selection.h \
	daemon/gpu/sort/operations/sort.c \
	daemon/gpu/sort/operations/threshold.c \
	daemon/gpu/sort/operations/top_k.c
daemon_gpu_libgpu_la_LIBADD = shaders/libspirv.la -ldl
