"""The Pythons from conda-forge that `make test-python` runs these tests on.

A test that needs pyarrow, pandas or Jupyter asks with pytest.importorskip: the oldest has them.
"""

import functools
import subprocess

from support.build import ROOT


@functools.cache
def python(which):
    """The path of the "oldest" or the "newest" interpreter, which is installed on first use."""
    return subprocess.check_output([ROOT / "scripts/python-env.sh", which], text=True).strip()
