"""with_dask.py filter PROCESSES OUTPUT INPUT..."""

import json
import sys

from dask import bag, compute


def main(job: str, processes: str, output: str, *paths: str) -> None:
    docs = bag.read_text(list(paths), blocksize="32MiB").map(json.loads)
    good = docs.filter(lambda doc: len(doc["text"]) > 200 and doc["score"] >= 0.5)
    parts = good.map(json.dumps).to_textfiles(f"{output}/part-*", last_endline=True, compute=False)
    # By default, a process takes six shares at once, which leaves the other idle at the end.
    compute(*parts, scheduler="processes", num_workers=int(processes), chunksize=1)


if __name__ == "__main__":
    main(*sys.argv[1:])
