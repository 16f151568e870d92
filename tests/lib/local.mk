TESTS += tests/lib/test-exports.sh
EXTRA_DIST += tests/lib/test-exports.sh

if HAVE_CHECK
library_tests = \
	tests/lib/test-buffers \
	tests/lib/test-client \
	tests/lib/test-columns \
	tests/lib/test-timeouts \
	tests/lib/test-replies \
	tests/lib/test-requests \
	tests/lib/test-run
check_PROGRAMS += $(library_tests)
TESTS += $(library_tests)

check_LTLIBRARIES += tests/lib/libfixture.la
tests_lib_libfixture_la_SOURCES = tests/lib/fixture.c tests/lib/fixture.h

tests_lib_test_buffers_LDADD = tests/lib/libfixture.la $(TEST_LIBS)
tests_lib_test_client_LDADD = tests/lib/libfixture.la $(TEST_LIBS)
tests_lib_test_columns_LDADD = tests/lib/libfixture.la $(TEST_LIBS)
tests_lib_test_timeouts_LDADD = tests/lib/libfixture.la $(TEST_LIBS)
tests_lib_test_replies_LDADD = tests/lib/libfixture.la proto/libproto.la $(TEST_LIBS)
tests_lib_test_requests_LDADD = tests/lib/libfixture.la $(TEST_LIBS)
tests_lib_test_run_LDADD = tests/lib/libfixture.la $(TEST_LIBS)
endif
