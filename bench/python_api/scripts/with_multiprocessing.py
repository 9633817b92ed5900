"""with_multiprocessing.py wc|filter|filter-same-line PROCESSES OUTPUT INPUT...

Each process reads and writes its own share, so no record passes through the parent.
"""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from multiprocessing import Pool

SHARE_SIZE = 32 << 20


def count_words(paths: tuple[str, ...]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for path in paths:
        with open(path, encoding="utf-8") as lines:
            for line in lines:
                counts.update(line.split())
    return counts


def lines_from(path: str, start: int) -> Iterator[bytes]:
    """Those that begin within the share."""
    with open(path, "rb", buffering=1 << 20) as lines:
        at = lines.seek(start - 1) + len(lines.readline()) if start else 0
        for line in lines:
            if at >= start + SHARE_SIZE:
                return
            at += len(line)
            yield line


def filter_docs(path: str, start: int, part: str, keeps_line: bool) -> None:
    with open(part, "wb", buffering=1 << 20) as out:
        for line in lines_from(path, start):
            doc = json.loads(line)
            if len(doc["text"]) > 200 and doc["score"] >= 0.5:
                out.write(line if keeps_line else f"{json.dumps(doc)}\n".encode())


def main(job: str, processes: str, output: str, *paths: str) -> None:
    count = int(processes)
    with Pool(count) as pool:
        if job == "wc":
            counts, *others = pool.map(count_words, [paths[i::count] for i in range(count)])
            for other in others:
                counts.update(other)
            with open(f"{output}/part-0", "w", encoding="utf-8") as out:
                out.writelines(f"{word}\t{n}\n" for word, n in counts.items())
        else:
            (path,) = paths
            starts = range(0, os.path.getsize(path), SHARE_SIZE)
            shares = [(path, at, f"{output}/part-{at}", job != "filter") for at in starts]
            pool.starmap(filter_docs, shares, chunksize=1)


if __name__ == "__main__":
    main(*sys.argv[1:])
