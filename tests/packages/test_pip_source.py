"""`pip install .`, which compiles against the system's libraries."""

from pathlib import Path

from installs import COUNTS, check_parquet, run, without_sources, write_jobs
from support.build import ROOT


def test_pip_builds_it_without_the_libraries_of_a_conda_environment_on_path(workdir, monkeypatch):
    python = Path(run(ROOT / "scripts/python-env.sh", "oldest").strip())
    monkeypatch.setenv("PATH", str(python.parent), prepend=":")
    run(python, "-m", "venv", "--without-pip", "--system-site-packages", "env")
    offline = ["--no-index", "--no-build-isolation"]
    unoptimised = "-Ccmake.build-type=None"  # It compiles sooner.
    run("env/bin/python", "-m", "pip", "install", *offline, unoptimised, f"{ROOT}[parquet]")

    write_jobs(workdir)
    assert "PATH" not in run("readelf", "--dynamic", "env/bin/millrace")
    assert without_sources("env/bin/python", "count.py") == COUNTS
    check_parquet(without_sources, "env")
