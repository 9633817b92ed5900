"""Fixtures for tests in which the last release starts what the current program goes on with."""

import os
import subprocess
from pathlib import Path

import pytest
from released import Release, write_inputs
from support.build import BUILD, ROOT

from tests.cluster import conftest as cluster_fixtures

minio, bucket, proxy = cluster_fixtures.minio, cluster_fixtures.bucket, cluster_fixtures.proxy


@pytest.fixture(scope="session")
def release_bin():
    """The release's programs, beside its sources. MILLRACE_RELEASE_BIN names some already built."""
    if folder := os.environ.get("MILLRACE_RELEASE_BIN"):
        return ROOT / folder
    script = ROOT / "scripts/build-release.sh"
    return Path(subprocess.check_output([script, BUILD], text=True).strip())


@pytest.fixture
def release(release_bin, millrace, fault, gate):
    return Release(release_bin / "millrace", millrace, fault, gate)


@pytest.fixture(autouse=True)
def inputs(workdir, monkeypatch):
    write_inputs()
    monkeypatch.setenv("HERE", str(workdir))
