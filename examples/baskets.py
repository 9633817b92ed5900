"""Finds the items that are most often bought together.

Usage: python3 baskets.py ORDERS DIR, where ORDERS is CSV with the columns `order` and `item`.
"""

import itertools
import sys
from collections.abc import Iterator

import millrace as mr


def by_order(row: dict[str, str]) -> tuple[str, str]:
    return row["order"], row["item"]


def pairs_of_items(order: str, items: Iterator[str]) -> Iterator[tuple[str, int]]:
    mr.counter("orders")
    for first, second in itertools.combinations(sorted(set(items)), 2):
        yield f"{first} + {second}", 1


orders, folder = sys.argv[1:]
together = mr.read(orders).map(by_order).reduce(pairs_of_items).fold("sum")
print(together.top(100).write(folder, resume=True).counters)
