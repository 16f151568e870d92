# `make bench` builds the timing programs and runs the table, with BENCH_FLAGS for bench.py.
# `make check` builds only sortd's, since nvcc takes minutes.

bench_timer = \
	tests/bench/check.c tests/bench/check.h \
	tests/bench/load.c tests/bench/load.h \
	tests/bench/sorter.h \
	tests/bench/timer.c
bench_libs = tests/support/libkit.la client/lib/libsortd.la
bench_programs = tests/bench/time-sortd

check_PROGRAMS += tests/bench/time-sortd
tests_bench_time_sortd_SOURCES = $(bench_timer) tests/bench/sortd.c
tests_bench_time_sortd_LDADD = $(bench_libs)

# The peers are C++, and have rules of their own so that sortd builds without a C++ compiler.
EXTRA_PROGRAMS = tests/bench/time-cub tests/bench/time-vqsort
bench_peer_headers = tests/bench/sorter.h tests/bench/$(am__dirstamp)
bench_peer_flags = -std=c++17 -I$(srcdir) -I$(srcdir)/client/lib

bench_cuda_objects = tests/bench/cub.o tests/bench/exported.o tests/bench/top_k.o
tests_bench_time_cub_SOURCES = $(bench_timer)
tests_bench_time_cub_LDFLAGS = -L$(dir $(realpath $(NVCC)))../lib64
tests_bench_time_cub_LDADD = $(bench_cuda_objects) $(bench_libs) -lcudart_static -lstdc++ -ldl -lrt
$(bench_cuda_objects): %.o: %.cu tests/bench/exported.cuh tests/bench/top_k.cuh \
		$(bench_peer_headers) tests/bench/cccl
	$(AM_V_GEN)$(NVCC) $(bench_peer_flags) -I$$(echo tests/bench/cccl/nvidia/*/include/cccl) \
		$(NVCCFLAGS) -c -o $@ $<
# The newest CUB, which is often quicker than the one that comes with nvcc.
tests/bench/cccl: | venv/installed
	$(AM_V_GEN)venv/bin/pip install --quiet --disable-pip-version-check --target $@ nvidia-cuda-cccl
clean-local:
	rm -rf tests/bench/cccl
if HAVE_NVCC
bench_programs += tests/bench/time-cub
endif

tests_bench_time_vqsort_SOURCES = $(bench_timer)
tests_bench_time_vqsort_LDADD = tests/bench/vqsort.o $(bench_libs) $(HWY_LIBS) -lstdc++
tests/bench/vqsort.o: tests/bench/vqsort.cc $(bench_peer_headers)
	$(AM_V_GEN)$(CXX) $(bench_peer_flags) $(HWY_CFLAGS) -O2 -Wall -Wextra -c -o $@ $<
if HAVE_HWY
bench_programs += tests/bench/time-vqsort
endif

.PHONY: bench bench-programs bench-lines bench-text
bench-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(bench_programs)
bench: bench-programs
	$(AM_TESTS_ENVIRONMENT) python3 $(srcdir)/tests/bench/bench.py --programs tests/bench $(BENCH_FLAGS)
bench-text: all
	$(AM_TESTS_ENVIRONMENT) python3 $(srcdir)/tests/bench/text.py $(BENCH_FLAGS)
# Without libtool's wrapper script, which takes longer than a sort of 100 lines.
bench-lines: all
	$(AM_TESTS_ENVIRONMENT) $(LIBTOOL) --mode=execute -dlopen client/lib/libsortd.la \
		python3 $(srcdir)/tests/bench/lines.py --sortctl client/sortctl/sortctl $(BENCH_FLAGS)

.PHONY: bench-crowd
bench-crowd: bench-programs
	$(AM_TESTS_ENVIRONMENT) python3 $(srcdir)/tests/bench/crowd.py --programs tests/bench $(BENCH_FLAGS)

TESTS += tests/bench/test_bench.py
CLEANFILES += $(EXTRA_PROGRAMS)
EXTRA_DIST += \
	tests/bench/bench.py \
	tests/bench/chart.py \
	tests/bench/crowd.py \
	tests/bench/cub.cu \
	tests/bench/exported.cu \
	tests/bench/exported.cuh \
	tests/bench/lines.py \
	tests/bench/rows.py \
	tests/bench/sorters.py \
	tests/bench/summaries.py \
	tests/bench/test_bench.py \
	tests/bench/text.py \
	tests/bench/top_k.cu \
	tests/bench/top_k.cuh \
	tests/bench/vqsort.cc
