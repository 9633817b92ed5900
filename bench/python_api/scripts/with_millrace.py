"""with_millrace.py JOB SLOTS OUTPUT INPUT..."""

import sys
from collections.abc import Iterator
from typing import Any

import millrace as mr


def words(line: str) -> Iterator[tuple[str, int]]:
    for word in line.split():
        yield word, 1


def is_good(doc: dict[str, Any]) -> bool:
    return bool(len(doc["text"]) > 200 and doc["score"] >= 0.5)


def total_size(key: str, lines: Iterator[str]) -> Iterator[tuple[str, int]]:
    yield key, sum(len(line) + 1 for line in lines)


def item_and_price(line: str) -> tuple[str, float]:
    _shop, item, price, _note = line.split(",")
    return item, float(price)


def highest(item: str, prices: Iterator[float]) -> Iterator[tuple[str, float]]:
    yield item, max(prices)


def main(job: str, slots: str, output: str, *paths: str) -> None:
    data = mr.read(*paths)
    options: dict[str, object] = {"slots": int(slots), "no_sync": True}
    if job == "wc":
        data = data.flat_map(words).fold("sum")
    elif job == "filter":
        data = data.filter(is_good)
    elif job == "identity":
        data = data.map(lambda line: line)
    elif job == "one-key":
        data = data.map(lambda line: ("all", line)).reduce(total_size)
        options["memory"] = "128M"
    elif job == "dearest":
        data = data.map(item_and_price).reduce(highest)
        options["memory"] = "256M"
    else:
        assert job == "copy"
    data.write(output, **options)


if __name__ == "__main__":
    main(*sys.argv[1:])
