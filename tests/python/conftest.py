"""Makes `import millrace` give the package under test, here and in what tests start."""

import sys

import pytest
from support.build import BUILD, FROM_WHEEL

if not FROM_WHEEL:
    sys.path.insert(0, str(BUILD / "python"))

    @pytest.fixture(autouse=True)
    def built_package(monkeypatch):
        monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
