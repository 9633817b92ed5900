"""Makes `import millrace` give the package under test, here and in what tests start."""

import sys

import pytest
from support.build import BUILD, FROM_WHEEL


@pytest.fixture(autouse=True)
def private_tmpdir(monkeypatch, tmp_path_factory):
    """A job that fails keeps its folder there."""
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("tmp")))


if not FROM_WHEEL:
    sys.path.insert(0, str(BUILD / "python"))

    @pytest.fixture(autouse=True)
    def built_package(monkeypatch):
        monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
