"""The jobs whose folders are kept in tests/fixtures, and the frames that were recorded there.

A changed command is another job, which could resume nothing. So leave these as they are.
"""

import struct

FOLDER = "/mnt"  # Where the jobs ran.
TEXT = b"mill race\nthe mill\nthe weir\nthe race\n"

# Neither variable is part of a job's identity.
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
