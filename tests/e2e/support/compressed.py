"""Records of each format, and the ways to pack them in many blocks."""

import bz2
import json
import struct
import subprocess
import zlib
from random import Random


def noise(number):
    return b"%x" % Random(number).getrandbits(400)


def warc_record(number):
    body = b"WARC/1.0\r\n\r\n" + noise(number)
    head = b"WARC/1.0\r\nWARC-Type: resource\r\nContent-Length: %d\r\n\r\n" % len(body)
    return head + body + b"\r\n\r\n"


# Each gives a record, in which a line may look like the start of another.
RECORDS = {
    "txt": lambda n: b"%d %s\n" % (n, noise(n)),
    "jsonl": lambda n: json.dumps({"n": n, "text": noise(n).decode()}).encode() + b"\r\n",
    "csv": lambda n: b'%d,"%s\n7,""x""\n"\n' % (n, noise(n)),
    "fastq": lambda n: b"@%d %s\nACGT\n+\n@III\n" % (n, noise(n)),
    "fasta": lambda n: b">%d >%s\nACGT\nAC\n" % (n, noise(n)),
    "warc": warc_record,
}


def in_pieces(pack, text, size):
    return b"".join(pack(text[at : at + size]) for at in range(0, len(text), size))


def piped(*command):
    return lambda data: subprocess.run(command, input=data, capture_output=True, check=True).stdout


def bgzf_member(data):
    body = zlib.compress(data, 1)[2:-4]
    head = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 25)
    return head + body + struct.pack("<II", zlib.crc32(data), len(data))


# For each layout, its suffix and what packs a text so.
BLOCKS = {
    "bgzf": ("gz", lambda text: in_pieces(bgzf_member, text, 20011) + bgzf_member(b"")),
    "bzip2": ("bz2", lambda text: bz2.compress(text, 1)),
    "xz": ("xz", piped("xz", "-0", "--block-size=50001")),
    "zstd": ("zst", lambda text: in_pieces(piped("zstd", "-1"), text, 90001)),
}
