"""The jobs whose folders are kept in tests/fixtures, and the frames that were recorded there.

A changed command is another job, which could resume nothing. So leave these as they are.
"""

import struct

FOLDER = "/mnt"  # Where the jobs ran.
TEXT = b"mill race\nthe mill\nthe weir\nthe race\n"

# To v1, neither variable is part of a job's identity.
MAP = """test -z "$NO_MAPS" || exit 9; echo reporter:counter:runs,map,1 >&2; tr ' ' '\\n'"""
REDUCE = """test -z "$BROKEN" || { echo the wheel is stuck >&2; exit 3; }
echo reporter:counter:runs,reduce,1 >&2; uniq -c | awk '{ print $2 "\\t" $1 }'"""
SIFT = REDUCE + """ | awk '{ print } /mill/ { print >ENVIRON["MILLRACE_OUTPUT_mills"] }'"""

COMMON = ["-", "--map", MAP, "--split-size", "20", "--no-backups"]
JOBS = {
    "done": [*COMMON, "--reduce", SIFT, "-r", "2", "--named-output", "mills", "--incremental"],
    "failed": [*COMMON, "--reduce", REDUCE, "-r", "1", "--attempts", "2"],
    "chain": [*COMMON, "-r", "1", "--then", "uniq", "-r", "1", "--incremental"],
}

# The jobs that v2 and later sets add, with their input. A command's task there depends on the
# machine's own programs, so these have no mapper.
TABLE = b"shop,item,units\nb,tea,1\na,tea,2.5\na,pie,\na,pie,4\na,jam,9\n"
URLS = b"".join(b"https://example.org/mills/%03d\n" % number for number in range(100))
STATISTICS = "count,sum(units),mean(units),stddev(units),min(units),median(units),distinct(item)"
GROUP = ["group", "-p", "key=shop", "-p", f"show={STATISTICS},last(item)"]
STUCK = "test -e mended && cat"
ONE_PART = ["-", "-r", "1", "--no-backups"]
CSV = ["--format", "csv", "--header", "--split-size", "32"]
LATER_JOBS = {
    "table": ([*GROUP, *ONE_PART, *CSV, "--incremental"], TABLE),
    "prefixes": (["uniq", *ONE_PART, "--incremental"], URLS),
    "stuck": ([*ONE_PART, "--split-size", "20", "--reduce", STUCK, "--attempts", "1"], TEXT),
    "steps": (["wc", *ONE_PART, "--then", "sort", "-r", "1", "--keep-steps"], TEXT),
}


def frames(stream):
    """Yields each message in a binary file."""
    while header := stream.read(4):
        yield stream.read(*struct.unpack("<I", header))


def fields(message):
    """A Protocol Buffers message's fields by number, as integers or bytes. The last one wins."""
    at, found = 0, {}

    def varint():
        nonlocal at
        number = shift = 0
        while True:
            number, shift, at = number | (message[at] & 127) << shift, shift + 7, at + 1
            if message[at - 1] < 128:
                return number

    while at < len(message):
        number, kind = divmod(varint(), 8)
        if kind == 0:
            found[number] = varint()
        else:
            size = varint() if kind == 2 else {1: 8, 5: 4}[kind]
            found[number], at = message[at : at + size], at + size
    return found
