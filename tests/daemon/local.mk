if HAVE_CHECK
check_PROGRAMS += tests/daemon/mock-sortd
tests_daemon_mock_sortd_SOURCES = \
	$(daemon_sortd_SOURCES) \
	tests/daemon/shared_counter.h \
	tests/daemon/mock_gpu.c tests/daemon/mock_gpu.h \
	tests/daemon/mock_sharing.c tests/daemon/mock_sharing.h
SERVER_LIBS = daemon/libserver.la daemon/columns/libcolumns.la daemon/cpu/libcpu.la \
	daemon/libcore.la
tests_daemon_mock_sortd_LDADD = $(SERVER_LIBS)
AM_TESTS_ENVIRONMENT += export MOCK_SORTD='$(abs_builddir)/tests/daemon/mock-sortd';

check_PROGRAMS += tests/daemon/faulty-sortd
tests_daemon_faulty_sortd_SOURCES = \
	$(daemon_sortd_SOURCES) \
	tests/daemon/faults.c tests/daemon/faults.h tests/daemon/wrap.h
tests_daemon_faulty_sortd_LDADD = $(daemon_sortd_LDADD)
tests_daemon_faulty_sortd_LDFLAGS = \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=mmap,--wrap=munmap \
	-Wl,--wrap=sendmsg,--wrap=pthread_create,--wrap=protobuf_c_message_unpack,--wrap=volkLoadInstance
AM_TESTS_ENVIRONMENT += export FAULTY_SORTD='$(abs_builddir)/tests/daemon/faulty-sortd';

check_PROGRAMS += tests/daemon/altered-sortd
tests_daemon_altered_sortd_SOURCES = $(daemon_sortd_SOURCES) tests/daemon/altered_device.c
tests_daemon_altered_sortd_LDADD = $(daemon_sortd_LDADD)
tests_daemon_altered_sortd_LDFLAGS = -Wl,--wrap=volkLoadInstance
AM_TESTS_ENVIRONMENT += export ALTERED_SORTD='$(abs_builddir)/tests/daemon/altered-sortd';

timeline_layer = tests/daemon/timeline-layer.so tests/daemon/timeline-layer.json
check_DATA += $(timeline_layer)
CLEANFILES += $(timeline_layer)
tests/daemon/timeline-layer.so: tests/daemon/timeline-layer.c tests/daemon/shared_counter.h \
		tests/daemon/$(am__dirstamp)
	$(AM_V_CC)$(CC) $(AM_CPPFLAGS) -pthread -shared -fPIC -o $@ $<
tests/daemon/timeline-layer.json: tests/daemon/timeline-layer.json.in tests/daemon/$(am__dirstamp)
	$(AM_V_GEN)cat $< >$@
AM_TESTS_ENVIRONMENT += export VK_ADD_LAYER_PATH='$(abs_builddir)/tests/daemon/timeline-layer.json';

check_LTLIBRARIES += tests/daemon/libraw.la
tests_daemon_libraw_la_SOURCES = tests/daemon/raw.c tests/daemon/raw.h
RAW_TEST_LIBS = tests/daemon/libraw.la proto/libproto.la $(TEST_LIBS)
RIG_TEST_LIBS = tests/daemon/libraw.la proto/libproto.la $(sort_test_libs)

DAEMON_TESTS = \
	tests/daemon/test-backends \
	tests/daemon/test-deaths \
	tests/daemon/test-devices \
	tests/daemon/test-drivers \
	tests/daemon/test-exported \
	tests/daemon/test-fair \
	tests/daemon/test-faults \
	tests/daemon/test-lifecycle \
	tests/daemon/test-pool \
	tests/daemon/test-quota \
	tests/daemon/test-refusals \
	tests/daemon/test-reservations \
	tests/daemon/test-scheduling \
	tests/daemon/test-semaphores \
	tests/daemon/test-status \
	tests/daemon/test-two-lavapipes \
	tests/daemon/test-users
