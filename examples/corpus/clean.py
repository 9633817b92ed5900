"""Maps WARC records, as JSON Lines, to documents. Each filter's rejects go to its named output."""

import codecs
import contextlib
import json
import os
import re
import sys
from html.parser import HTMLParser
from typing import Any

MIN_WORDS = 20
MIN_DISTINCT_SHARE = 0.5  # Of a text's three-word runs.
MIN_COMMON_SHARE = 0.1  # Of its words, that must be among a language's commonest.

COMMON_WORDS = {
    "de": {"das", "dem", "den", "der", "die", "ein", "ist", "mit", "nicht", "und"},
    "en": {"and", "for", "from", "is", "it", "of", "that", "the", "to", "with"},
    "es": {"con", "del", "el", "las", "los", "para", "por", "se", "una", "y"},
    "fr": {"au", "dans", "du", "est", "et", "le", "les", "pour", "qui", "une"},
}
NOT_TEXT = {"title", "script", "style", "nav", "footer"}
INLINE = {"a", "abbr", "b", "code", "em", "i", "small", "span", "strong", "sub", "sup", "u"}

Record = dict[str, Any]


class Page(HTMLParser):
    """Gathers the text that a reader would see, with a line for each block."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.hidden_depth = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.hidden_depth += tag in NOT_TEXT
        if tag not in INLINE:
            self.pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag in NOT_TEXT and self.hidden_depth > 0:
            self.hidden_depth -= 1
        if tag not in INLINE:
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if self.hidden_depth == 0:
            self.pieces.append(re.sub(r"\s+", " ", data))


def decode(body: str, content_type: str) -> str:
    """Reads a body in the character set that its header or its own start names, or as UTF-8."""
    data = body.encode("utf-8", "surrogateescape").removeprefix(codecs.BOM_UTF8)
    named = re.search(r"charset=[\"']?([\w-]+)", f"{content_type} {body[:1024]}", re.IGNORECASE)
    try:
        return data.decode(named[1] if named else "utf-8", "replace")
    except (LookupError, UnicodeError):
        return data.decode("utf-8", "replace")


def extract(html: str) -> str:
    page = Page()
    with contextlib.suppress(AssertionError):  # How the parser gives up on some broken markup.
        page.feed(html)
        page.close()
    lines = (" ".join(line.split()) for line in "".join(page.pieces).split("\n"))
    return "\n".join(filter(None, lines))


def find_language(words: list[str]) -> str | None:
    hits = {name: sum(word in common for word in words) for name, common in COMMON_WORDS.items()}
    best = max(hits, key=lambda name: hits[name])
    return best if hits[best] >= MIN_COMMON_SHARE * len(words) else None


def judge(response: Record) -> tuple[str | None, Record]:
    """Returns the filter that rejects a response, if any, and its document."""
    document = {"url": response["url"], "date": response["date"]}
    content_type = (response["http_headers"] or {}).get("content-type", "")
    if response["status"] != 200 or "html" not in content_type.lower():
        return "not_a_page", document | {"status": response["status"], "type": content_type}

    text = document["text"] = extract(decode(response["body"], content_type))
    words = re.findall(r"\w+", text.lower())
    if len(words) < MIN_WORDS:
        return "too_short", document
    runs = list(zip(words, words[1:], words[2:], strict=False))
    if len(set(runs)) < MIN_DISTINCT_SHARE * len(runs):
        return "repetitive", document
    language = find_language(words)
    return (None, document | {"lang": language}) if language else ("unknown_language", document)


def main() -> None:
    with contextlib.ExitStack() as stack:
        outputs: dict[str | None, Any] = {None: sys.stdout.buffer}
        for record in map(json.loads, sys.stdin.buffer):
            if record["type"] != "response":
                continue
            rejected_by, document = judge(record)
            if rejected_by not in outputs:
                path = os.environ[f"MILLRACE_OUTPUT_{rejected_by}"]
                outputs[rejected_by] = stack.enter_context(open(path, "ab"))
            line = json.dumps(document, ensure_ascii=False) + "\n"
            outputs[rejected_by].write(line.encode("utf-8", "replace"))


if __name__ == "__main__":
    main()
