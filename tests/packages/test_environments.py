"""What `make wheel` and `make conda` made, run by an ordinary user on an old system."""

import filecmp
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from installs import COUNTS, check_jobs, check_parquet, check_sending, run, write_jobs
from old_root import HOME, OldRoot
from support.build import BUILD, ROOT


class Environment(NamedTuple):
    root: OldRoot
    prefix: Path  # As seen inside the root.


def wheel():
    (path,) = BUILD.glob("millrace_mapreduce-*.whl")
    return path


def install_wheel(folder):
    python = Path(run(ROOT / "scripts/python-env.sh", "oldest").strip())  # It has pyarrow.
    root = OldRoot(folder / "root", mounts=[python.parents[1]])
    # This glibc is older than the tag promises, so pip takes the wheel only under another name.
    renamed = wheel().name.partition("manylinux")[0] + "linux_x86_64.whl"
    shutil.copy(wheel(), root.path(HOME / renamed))
    prefix = HOME / "my env"
    root.run(python, "-m", "venv", "--without-pip", "--system-site-packages", prefix)
    root.run(prefix / "bin/python", "-m", "pip", "install", "--no-index", f"{renamed}[parquet]")
    return Environment(root, prefix)


def install_conda_package(folder):
    prefix = folder / "env"
    channels = ["--override-channels", "-c", BUILD / "conda", "-c", "conda-forge"]
    old = os.environ | {"CONDA_OVERRIDE_GLIBC": "2.17"}
    run("micromamba", "create", "--yes", "--prefix", prefix, *channels, "millrace", env=old)
    return Environment(OldRoot(folder / "root", mounts=[prefix]), prefix)


@pytest.fixture(scope="module", params=[install_wheel, install_conda_package])
def environment(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    environment = request.param(folder)
    write_jobs(environment.root.path(HOME))
    yield environment
    shutil.rmtree(folder)


def test_auditwheel_confirms_the_tag():
    auditwheel = run(ROOT / "scripts/conda-tool.sh", "auditwheel=6.6", "auditwheel", "patchelf")
    verdict = " ".join(run(auditwheel.strip(), "show", wheel()).split())
    assert wheel().name.endswith("-cp310-abi3-manylinux_2_24_x86_64.whl")
    assert 'is consistent with the following platform tag: "manylinux_2_24_x86_64"' in verdict


def test_it_holds_the_portable_program_unchanged(environment):
    root, prefix = environment
    root.run("cp", prefix / "bin/millrace", "copy")
    portable = BUILD / "portable/root/bin/millrace"
    assert filecmp.cmp(root.path(HOME / "copy"), portable, shallow=False)


def test_a_built_in_a_c_job_and_a_command_run(environment):
    root, prefix = environment
    assert root.run(prefix / "bin/millrace", "run", "wc", "in.txt") == COUNTS
    check_jobs(root.run, prefix)


def test_a_plugin_builds_with_the_installed_header(environment):
    root, prefix = environment
    root.run("cc", "-shared", "-fPIC", "-I", prefix / "include", "job.c", "-o", "job.so")
    assert root.run(prefix / "bin/millrace", "run", "./job.so", "in.txt") == COUNTS


def test_parquet_is_written_and_read(environment):
    check_parquet(environment.root.run, environment.prefix)


def test_a_python_job_runs(environment):
    assert environment.root.run(environment.prefix / "bin/python", "count.py") == COUNTS


def test_it_sends_itself_to_a_host_that_lacks_it(environment):
    check_sending(environment.root.run, environment.prefix)
