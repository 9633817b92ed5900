"""Fixtures for tests on several hosts, beside those of tests/conftest.py."""

import os
import uuid

import pytest
from support import s3
from support.hosts import Hosts, HostsUnavailable
from support.s3_proxy import Proxy


@pytest.fixture
def hosts(tmp_path, workdir):
    """A hub and three hosts. Whatever still runs on them after the test is killed."""
    try:
        made = Hosts(tmp_path / "hosts")
    except HostsUnavailable as reason:
        raise pytest.fail.Exception(str(reason), pytrace=False) from None
    with made:
        yield made


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    server = s3.Minio(tmp_path_factory.mktemp("minio"))
    server.start()
    yield server
    server.kill()


@pytest.fixture
def bucket(minio, tmp_path, monkeypatch):
    """A new bucket. Jobs get its server and keys, and none of the user's own settings."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "XDG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio.endpoint)
    monkeypatch.setenv("AWS_REGION", s3.REGION)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.SECRET)
    return s3.Bucket(minio, f"b-{uuid.uuid4().hex[:12]}")


@pytest.fixture
def proxy(minio, bucket, monkeypatch):
    """Jobs reach the bucket through this."""
    with Proxy(minio) as made:
        monkeypatch.setenv("AWS_ENDPOINT_URL", made.endpoint)
        yield made
