"""Plugins that were built against the release's header run."""

import pytest
from support.steps import CHAIN_JOBS, compile_job, published

JOBS = {
    "wc": ["in"],
    "index": ["in"],
    "sum": ["in", "--then", "top"],
    "uniq": ["large.gz"],
    "sort": ["in", "-p", "key=2", "-p", "numeric=yes", "-p", "reverse=yes"],
    "grep": ["in", "-p", "pattern=^[a-c]"],
    "top": ["in", "-p", "n=5"],
    "join": ["in/0", "in/1"],
    "shuffle": ["in", "-p", "seed=1"],
    "dedup": ["csv", "--format", "csv"],
}


@pytest.mark.parametrize("app", JOBS)
def test_a_copy_of_a_released_app_gives_the_same_result(millrace, release, release_bin, app):
    sources = release_bin.parent
    job = [compile_job(sources / f"apps/{app}.c", "app.so", sources / "include"), *JOBS[app]]
    expected = release.run(*job).stdout
    assert expected
    assert millrace.run(*job).stdout == expected


def test_a_plugin_has_its_named_outputs_and_counters(millrace, release, release_bin):
    plugin = compile_job(CHAIN_JOBS / "divide.c", "divide.so", release_bin.parent / "include")
    job = [plugin, "in", "-p", "odd=odd", "-p", "max=yes", "-r", 2]
    release.run(*job, "-o", "expected")
    assert millrace.run(*job, "-o", "out").counters == {"left": 48}
    assert published() == published("expected")
