"""Provides the programs that the benchmarks need besides millrace."""

import os
import subprocess
from functools import cache
from pathlib import Path

from bench.paths import ROOT, SOURCES, WORK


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
def from_conda_forge(package: str, program: str, *companions: str) -> str:
    installer = ROOT / "scripts" / "conda-tool.sh"
    return subprocess.check_output([installer, package, program, *companions], text=True).strip()
