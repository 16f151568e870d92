sortctl_tests = \
	tests/sortctl/test_autostart.py \
	tests/sortctl/test_binary.py \
	tests/sortctl/test_cases.py \
	tests/sortctl/test_commands.py \
	tests/sortctl/test_frozen.py \
	tests/sortctl/test_keys.py \
	tests/sortctl/test_output.py \
	tests/sortctl/test_sort.py \
	tests/sortctl/test_sort_random.py \
	tests/sortctl/test_spill.py \
	tests/sortctl/test_text.py \
	tests/sortctl/test_top_segments.py

TESTS += $(sortctl_tests)
EXTRA_DIST += $(sortctl_tests) tests/sortctl/support.py tests/cases

if HAVE_CHECK
check_PROGRAMS += tests/sortctl/test-fuzz tests/sortctl/test-pipeline
TESTS += tests/sortctl/test-fuzz tests/sortctl/test-pipeline
tests_sortctl_test_fuzz_LDADD = client/sortctl/libctl.la $(TEST_LIBS)
tests_sortctl_test_pipeline_LDADD = client/sortctl/libctl.la $(TEST_LIBS)
endif
