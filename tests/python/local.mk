# The binding's tests and benchmarks run in a virtual environment, which `make venv` downloads.

AM_TESTS_ENVIRONMENT += \
	export SORTD_VENV='$(abs_builddir)/venv'; \
	export SORTD_LIBRARY='$(abs_builddir)/client/lib/.libs/libsortd.so';

.PHONY: venv clean-venv bench-python
venv: venv/installed
venv/installed: tests/python/requirements.txt
	$(AM_V_GEN)python3 -m venv --clear venv
	$(AM_V_at)venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	$(AM_V_at)touch $@

distclean-local: clean-venv
clean-venv:
	rm -rf venv

bench-python: all venv
	$(AM_TESTS_ENVIRONMENT) PYTHONPATH='$(abs_srcdir)/client/python' \
		venv/bin/python $(srcdir)/tests/python/speed.py $(BENCH_FLAGS)

TESTS += tests/python/run.sh
EXTRA_DIST += \
	tests/python/fixtures.py \
	tests/python/mock_cuda.py \
	tests/python/requirements.txt \
	tests/python/run.sh \
	tests/python/speed.py \
	tests/python/speed_arrays.py \
	tests/python/speed_dask.py \
	tests/python/speed_row.py \
	tests/python/speed_tables.py \
	tests/python/speed_torch.py \
	tests/python/test_arrays.py \
	tests/python/test_columns.py \
	tests/python/test_frames.py \
	tests/python/test_install.py \
	tests/python/test_process.py \
	tests/python/test_shared.py \
	tests/python/test_tensors.py
