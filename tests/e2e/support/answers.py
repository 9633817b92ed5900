"""Answers worked out without millrace."""

import itertools
import os
import subprocess
import unicodedata
from collections import Counter

from .files import join_lines


def tool(*command):
    """What a program prints in the C locale."""
    env = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout


def words(data):
    """The longest runs of Unicode letters."""
    text = data.decode(errors="replace")
    runs = itertools.groupby(text, lambda char: unicodedata.category(char).startswith("L"))
    return ["".join(run).encode() for is_word, run in runs if is_word]


def counts(keys):
    """Lines `key<TAB>count`, in byte order of the keys."""
    return join_lines(b"%s\t%d" % pair for pair in sorted(Counter(keys).items()))
