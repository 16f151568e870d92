logs_tests = \
	tests/logs/test_bundles.py \
	tests/logs/test_layouts.py \
	tests/logs/test_misreads.py \
	tests/logs/test_rules.py \
	tests/logs/test_streams.py

TESTS += $(logs_tests)
EXTRA_DIST += $(logs_tests) tests/logs/bench_logs.py

.PHONY: bench-logs
bench-logs: all
	$(AM_TESTS_ENVIRONMENT) python3 $(srcdir)/tests/logs/bench_logs.py $(BENCH_FLAGS)
