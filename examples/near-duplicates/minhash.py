"""Removes near-duplicates from JSON Lines. The argument names one of the four commands below.

Two texts agree in each place of their MinHash signatures with a chance equal to the share of
shingles that they have in common. Only texts that agree in a whole band of places are compared.
"""

import hashlib
import itertools
import json
import re
import struct
import sys
from collections.abc import Iterator

SHINGLE_WORDS = 3
BANDS, BAND_SIZE = 16, 4
PLACES = BANDS * BAND_SIZE
THRESHOLD = 0.7


def digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=12).hexdigest().encode()


def signature(text: str) -> list[int]:
    """The least hash of any shingle, by each of PLACES functions. hash() would vary by process."""
    words = re.findall(r"\w+", text.lower())
    starts = range(max(1, len(words) - SHINGLE_WORDS + 1))
    shingles = {" ".join(words[i : i + SHINGLE_WORDS]).encode() for i in starts}
    rows = (struct.unpack(f"<{PLACES}I", hashlib.shake_128(s).digest(4 * PLACES)) for s in shingles)
    return [min(column) for column in zip(*rows, strict=True)]


def lines() -> Iterator[bytes]:
    return (line.rstrip(b"\n") for line in sys.stdin.buffer if line.strip())


def groups() -> Iterator[Iterator[list[bytes]]]:
    rows = (line.split(b"\t", 2) for line in lines())
    return (group for _, group in itertools.groupby(rows, lambda row: row[0]))


def emit(*fields: bytes) -> None:
    sys.stdout.buffer.write(b"\t".join(fields) + b"\n")


def bands() -> None:
    """Maps a record to `band, record's digest, sketch` for each band of its signature."""
    for line in lines():
        hashes, name = signature(json.loads(line)["text"]), digest(line)
        sketch = bytes(value % 256 for value in hashes).hex().encode()  # Enough to compare by.
        for start in range(0, PLACES, BAND_SIZE):
            band = struct.pack(f"<{1 + BAND_SIZE}I", start, *hashes[start : start + BAND_SIZE])
            emit(digest(band), name, sketch)


def similarity(one: bytes, other: bytes) -> float:
    return sum(a == b for a, b in zip(one, other, strict=True)) / PLACES


def repeats() -> None:
    """Reduces a band's records, which come in input order, to those like an earlier one."""
    for group in groups():
        originals: dict[bytes, bytes] = {}
        for _, name, text in group:
            if name in originals:
                continue  # An exact copy, which `keep` deals with.
            sketch = bytes.fromhex(text.decode())
            if any(similarity(sketch, other) >= THRESHOLD for other in originals.values()):
                emit(name, b"drop")
            else:
                originals[name] = sketch


def records() -> None:
    """Maps a record to `record's digest, "keep", record`."""
    for line in lines():
        emit(digest(line), b"keep", line)


def keep() -> None:
    """Reduces to one copy of each record. A "drop" is from the first input, so it comes first."""
    for group in groups():
        first = next(group)
        if first[1] == b"keep":
            emit(first[2])


if __name__ == "__main__":
    {"bands": bands, "repeats": repeats, "records": records, "keep": keep}[sys.argv[1]]()
