"""The reverse web-link graph of the MapReduce paper. The argument is `targets` or `sources`."""

import contextlib
import itertools
import json
import sys
from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin


class Page(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        href = dict(attrs).get("href")
        if tag != "a" or not href:
            return
        with contextlib.suppress(ValueError):  # A link that is no URL leads nowhere.
            target = urldefrag(urljoin(self.url, href.strip())).url
            if target.startswith(("http://", "https://")) and target != self.url:
                print("%20".join(target.split()), self.url, sep="\t")


def targets() -> None:
    """Maps a page to `target, source` for each of its links to another page."""
    for line in filter(str.strip, sys.stdin):
        record = json.loads(line)
        Page(record["url"]).feed(record["html"])


def sources() -> None:
    """Reduces to `target, source, source...`. The sources come sorted, so repeats are adjacent."""
    rows = (line.rstrip("\n").split("\t") for line in sys.stdin)
    for target, group in itertools.groupby(rows, lambda row: row[0]):
        print(target, end="")
        for source, _ in itertools.groupby(row[1] for row in group):
            print("\t" + source, end="")
        print()


if __name__ == "__main__":
    {"targets": targets, "sources": sources}[sys.argv[1]]()
