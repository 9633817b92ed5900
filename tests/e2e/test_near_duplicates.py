"""dedup -p near=J against exact Jaccard similarities, and the stage that it repeats."""

import gzip
import json
from pathlib import Path

import pytest
from support.cluster import wait_until
from support.files import write
from support.processes import kill_all
from support.steps import (
    CHAIN_JOBS,
    UNSEEN,
    compile_job,
    joined,
    let_go,
    noted,
    published,
    rounds,
    status,
    tasks_run,
)

NEAR = ["-p", "key=text", "-p", "near=0.8"]
REMOVED = ["-p", "removed=removed"]
OUT = ["-o", "out", "--no-sync"]
LICENCES = Path("/usr/share/common-licenses")


def similarity(a, b):
    a, b = ({tuple(text[i : i + 5]) for i in range(len(text) - 4)} for text in (a, b))
    return len(a & b) / len(a | b)


def documents(texts):
    rows = ({"id": number, "text": text} for number, text in enumerate(texts))
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def kept(millrace, texts, *options):
    result = millrace.run("dedup", write("in.jsonl", documents(texts)), *(options or NEAR))
    return [json.loads(line)["id"] for line in result.stdout.splitlines()]


def chain(name, length):
    """Each text is 0.96 like the next, and has nothing in common with those far from it."""
    return [" ".join(f"{name}{2 * i + word}" for word in range(100)) for i in range(length)]


@pytest.mark.skipif(not LICENCES.is_dir(), reason="needs Debian's licence texts")
def test_prose_is_merged_at_092_and_not_at_03(millrace, rng):
    prose = " ".join((LICENCES / name).read_text() for name in ["GPL-3", "MPL-2.0", "GFDL-1.3"])
    words = prose.lower().split()

    def pairs(count, least, most, changed):
        """Each pair has a suffix of its own on every fourth word, so no two pairs share a run."""
        while count > 0:
            start = rng.randrange(len(words) - 150)
            text = words[start : start + 150]
            text[::4] = [f"{word}{changed}_{count}" for word in text[::4]]
            other, at = list(text), rng.randrange(150 - changed)
            other[at : at + changed] = rng.choices(words, k=changed)
            if least <= similarity(text, other) <= most:
                count -= 1
                yield from (" ".join(text), " ".join(other))

    alike, unlike = list(pairs(1000, 0.92, 0.925, 2)), list(pairs(2000, 0.3, 0.31, 74))
    numbers = set(kept(millrace, alike + unlike))
    assert numbers >= set(range(0, 6000, 2))
    assert len(numbers & set(range(1, 2000, 2))) <= 10
    assert len(set(range(2001, 6000, 2)) - numbers) < 2


def test_shared_boilerplate_joins_nothing(millrace):
    menu = " ".join(f"menu{word}" for word in range(40))
    texts = [menu + "".join(f" page{page}.{word}" for word in range(30)) for page in range(2000)]
    assert len(kept(millrace, texts)) == len(texts)


def test_words_case_scripts_and_short_texts(millrace, rng):
    han = "".join(chr(rng.randrange(0x4E00, 0x9FFF)) for _ in range(1500))
    long_word = "x" * 9000
    sets = [
        ["The Mill", "the\n mill ", "THE\u00a0MILL"],
        ["mill the"],
        ["the mill race"],
        ["", " "],
        [None, None],
        ["del\x7fete the mill", "      del\x7fete\u2003the mill"],
        ["C++"],
        ["C#"],
        ["ΟΔΟΣ ÉTÉ Мельница", "οδος été мельница"],
        [han, han[:700] + "水車" + han[700:], han[3:]],
        [han[::-1]],
        [long_word + " a", "  " + long_word.upper() + " a"],
        [long_word + "y a"],
    ]
    texts = [text for alike in sets for text in alike]
    assert kept(millrace, texts) == [texts.index(alike[0]) for alike in sets]


def test_a_lower_threshold_merges_more(millrace):
    texts = chain("w", 11)[::10]
    assert 0.6 < similarity(*map(str.split, texts)) < 0.7
    assert kept(millrace, texts, "-p", "key=text", "-p", "near=0.4") == [0]
    assert kept(millrace, texts, "-p", "key=text", "-p", "near=0.95") == [0, 1]


@pytest.fixture
def tangle(rng):
    """Writes long chains, copies and lone texts in a random order. Returns the two outputs."""
    sets = [chain("a", 600), chain("b", 80), ["a copy"] * 600, *([f"lone {i}"] for i in range(50))]
    members = [(number, text) for number, texts in enumerate(sets) for text in texts]
    rng.shuffle(members)
    lines = documents(text for _, text in members).splitlines()
    write("in.jsonl", b"\n".join(lines) + b"\n")
    firsts, removed = {}, b""
    for (number, _), line in zip(members, lines, strict=True):
        if number in firsts:
            removed += b'{"removed":%s,"kept":%s}\n' % (line, firsts[number])
        firsts.setdefault(number, line)
    return b"\n".join(firsts.values()) + b"\n", removed


