#!/usr/bin/env bash
# Runs the binding's tests. PYTHON_TESTS holds arguments for unittest, such as "-k fork".
set -euo pipefail
tests=$(cd "$(dirname "$0")" && pwd)

if [[ $(ldd "$SORTD_LIBRARY") == *lib[at]san* ]]; then
    echo "Python cannot load a library that was built with a sanitizer"
    exit 77
fi
if [[ ! -f $SORTD_VENV/installed ]]; then
    echo "the tests' packages are missing; run: make venv"
    [[ -n ${CI-} ]] && exit 1
    exit 77
fi

# hypothesis writes to the current folder.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

read -ra arguments <<<"${PYTHON_TESTS-}"
PYTHONPATH=$tests/../../client/python:$tests/../packages/python310 timeout 600 \
    "$SORTD_VENV/bin/python" -m unittest discover --verbose -s "$tests" "${arguments[@]}"
