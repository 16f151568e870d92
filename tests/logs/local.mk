logs_tests = \
	tests/logs/test_layouts.py \
	tests/logs/test_rules.py

TESTS += $(logs_tests)
EXTRA_DIST += $(logs_tests)
