"""The package, as it is built and as pip installs it."""

import importlib.metadata
import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import millrace as mr
import pytest
from millrace._program import program
from support.build import BUILD, FROM_WHEEL, PROGRAM, ROOT
from support.files import write

installed = pytest.mark.skipif(not FROM_WHEEL, reason="it is for `make test-python`")

WORDS = """
import millrace as mr
print(mr.read("in.txt").flat_map(lambda line: [(w, 1) for w in line.split()]).fold("sum").collect())
"""


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def test_the_package_finds_its_own_program():
    assert program() == str(PROGRAM)


def test_the_extension_needs_only_libc():
    """Any other library could clash with the one that conda or a wheel brings."""
    dynamic = output("readelf", "-d", Path(mr.__file__).with_name("_native.abi3.so"))
    needed = {line.split()[-1] for line in dynamic.splitlines() if "(NEEDED)" in line}
    assert "[libc.so.6]" in needed
    assert needed <= {"[libc.so.6]", "[libm.so.6]"}
    assert "PATH" not in dynamic


@installed
def test_the_wheel_has_the_programs_version_and_the_stable_abi():
    distribution = importlib.metadata.distribution("millrace-mapreduce")
    assert distribution.version in output(PROGRAM, "--version").split()
    assert "Tag: cp310-abi3-" in distribution.read_text("WHEEL")
    assert Path(mr.__file__).is_relative_to(sys.prefix)


@installed
def test_it_works_with_the_sources_gone_and_nothing_on_path(workdir):
    (wheel,) = BUILD.glob("millrace_mapreduce-*.whl")
    python = workdir / "my env/bin/python"
    base = Path(sys.executable).resolve()
    output(base, "-m", "venv", "--without-pip", "--system-site-packages", "my env")
    output(python, "-m", "pip", "install", "--no-index", wheel)
    write("in.txt", "the mill\nthe race\n")
    hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec env -i "$@"'
    hidden = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide, "sh", BUILD, ROOT]

    assert output(*hidden, python, "-c", WORDS) == "[('mill', 1), ('race', 1), ('the', 2)]\n"
    run = [*hidden, "my env/bin/millrace", "run"]
    assert output(*run, "wc", "in.txt") == "mill\t1\nrace\t1\nthe\t2\n"
    if importlib.util.find_spec("pyarrow"):
        output(*run, "wc", "in.txt", "-o", "out", "--output-format", "parquet")
        assert output(*run, "grep", "out", "-p", "pattern=the") == '{"key":"the","value":2}\n'


@installed
@pytest.mark.parametrize(
    ("stand_in", "reason"),
    [("raise ImportError('not here')", "not here"), ("__version__ = '20.0.0'", "it has 20.0.0")],
)
def test_parquet_without_a_fit_pyarrow_is_refused_before_any_work(millrace, stand_in, reason):
    write("modules/pyarrow.py", stand_in)
    write("in.txt", "mill\n")
    write("in.parquet", "PAR1 and more PAR1")
    reading = ["select", "in.parquet", "--skip-bad-files"]
    writing = ["--map", "touch mapped", "in.txt", "--output-format", "parquet"]
    env = {"PYTHONPATH": "modules", "MILLRACE_PARQUET": ""}
    for job in reading, writing:
        failed = millrace.run(*job, "-o", "out", env=env, status=1)
        assert f"needs pyarrow 21 or later in {sys.executable} ({reason})" in failed.stderr
        shutil.rmtree("out", ignore_errors=True)
    assert not Path("mapped").exists()
