"""A journal that cannot be used is named, and never harms a published result."""

import contextlib
import sqlite3
from pathlib import Path

import pytest
from support.files import visible
from support.recovery import outcome, write_inputs

JOURNAL = Path("out/.millrace/journal")


def execute(statement):
    with contextlib.closing(sqlite3.connect(JOURNAL, isolation_level=None)) as database:
        database.execute(statement)


def flip_a_byte(path, rng):
    data = bytearray(path.read_bytes())
    # Most of a page is unused, and zero.
    data[rng.choice([at for at, byte in enumerate(data) if byte])] ^= 1 << rng.randrange(8)
    path.write_bytes(data)


HARMS = {
    "not a database": (lambda: JOURNAL.write_bytes(b"nonsense" * 1000), "damaged"),
    "cut short": (lambda: JOURNAL.write_bytes(JOURNAL.read_bytes()[:5000]), "damaged"),
    "an altered entry": (lambda: execute("UPDATE entries SET message = x'0801'"), "damaged"),
    "no table": (lambda: execute("DROP TABLE entries"), "damaged"),
    "newer": (lambda: execute("PRAGMA user_version = 1000"), "newer"),
}


@pytest.fixture
def job(relay):
    return [*relay, *write_inputs(3), "-r", 2]


@pytest.mark.parametrize("name", HARMS)
def test_an_unusable_journal_is_named_and_overwrite_replaces_it(millrace, recovery, job, name):
    harm, word = HARMS[name]
    published, _ = recovery.resume(*job)
    harm()
    harmed = JOURNAL.read_bytes()
    message = millrace.run(*job, "-o", "out", "--resume", status=1).message
    assert all(words in message for words in [str(JOURNAL), word, "--overwrite"])
    assert visible("out") == published[0]
    assert JOURNAL.read_bytes() == harmed

    recovery.kill(*job, "--overwrite", before=("reduce", 2))
    assert visible("out") == published[0]
    assert recovery.resume(*job) == (published, (0, 1))


def test_a_header_that_forbids_writing_is_damage(millrace, recovery, job):
    published, _ = recovery.resume(*job)
    with open(JOURNAL, "r+b") as journal:
        journal.seek(18)  # The version of SQLite's format that a writer needs.
        journal.write(b"\x42")
    assert "is damaged" in millrace.run(*job, "-o", "out", "--resume", status=1).message
    assert outcome(millrace.run(*job, "-o", "out", "--overwrite")) == published


def test_no_flipped_bit_in_the_journal_changes_a_result(millrace, recovery, job, rng):
    published, _ = recovery.resume(*job)
    for _ in range(25):
        flip_a_byte(JOURNAL, rng)
        result = millrace.run(*job, "-o", "out", "--no-sync", "--resume", status=None)
        if result.status != 0:
            assert str(JOURNAL) in result.message
            assert visible("out") == published[0]
            result = millrace.run(*job, "-o", "out", "--no-sync", "--overwrite")
        assert outcome(result) == published


@pytest.mark.parametrize("harm", ["torn", "flipped"])
def test_damage_to_the_last_commits_only_repeats_work(recovery, job, rng, harm):
    recovery.kill(*job, before=("reduce", 2))
    log = Path(f"{JOURNAL}-wal")
    if harm == "torn":
        log.write_bytes(log.read_bytes()[: rng.randrange(log.stat().st_size)])
    else:
        flip_a_byte(log, rng)
    assert recovery.resume(*job)[0] == recovery.clean_run(*job)
