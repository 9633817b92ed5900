"""FASTQ and FASTA files."""

import gzip

import pytest
from support.files import write

CAT = ["--map", "cat", "-r", 0]
READS = [
    b"@r1 lane 1\nGGA\n+\n@@I\n",
    b"@r2\r\nAC\r\n+r2\r\n+I\r\n",
    b"@r3\nGG\nA\n+\n@\n@I\n",
    b"@r4\n\n+\n\n",
]
GENES = [b">g1 a > b\nGG\nA\n\n", b">g2\r\nA\r\nC\r\n", b">g3\nGGA\n", b">g4\n"]
FILES = {"a.fq": READS, "a.fasta": GENES}


@pytest.mark.parametrize("name", FILES)
def test_the_sequence_is_a_key_and_records_keep_their_bytes(millrace, name):
    first, second, third, empty = FILES[name]
    job = [write(name, b"\n" + b"".join(FILES[name])), "-p", "key=sequence", "--split-size", 20]
    assert millrace.run("dedup", *job).stdout == first + second + empty
    assert millrace.run("sort", *job).stdout == empty + second + first + third
    assert millrace.run("dedup", *job, "--then", *CAT).stdout == first + second + empty
    counts = millrace.run("sort", *job, "--then", "uniq", "-p", "key=sequence").stdout
    assert counts == b"\t1\nAC\t1\nGGA\t2\n"


def test_every_field_can_be_written_as_a_table(millrace):
    write("a.fastq.gz", gzip.compress(b"".join(READS[:3])[:-1]))
    assert millrace.run("select", "a.fastq.gz", "--output-format", "csv").stdout == (
        b"id,comment,sequence,quality\nr1,lane 1,GGA,@@I\nr2,,AC,+I\nr3,,GGA,@@I\n"
    )


def test_commands_and_apps_that_name_no_field_read_lines(millrace):
    write("a.fa", b">b\nA\n>a\nC\n")
    assert millrace.run("sort", "a.fa").stdout == b">a\n>b\nA\nC\n"
    assert millrace.run("sort", "a.fa", "--format", "fasta").stdout == b">a\nC\n>b\nA\n"
    assert millrace.run(*CAT, "a.fa").stdout == b">b\nA\n>a\nC\n"


def test_a_record_may_be_longer_than_many_reads(millrace):
    long = b">long\n" + (b"ACGT" * 15 + b"\n") * 20000
    write("a.fa", long + GENES[2] + b">joined\n" + b"ACGT" * 300000)
    assert millrace.run("dedup", "a.fa", "-p", "key=sequence").stdout == long + GENES[2]


@pytest.mark.parametrize("tail", [b"@r\nAC\n", b"@r\nAC\n+\nI\n" + READS[0], b"r\nA\n+\nI\n"])
def test_a_damaged_file_is_named_with_its_line(millrace, tail):
    result = millrace.run("dedup", write("a.fq", READS[0] + tail), status=1)
    assert "a.fq:5: " in result.stderr
    assert result.stdout == b""


def test_records_of_two_formats_are_not_written_together(millrace):
    files = [write(name, b"".join(records)) for name, records in FILES.items()]
    assert "a.fasta is not fastq" in millrace.run("dedup", *files, status=1).stderr
    assert millrace.run("uniq", *files, "-p", "key=sequence").stdout == b"\t2\nAC\t2\nGGA\t4\n"
