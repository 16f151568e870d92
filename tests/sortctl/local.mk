sortctl_tests = \
	tests/sortctl/test_autostart.py \
	tests/sortctl/test_binary.py \
	tests/sortctl/test_cases.py \
	tests/sortctl/test_commands.py \
	tests/sortctl/test_output.py \
	tests/sortctl/test_text.py

TESTS += $(sortctl_tests)
EXTRA_DIST += $(sortctl_tests) tests/sortctl/support.py tests/cases
