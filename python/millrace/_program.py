"""Finds the `millrace` program that came with this package."""

import functools
import os


@functools.cache
def program() -> str:
    """The nearest bin/millrace above the package, whatever PATH says.

    That is where pip puts it for a venv, a conda environment, --user, --prefix and --target, and
    where the build leaves it.
    """
    package = folder = os.path.dirname(os.path.abspath(__file__))
    while folder != "/":
        folder = os.path.dirname(folder)
        path = os.path.join(folder, "bin", "millrace")
        if os.path.isfile(path):
            return path
    raise FileNotFoundError(
        f"there is no bin/millrace above {package}; install millrace-mapreduce again"
    )
