"""TF-IDF: a word's share of a document, times ln(all documents / those that have the word).

The argument names one of the two commands below.
"""

import itertools
import math
import os
import re
import sys
from collections import Counter

DOCUMENTS = "MILLRACE_PARAM_documents"  # --pass sets it from the first step's counter.


def frequencies() -> None:
    """Maps `name, text` to `word, "share", name, share` and to a `word, "found"` for each word."""
    documents = 0
    for line in filter(str.strip, sys.stdin):
        documents += 1
        name, _, text = line.partition("\t")
        words = re.findall(r"\w+", text.lower())
        for word, count in Counter(words).items():
            print(word, "found", sep="\t")
            print(word, "share", name, count / len(words), sep="\t")
    print(f"reporter:counter:corpus,documents,{documents}", file=sys.stderr)


def scores() -> None:
    """Reduces to `name, word, score`. "found" sorts before "share", so no line has to be held."""
    rows = (line.rstrip("\n").split("\t") for line in sys.stdin)
    for word, group in itertools.groupby(rows, lambda row: row[0]):
        documents, found = int(os.environ[DOCUMENTS]), 0
        for row in group:
            if row[1] == "found":
                found += 1
            else:
                score = float(row[3]) * math.log(documents / found)
                print(row[2], word, f"{score:.6g}", sep="\t")


if __name__ == "__main__":
    {"frequencies": frequencies, "scores": scores}[sys.argv[1]]()
