# Runs the examples of the README and of docs/.
TESTS += tests/manual/test_pages.py
EXTRA_DIST += \
	tests/manual/blocks.py \
	tests/manual/excuses.py \
	tests/manual/fragments.c.in \
	tests/manual/make-inputs.sh \
	tests/manual/test_pages.py
