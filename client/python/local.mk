# pip builds and installs the binding, by pyproject.toml.

EXTRA_DIST += \
	pyproject.toml \
	client/python/sortd/__init__.py \
	client/python/sortd/_connection.py \
	client/python/sortd/_errors.py \
	client/python/sortd/_interrupt.py \
	client/python/sortd/_keys.py \
	client/python/sortd/_library.py \
	client/python/sortd/_rows.py \
	client/python/sortd/_shared.py \
	client/python/sortd/_sorting.py \
	client/python/sortd/dask.py \
	client/python/sortd/py.typed
