# The scripts each build the project again, so .ci/run runs them and `make check` does not.
TESTS += tests/packages/test_examples.py
EXTRA_DIST += \
	tests/packages/cmake-project/CMakeLists.txt \
	tests/packages/common.sh \
	tests/packages/python310/sitecustomize.py \
	tests/packages/test-debs.sh \
	tests/packages/test-upgrade.sh \
	tests/packages/test-wheel.sh \
	tests/packages/test_examples.py \
	tests/packages/ubuntu-22.04.sh \
	tests/packages/use-debs.sh \
	tests/packages/use-programs.sh
