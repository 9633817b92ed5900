"""Where the program under test is, and how the test plugins are compiled."""

import functools
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PLUGINS = ROOT / "tests" / "e2e" / "plugins"
SHIMS = ROOT / "tests" / "e2e" / "shims"
BUILD = ROOT / os.environ.get("MILLRACE_BUILD", "build")  # Absolute, or relative to ROOT.
FROM_WHEEL = os.environ.get("MILLRACE_WHEEL") == "1"  # pip has installed it for this interpreter.
PROGRAM = (Path(sys.prefix) if FROM_WHEEL else BUILD) / "bin" / "millrace"
PARQUET_OVERHEAD_MIB = 20 if FROM_WHEEL else 0  # What pyarrow takes beyond libparquet.
SANITIZED = os.environ.get("MILLRACE_SANITIZED") == "1"
EXHAUSTIVE = os.environ.get("MILLRACE_EXHAUSTIVE") == "1"  # Long sweeps then leave nothing out.


def compile_shim(name, folder):
    library = folder / f"{name}.so"
    flags = ["-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror"]
    flags += ["-DSANITIZED"] if SANITIZED else []
    subprocess.run(["cc", *flags, SHIMS / f"{name}.c", "-o", library], check=True)
    return library


def plugin_compiler(folder):
    @functools.cache
    def compile_plugin(name, **macros):
        settings = [f"{macro}={value}" for macro, value in macros.items()]
        library = folder / ("-".join([name, *settings]) + ".so")
        flags = ["-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
        flags += [f"-D{setting}" for setting in settings]
        subprocess.run(["cc", *flags, PLUGINS / f"{name}.c", "-o", library], check=True)
        return library

    return compile_plugin
