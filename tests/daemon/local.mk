if HAVE_CHECK
check_PROGRAMS += tests/daemon/mock-sortd
tests_daemon_mock_sortd_SOURCES = \
	$(daemon_sortd_SOURCES) \
	tests/daemon/mock_gpu.c tests/daemon/mock_gpu.h
SERVER_LIBS = daemon/libserver.la daemon/cpu/libcpu.la daemon/libcore.la
tests_daemon_mock_sortd_LDADD = $(SERVER_LIBS)
AM_TESTS_ENVIRONMENT += export MOCK_SORTD='$(abs_builddir)/tests/daemon/mock-sortd';

check_LTLIBRARIES += tests/daemon/libraw.la
tests_daemon_libraw_la_SOURCES = tests/daemon/raw.c tests/daemon/raw.h
RAW_TEST_LIBS = tests/daemon/libraw.la proto/libproto.la $(TEST_LIBS)

DAEMON_TESTS = \
	tests/daemon/test-fair \
	tests/daemon/test-lifecycle \
	tests/daemon/test-quota \
	tests/daemon/test-refusals \
	tests/daemon/test-scheduling \
	tests/daemon/test-status \
	tests/daemon/test-users
if HAVE_LIBSYSTEMD
DAEMON_TESTS += tests/daemon/test-activation
endif
check_PROGRAMS += $(DAEMON_TESTS)
TESTS += $(DAEMON_TESTS)
tests_daemon_test_activation_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_fair_LDADD = $(SERVER_LIBS) $(TEST_LIBS)
tests_daemon_test_lifecycle_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_quota_LDADD = $(SERVER_LIBS) $(TEST_LIBS)
tests_daemon_test_refusals_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_scheduling_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_status_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_users_LDADD = $(RAW_TEST_LIBS)
endif

if HAVE_LIBSYSTEMD
TESTS += tests/daemon/test-units.sh
endif
EXTRA_DIST += tests/daemon/test-units.sh
