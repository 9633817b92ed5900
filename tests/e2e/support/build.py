"""Where the program under test is, and how the test plugins are compiled."""

import functools
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PLUGINS = ROOT / "tests" / "e2e" / "plugins"
BUILD = ROOT / os.environ.get("MILLRACE_BUILD", "build")  # Absolute, or relative to ROOT.
PROGRAM = BUILD / "bin" / "millrace"
SANITIZED = os.environ.get("MILLRACE_SANITIZED") == "1"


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