def outputs():
    return joined(published()), joined(published(), "removed")


@pytest.mark.parametrize(
    "name, options, env",
    [
        ("in.jsonl", ["--split-size", "100K", "-r", 3], {}),
        ("in.jsonl.gz", ["--sequential"], {"MILLRACE_PORTABLE": "1"}),
    ],
)
def test_each_connected_set_keeps_its_first(millrace, tangle, name, options, env):
    write("in.jsonl.gz", gzip.compress(Path("in.jsonl").read_bytes(), 1))
    millrace.run("dedup", name, *NEAR, *REMOVED, *OUT, *options, env=env)
    assert outputs() == tangle
    assert 6 < len(rounds(status(millrace))) < 30


def test_portable_code_decides_doubtful_pairs_alike(millrace):
    texts = [text for pair in range(200) for text in chain(f"p{pair}_", 7)[::6]]
    job = ["dedup", write("in.jsonl", documents(texts)), *NEAR]
    result = millrace.run(*job).stdout
    assert 220 < result.count(b"\n") < 380
    assert millrace.run(*job, env={"MILLRACE_PORTABLE": "1"}).stdout == result


def test_a_killed_job_resumes_to_the_same_bytes(millrace, tangle):
    job = ["dedup", "in.jsonl", *NEAR, *REMOVED, "--then", "--map", noted("end")]
    job += ["-r", 0, *OUT]
    write("hold-end", "")
    running = millrace.start(*job)
    history = Path("out/.millrace/history")
    wait_until(running, lambda: history.exists() and history.stat().st_size > 0)
    kill_all(running.pid)
    running.process.wait()
    let_go("end")
    millrace.run(*job, "--resume")
    assert outputs() == tangle


def test_a_table_keeps_its_titles_and_bytes_in_a_chain(millrace):
    write("in.csv", 'id,text\n1,"a ""b""\nc"\n2,"A ""B"" C"\n3,d\n')
    millrace.run("dedup", "in.csv", *NEAR, *REMOVED, "--then", "sort", "-p", "key=id:nr", *OUT)
    result, removed = outputs()
    assert result == b'id,text\n3,d\n1,"a ""b""\nc"\n'
    assert json.loads(removed) == {"removed": '2,"A ""B"" C"', "kept": '1,"a ""b""\nc"'}


@pytest.mark.parametrize(
    "name, record, ending, key",
    [
        ("in.txt", b'caf\xe9 "\xc3\xa9"\\\t\xed\xa0\x80', b"\n", []),
        ("in.fa", b">a\nAC\nGT", b"\n", ["-p", "key=sequence"]),
        ("in.fq", b"@a\nAC\n+\nII", b"\n", ["-p", "key=sequence"]),
        ("in.wet", b"WARC/1.0\r\nContent-Length: 2\r\n\r\na\xff\r\n\r\n", b"", ["-p", "key=body"]),
    ],
)
def test_a_removed_record_is_a_json_string_of_its_bytes(millrace, name, record, ending, key):
    millrace.run("dedup", write(name, (record + ending) * 2), *key, "-p", "near=1", *REMOVED, *OUT)
    text = record.decode(errors="surrogateescape")
    assert json.loads(outputs()[1].decode()) == {"removed": text, "kept": text}


@pytest.mark.parametrize(
    "text, expected", [(b"", b""), (b"a\tb\n\nA B\n\n\xff\n", b"a\tb\n\n\xff\n")]
)
def test_lines_need_no_key_and_the_step_can_repeat(millrace, text, expected):
    assert (
        millrace.run("dedup", write("in", text), "-p", "near=1", "--repeat", 2).stdout == expected
    )


@pytest.mark.parametrize(
    "params, message",
    [
        ("near=80", "above 0 and at most 1"),
        ("near=", "above 0 and at most 1"),
        ("near=nan", "above 0 and at most 1"),
        ("near=0.8 order=key", "leave out -p order=key"),
        ("removed=gone", "needs -p near="),
        ("near=0.8 removed=gone", "give -o DIR"),
    ],
)
def test_wrong_parameters_are_refused(millrace, params, message):
    options = [word for param in params.split() for word in ("-p", param)]
    result = millrace.run("dedup", write("in", "a\n"), *options, status=2)
    assert message in result.stderr


def test_a_stage_runs_until_its_counter_is_zero_and_resumes_between_runs(millrace):
    job = [compile_job(CHAIN_JOBS / "halve.c", "halve.so"), write("in", "40\n3\n"), *OUT]
    job += ["-p", f"trap={UNSEEN}{Path.cwd()}/trap"]
    write("trap", "")
    millrace.run(*job, "--attempts", 1, status=1)
    Path("trap").unlink()
    millrace.run(*job, "--resume")
    assert joined(published()) == b"0\n0\n"
    assert [count > 0 for count in tasks_run(status(millrace), "map")] == [False] * 4 + [True] * 4
