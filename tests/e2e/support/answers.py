"""Answers worked out without millrace."""

import os
import re
import subprocess
import unicodedata
from collections import Counter

from .files import join_lines


def tool(*command):
    """What a program prints in the C locale."""
    env = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout


def words(data):
    """Each letter that starts a word, with the letters and marks that follow it."""
    text = data.decode(errors="replace")
    kinds = "".join(unicodedata.category(char)[0] for char in text)
    return [text[word.start() : word.end()].encode() for word in re.finditer("L[LM]*", kinds)]


def counts(keys):
    """Lines `key<TAB>count`, in byte order of the keys."""
    return join_lines(b"%s\t%d" % pair for pair in sorted(Counter(keys).items()))
