"""Fixtures for tests on several hosts, beside those of tests/conftest.py."""

import pytest
from support.hosts import Hosts, HostsUnavailable


@pytest.fixture
def hosts(tmp_path, workdir):
    """A hub and three hosts. Whatever still runs on them after the test is killed."""
    try:
        made = Hosts(tmp_path / "hosts")
    except HostsUnavailable as reason:
        raise pytest.fail.Exception(str(reason), pytrace=False) from None
    with made:
        yield made
