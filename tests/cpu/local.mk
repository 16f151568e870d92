if HAVE_CHECK
cpu_tests = tests/cpu/test-backend tests/cpu/test-operations tests/cpu/test-pieces \
	tests/cpu/test-columns tests/cpu/test-sort
check_PROGRAMS += $(cpu_tests)
TESTS += $(cpu_tests)

check_LTLIBRARIES += tests/cpu/libfixture.la
tests_cpu_libfixture_la_SOURCES = tests/cpu/fixture.c tests/cpu/fixture.h
tests_cpu_libfixture_la_LIBADD = daemon/cpu/libcpu.la daemon/libcore.la

tests_cpu_test_backend_LDADD = tests/cpu/libfixture.la $(TEST_LIBS)
tests_cpu_test_columns_SOURCES = \
	tests/cpu/small_gpu.c tests/cpu/small_gpu.h tests/cpu/test-columns.c $(pieces_sources)
tests_cpu_test_columns_LDADD = daemon/columns/libcolumns.la tests/cpu/libfixture.la $(TEST_LIBS)
tests_cpu_test_operations_LDADD = tests/cpu/libfixture.la $(TEST_LIBS)
tests_cpu_test_pieces_SOURCES = \
	tests/cpu/small_gpu.c tests/cpu/small_gpu.h tests/cpu/test-pieces.c $(pieces_sources)
tests_cpu_test_pieces_LDADD = daemon/columns/libcolumns.la tests/cpu/libfixture.la $(TEST_LIBS)
tests_cpu_test_sort_LDADD = tests/cpu/libfixture.la $(TEST_LIBS)
endif
