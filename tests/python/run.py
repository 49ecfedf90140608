"""Runs pytest, or tells CTest that the tests were skipped."""

import sys
from importlib.util import find_spec

if missing := [name for name in ("numpy", "pytest") if not find_spec(name)]:
    print(f"Skipped: {sys.executable} lacks {' and '.join(missing)}; see tests/python/requirements.txt")
    sys.exit(77)

import pytest  # noqa: E402

sys.exit(pytest.main(["-q", "-rs", "-p", "no:cacheprovider", *sys.argv[1:]]))
