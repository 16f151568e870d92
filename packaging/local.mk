EXTRA_DIST += tests/packages/python310/sitecustomize.py
