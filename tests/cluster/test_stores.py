"""The suites that every store must pass, run on S3. ctest runs them on the local store."""

import subprocess

import pytest
from support.build import BUILD
from support.runner import TIME_LIMIT_S


@pytest.mark.parametrize("suite", ["test_store", "test_publisher"])
def test_s3_passes_the_suite(bucket, suite):
    command = [BUILD / "tests" / "unit" / suite, bucket.url("suite")]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=TIME_LIMIT_S, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert bucket.contents("suite")
