"""Fixtures for the tests of installs and packages, beside those of tests/conftest.py."""

import pytest
from installs import run
from support.build import BUILD


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An install that has since been moved."""
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")
