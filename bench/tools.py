"""Provides the programs that the benchmarks need besides millrace."""

import os
import subprocess
from functools import cache
from pathlib import Path

from bench.paths import BUILD, ROOT, SOURCES, WORK


@cache
def compiled(name: str, *flags: str) -> Path:
    """Builds bench/NAME.c."""
    target = WORK / (f"{name}.so" if "-shared" in flags else name)
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, "-O2", "-o", target, SOURCES / f"{name}.c", *flags], check=True)
    return target


def plugin(name: str) -> Path:
    """Builds a job ahead of its run, so that the compiler's time and memory do not count."""
    return compiled(name, "-shared", "-fPIC", f"-I{ROOT / 'include'}")


@cache
def released_millrace() -> Path:
    """The last release's program. $MILLRACE_RELEASE_BIN names a folder where it is built."""
    folder = os.environ.get("MILLRACE_RELEASE_BIN") or subprocess.check_output(
        [ROOT / "scripts" / "build-release.sh", BUILD], text=True
    )
    return Path(folder.strip()).resolve() / "millrace"


@cache
def from_conda_forge(package: str, program: str, *companions: str) -> str:
    installer = ROOT / "scripts" / "conda-tool.sh"
    return subprocess.check_output([installer, package, program, *companions], text=True).strip()