if HAVE_LIBSYSTEMD
DAEMON_TESTS += tests/daemon/test-activation
endif
check_PROGRAMS += $(DAEMON_TESTS)
TESTS += $(DAEMON_TESTS)
tests_daemon_test_activation_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_backends_LDADD = $(SERVER_LIBS) $(TEST_LIBS)
tests_daemon_test_deaths_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_devices_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_drivers_LDADD = $(SERVER_LIBS) $(sort_test_libs)
tests_daemon_test_exported_LDADD = $(RIG_TEST_LIBS)
tests_daemon_test_fair_LDADD = $(SERVER_LIBS) $(TEST_LIBS)
tests_daemon_test_faults_LDADD = $(sort_test_libs)
tests_daemon_test_lifecycle_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_pool_LDADD = daemon/gpu/libgpu.la daemon/libcore.la $(TEST_LIBS)
tests_daemon_test_quota_LDADD = $(SERVER_LIBS) $(TEST_LIBS)
tests_daemon_test_refusals_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_reservations_LDADD = $(RIG_TEST_LIBS)
tests_daemon_test_scheduling_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_semaphores_LDADD = $(RIG_TEST_LIBS)
tests_daemon_test_status_LDADD = $(RAW_TEST_LIBS)
tests_daemon_test_two_lavapipes_LDADD = $(SERVER_LIBS) $(sort_test_libs)
tests_daemon_test_users_LDADD = $(RAW_TEST_LIBS)
endif

if HAVE_LIBSYSTEMD
TESTS += tests/daemon/test-units.sh
endif
EXTRA_DIST += tests/daemon/test-units.sh \
	tests/daemon/timeline-layer.c tests/daemon/timeline-layer.json.in

check_PROGRAMS += tests/daemon/soak
tests_daemon_soak_LDADD = tests/support/libkit.la client/lib/libsortd.la
SOAK_FLAGS = 256 1000000

.PHONY: soak
soak: daemon/sortd tests/daemon/soak
	SORTD=daemon/sortd tests/daemon/soak $(SOAK_FLAGS)

# The next two each need the server compiled in a way of their own, so each is one command.
server_sources = $(filter %.c,$(daemon_libserver_la_SOURCES) $(daemon_libcore_la_SOURCES) \
	$(common_libcommon_la_SOURCES) $(common_libthread_pool_la_SOURCES) \
	$(proto_libproto_la_SOURCES) $(nodist_proto_libproto_la_SOURCES))
compile_server = $(DEFS) $(AM_CPPFLAGS) $(AM_CFLAGS) -g -o $@ $(filter %.c %.a,$^) \
	$(UV_LIBS) $(SYSTEMD_LIBS) $(PROTOBUF_C_LIBS)
CLEANFILES += tests/daemon/fuzzer tests/daemon/racing-sortd
EXTRA_DIST += tests/daemon/fuzz.c tests/daemon/fuzz.sh

CLANG = clang
FUZZ_FLAGS = -max_total_time=600

tests/daemon/fuzzer: tests/daemon/fuzz.c tests/daemon/mock_sharing.c $(server_sources) \
		$(filter %.c,$(daemon_columns_libcolumns_la_SOURCES)) \
		daemon/libserver.la daemon/cpu/libcpu.la
	$(AM_V_CC)$(CLANG) -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		$(compile_server) daemon/cpu/.libs/libcpu.a

tests/daemon/racing-sortd: $(server_sources) $(daemon_cpu_libcpu_la_SOURCES) \
		$(daemon_columns_libcolumns_la_SOURCES) \
		$(tests_daemon_mock_sortd_SOURCES) daemon/libserver.la
	$(AM_V_CC)$(CC) -fsanitize=thread $(compile_server)

.PHONY: fuzz check-threads
fuzz: tests/daemon/fuzzer
	bash $(srcdir)/tests/daemon/fuzz.sh $< $(srcdir)/proto/sortd.proto $(FUZZ_FLAGS)

check-threads: tests/daemon/racing-sortd tests/daemon/soak \
		tests/daemon/test-deaths tests/daemon/test-devices tests/daemon/test-scheduling \
		tests/daemon/test-semaphores
	MOCK_SORTD=$< tests/daemon/test-deaths
	MOCK_SORTD=$< tests/daemon/test-devices
	MOCK_SORTD=$< tests/daemon/test-scheduling
	MOCK_SORTD=$< CK_RUN_CASE=mock tests/daemon/test-semaphores
	SORTD=$< tests/daemon/soak 8 2000
