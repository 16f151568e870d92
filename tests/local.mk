# What all tests share. A folder adds its programs to check_PROGRAMS and TESTS, as in:
#
#     if HAVE_CHECK
#     check_PROGRAMS += tests/name/test-thing
#     TESTS += tests/name/test-thing
#     tests_name_test_thing_LDADD = $(TEST_LIBS)
#     endif
#
# Scripts that end in .py or .sh go in TESTS and EXTRA_DIST. Exit status 77 skips.

AM_TESTS_ENVIRONMENT = \
	export SORTD='$(abs_builddir)/daemon/sortd'; \
	export SORTCTL='$(abs_builddir)/client/sortctl/sortctl'; \
	export PYTHONDONTWRITEBYTECODE=1; \
	$(if $(findstring -fsanitize,$(CFLAGS)),$(sanitizer_environment))

sanitizer_environment = \
	export LD_PRELOAD='$(abs_builddir)/tests/support/keep-loaded.so'; \
	export ASAN_OPTIONS="verify_asan_link_order=0:$$ASAN_OPTIONS";

# Without CFLAGS, since it is loaded into shells and Python too.
check_DATA = tests/support/keep-loaded.so
tests/support/keep-loaded.so: tests/support/keep-loaded.c tests/support/$(am__dirstamp)
	$(AM_V_CC)$(CC) -shared -fPIC -o $@ $<

CLEANFILES += $(check_DATA)
EXTRA_DIST += tests/support/keep-loaded.c

TEST_EXTENSIONS = .py .sh
# Any Python test may import tests/sortctl/support.py, for a daemon of its own, and tests/ship's
# needs.py and wire.py.
python_test_path = \
	$(abs_srcdir)/tests/sortctl:$(abs_srcdir)/tests/ship:$(abs_srcdir)/tests/packages/python310
PY_LOG_COMPILER = env PYTHONPATH='$(python_test_path)' $(PYTHON)
SH_LOG_COMPILER = bash

TEST_LIBS = tests/support/libsupport.la client/lib/libsortd.la

# The part that is free of check, which the benchmarks share.
check_LTLIBRARIES = tests/support/libkit.la
tests_support_libkit_la_SOURCES = \
	tests/support/keys.c tests/support/keys.h \
	tests/support/order.h \
	tests/support/parallel.c tests/support/parallel.h \
	tests/support/process.c tests/support/process.h \
	tests/support/segments.c tests/support/segments.h \
	tests/support/shapes.c tests/support/shapes.h \
	tests/support/verify.c tests/support/verify.h
tests_support_libkit_la_LIBADD = -lm

if HAVE_CHECK
check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = \
	tests/support/client.c tests/support/client.h \
	tests/support/harness.c tests/support/harness.h \
	tests/support/reference.c tests/support/reference.h \
	tests/support/table.c tests/support/table.h
tests_support_libsupport_la_LIBADD = tests/support/libkit.la $(CHECK_LIBS)

check_PROGRAMS += tests/support/test-reference
TESTS += tests/support/test-reference
tests_support_test_reference_LDADD = tests/support/libsupport.la
endif

# All but the slow tests. Of the GPU's, it has one that tries every algorithm and operation.
slow_tests = $(sort_tests) tests/python/run.sh tests/bench/test_bench.py \
	tests/daemon/test-drivers tests/daemon/test-faults tests/daemon/test-reservations \
	tests/daemon/test-scheduling tests/daemon/test-two-lavapipes tests/lib/test-columns \
	tests/manual/test_pages.py tests/sortctl/test_binary.py tests/sortctl/test_frozen.py \
	tests/sortctl/test_sort_random.py tests/sortctl/test_top_segments.py
quick_tests = tests/sort/test-operations $(filter-out $(slow_tests),$(TESTS))

.PHONY: check-quick
check-quick:
	@seed=$${SORTD_TEST_SEED:-$$(git -C $(srcdir) rev-parse --short=12 HEAD)}; \
	echo "SORTD_TEST_SEED=$$seed"; \
	SORTD_TEST_SEED=$$seed SORTD_TEST_EVERY=16 CK_EXCLUDE_TAGS=variants \
		$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(quick_tests)'
