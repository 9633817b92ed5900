"""`millrace streaming` writes what Hadoop wrote for each job in tests/streaming/cases.toml."""

import bz2
import gzip
import shlex
import tomllib
from pathlib import Path

import pytest
from support.build import ROOT
from support.files import visible, write

CASES = tomllib.loads((ROOT / "tests/streaming/cases.toml").read_text(encoding="utf-8"))
DECOMPRESSORS = {".gz": gzip.decompress, ".bz2": bz2.decompress}


def as_bytes(files):
    return {
        name: data.encode() if isinstance(data, str) else bytes.fromhex(data["hex"])
        for name, data in files.items()
    }


def decompressed(files):
    plain = dict(files)
    for name, data in files.items():
        if decompress := DECOMPRESSORS.get(Path(name).suffix):
            assert data, f"{name} has no header"
            plain[name] = decompress(data)
    return plain


def pooled_lines(files):
    return sorted(line for data in files.values() for line in data.splitlines(keepends=True))


def set_up(case):
    for name, data in as_bytes(case.get("files", {})).items():
        write(name, data)
    return shlex.split(case["args"])


@pytest.mark.parametrize("name", [name for name in CASES if "parts" in CASES[name]])
def test_the_parts_are_hadoops(millrace, name):
    case = CASES[name]
    result = millrace.run("--no-sync", *set_up(case), verb="streaming", env={"LC_ALL": "C"})
    found, expected = decompressed(visible("out")), decompressed(as_bytes(case["parts"]))
    if case.get("unordered"):
        assert found.keys() == expected.keys()
        assert pooled_lines(found) == pooled_lines(expected)
    else:
        assert found == expected
    assert set(case.get("log", "").split()) <= set(result.stderr.split())


@pytest.mark.parametrize("name", [name for name in CASES if "parts" not in CASES[name]])
def test_a_job_fails_where_hadoops_did(millrace, name):
    args = set_up(CASES[name])
    before = visible("out")
    result = millrace.run("--no-sync", *args, verb="streaming", status=1)
    assert result.message, CASES[name]["fails"]
    assert visible("out") == before
