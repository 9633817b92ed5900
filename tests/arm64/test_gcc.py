"""The NEON code also suits GCC, which is stricter than Clang about the types of vectors."""

import subprocess
from pathlib import Path

import pytest
from support.build import BUILD, ROOT

ARM64 = BUILD / "arm64"
SOURCES = [
    str(path.relative_to(ROOT))
    for path in sorted(ROOT.glob("src/**/*.c"))
    if any(mark in path.read_text() for mark in ("MR_HAVE_NEON", "base/vector.h"))
]


@pytest.mark.parametrize("source", [*SOURCES, "apps/dedup.c"])
def test_gcc_has_no_warning(source):
    gcc = [Path(__file__).with_name("emulate.sh"), ARM64 / "root", "gcc", "-fsyntax-only"]
    flags = ["-Wall", "-Wconversion", "-Werror", "-D_GNU_SOURCE"]
    folders = [f"-I{path}" for path in (ROOT / "src", ROOT / "include", ARM64 / "generated")]
    subprocess.run([*gcc, *flags, *folders, ROOT / source], check=True)
