# Sorts through libsortd and a real daemon, on both back ends.
if HAVE_CHECK
check_LTLIBRARIES += tests/sort/libtrial.la
tests_sort_libtrial_la_SOURCES = \
	tests/sort/rig.c tests/sort/rig.h \
	tests/sort/batch.c tests/sort/batch.h \
	tests/sort/meddling.c tests/sort/meddling.h \
	tests/sort/pairs.h \
	tests/sort/trial.c tests/sort/trial.h

# The slowest first, since they start in this order.
sort_tests = \
	tests/sort/test-paths \
	tests/sort/test-portable \
	tests/sort/test-order \
	tests/sort/test-sizes \
	tests/sort/test-operations \
	tests/sort/test-clients \
	tests/sort/test-validation \
	tests/sort/test-verify \
	tests/sort/test-pieces \
	tests/sort/test-device \
	tests/sort/test-large \
	tests/sort/test-tuning
check_PROGRAMS += $(sort_tests)
TESTS += $(sort_tests)

sort_test_libs = tests/sort/libtrial.la $(TEST_LIBS)
tests_sort_test_order_LDADD = $(sort_test_libs)
tests_sort_test_operations_LDADD = $(sort_test_libs)
tests_sort_test_sizes_LDADD = $(sort_test_libs)
tests_sort_test_paths_LDADD = $(sort_test_libs)
tests_sort_test_portable_LDADD = shaders/libspirv.la $(sort_test_libs)
tests_sort_test_pieces_LDADD = $(sort_test_libs)
tests_sort_test_clients_LDADD = $(sort_test_libs)
tests_sort_test_device_LDADD = $(sort_test_libs)
tests_sort_test_validation_LDADD = $(sort_test_libs)
tests_sort_test_verify_LDADD = $(sort_test_libs)
tests_sort_test_large_LDADD = $(sort_test_libs)
tests_sort_test_tuning_LDADD = daemon/gpu/libgpu.la daemon/libcore.la $(TEST_LIBS)
endif

# The tests that depend on the Vulkan driver, for running again on another one.
gpu_tests = $(sort_tests) tests/daemon/test-drivers tests/daemon/test-exported \
	tests/daemon/test-reservations tests/shaders/test_spirv.py
.PHONY: check-gpu
check-gpu:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(gpu_tests)'
