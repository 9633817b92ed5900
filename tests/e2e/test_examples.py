"""Each job in examples/, run by its own script, against an independent answer."""

import gzip
import itertools
import json
import math
import os
import re
import signal
from collections import Counter, defaultdict
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from support import duckdb
from support.build import PROGRAM, ROOT
from support.files import sorted_lines, write
from support.runner import Job
from support.steps import joined, published

WORDS = ["mill", "race", "Wheel", "weir", "the", "grain", "öl", "水"]


def start(millrace, command, **variables):
    env = {"PATH": f"{PROGRAM.parent}:{os.defpath}", "TMPDIR": str(millrace.tmpdir), **variables}
    with open(os.devnull) as nothing:
        job = Job(list(map(str, command)), {**os.environ, **env}, nothing, None, ())
    millrace.callback(job.close)
    return job


@pytest.fixture
def example(millrace):
    """Runs an example on lines in about three map tasks, and returns its lines as fields."""

    def run(name, lines, *options):
        text = "".join(line + "\n" for line in lines)
        command = [ROOT / "examples" / name / "job.sh", "run", write("the input", text)]
        command += ["-o", "out", "--no-sync", "--split-size", len(text) // 2 + 1, *options]
        assert "warning" not in start(millrace, command).wait().stderr
        return [line.decode().split("\t") for line in sorted_lines("out")]

    return run


def as_rows(counts):
    return sorted([key, str(count)] for key, count in counts.items())


def test_pagerank(example, rng):
    links = [(f"p{rng.randrange(30)}", f"p{rng.randrange(40)}") for _ in range(200)]
    degrees = Counter(source for source, _ in links)
    # Rank that leaks from pages with no links only scales the answer, so scaling undoes it.
    ranks = dict.fromkeys(itertools.chain(*links), 1.0)
    for _ in range(200):
        old, ranks = ranks, dict.fromkeys(ranks, 0.15)
        for source, target in links:
            ranks[target] += 0.85 * old[source] / degrees[source]
    scale = len(ranks) / sum(ranks.values())
    rows = example("pagerank", ["# a comment", *map("\t".join, links)], "-r", 2)
    assert [page for page, _ in rows] == sorted(ranks)
    for page, rank in rows:
        assert float(rank) == pytest.approx(ranks[page] * scale, rel=2e-4)


def test_ngrams(example, rng):
    n = rng.randint(1, 4)
    lines = [rng.choices(WORDS, k=rng.randrange(9)) for _ in range(200)]
    counts = Counter(" ".join(line[i : i + n]) for line in lines for i in range(len(line) - n + 1))
    text = [rng.choice([" ", ", ", "\t1"]).join(line) for line in lines]
    assert example("ngrams", text, "-p", f"n={n}") == as_rows(counts)


def test_kmers(example, rng):
    k = rng.randint(1, 12)
    reads = ["".join(rng.choices("ACGT" * 5 + "acgtN", k=rng.randint(1, 60))) for _ in range(100)]
    kmers = re.findall(f"(?=([ACGT]{{{k}}}))", " ".join(reads).upper())
    complement = str.maketrans("ACGT", "TGCA")
    counts = Counter(min(kmer, kmer[::-1].translate(complement)) for kmer in kmers)
    fastq = [f"@GATTACA\n{read}\n+\n{rng.choice('@+A') * len(read)}" for read in reads]
    assert example("kmers", fastq, "-p", f"k={k}") == as_rows(counts)


def test_sessions(example, rng):
    log, expected = ["not a request"], []
    for client in ["1.1", "1.10", *(f"192.0.2.{n}" for n in range(20))]:
        time = rng.randrange(900_000_000, 4_200_000_000)
        for _ in range(rng.randint(1, 4)):
            time += rng.choice([601, 40 * 86400])
            start, paths = time, [f"/{rng.randrange(99)}" for _ in range(rng.randint(1, 5))]
            for place, path in enumerate(paths):
                time += rng.choice([1, 45, 600]) if place else 0
                zone = timezone(timedelta(minutes=rng.choice([0, -210, 345, -480])))
                stamp = datetime.fromtimestamp(time, zone).strftime("%d/%b/%Y:%H:%M:%S %z")
                log.append(f'{client} - - [{stamp}] "GET {path} HTTP/1.1" 200 5')
            expected.append([client, start, time - start, len(paths), paths[0], paths[-1]])
    rng.shuffle(log)
    rows = example("sessions", log, "-p", "gap=600", "-r", 2)
    assert rows == sorted(list(map(str, row)) for row in expected)


def response(url, html, status=200):
    """A WARC record in a gzip member of its own, of a page in Latin-1."""
    head = f"HTTP/1.1 {status} OK\r\nContent-Type: text/html; charset=latin-1\r\n\r\n"
    block = (head + html).encode("latin-1")
    fields = f"WARC-Type: response\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2024-05-01T00:00:00Z"
    start = f"WARC/1.1\r\n{fields}\r\nContent-Length: {len(block)}\r\n\r\n"
    return gzip.compress(start.encode() + block + b"\r\n\r\n")


def test_corpus(millrace, fault, rng):
    def prose(common):
        return " ".join(f"{common} é{rng.randrange(10**9)}" for _ in range(60))

    kept = {
        f"{lang}/{n}": prose(word)
        for lang, word in [("en", "the"), ("de", "und")]
        for n in range(11)
    }
    rejected = {
        "duplicates": kept["en/3"] + " reprinted",
        "not_a_page": prose("the"),
        "too_short": "the end",
        "repetitive": "the mill " * 30,
        "unknown_language": prose("xyz"),
    }
    pages = [
        response(url, f"<script>x</script><p>{text}</p>", 404 if url == "not_a_page" else 200)
        for url, text in (kept | rejected).items()
    ]
    for number in range(3):
        write(f"crawl/{number}.warc.gz", b"".join(pages[9 * number : 9 * number + 9]))

    def run(folder, *options, under=(), status=0):
        command = [*under, ROOT / "examples/corpus/job.sh", "run", "crawl", "-o", folder, *options]
        return start(millrace, [*command, "--no-sync"], SHARD_RECORDS="4").wait(status)

    run("whole", "--split-size", "1M")
    shards = duckdb.query("FROM read_parquet('whole/lang=*/*.parquet', filename = true)")
    assert {row["url"]: row["text"] for row in shards} == kept
    assert all(row["url"].startswith(row["lang"]) for row in shards)
    assert sorted(Counter(row["filename"] for row in shards).values()) == [3, 3, 4, 4, 4, 4]
    assert [row["url"] for row in shards if row["lang"] == "en"] != list(kept)[:11]
    files = published("whole")
    for name in rejected:
        (record,) = map(json.loads, joined(files, name).splitlines())
        assert record.get("removed", record)["url"] == name

    for call, paths in [("unlink", "*/shuffle/map-*"), ("rename", "*.named/too_short")]:
        kill = fault(call, "kill", paths)
        run("killed", "--sequential", under=kill.under, status=-signal.SIGKILL)
        assert not Path("killed/_SUCCESS").exists()
    run("killed")
    assert published("killed") == files


def test_tf_idf(example, rng):
    texts = {f"doc {n}": rng.choices(WORDS, k=rng.randrange(12)) for n in range(40)}
    expected = {}
    for name, words in texts.items():
        for word in words:
            rarity = math.log(len(texts) / sum(word in other for other in texts.values()))
            expected[name, word.lower()] = words.count(word) / len(words) * rarity
    rows = example("tf-idf", [f"{name}\t{', '.join(words)}" for name, words in texts.items()])
    assert len(rows) == len(expected)
    scores = {(name, word): float(score) for name, word, score in rows}
    assert scores == pytest.approx(expected, rel=1e-5)


def test_reverse_links(example, rng):
    site, pages, sources = "https://a.example/docs/", [], defaultdict(set)
    forms = ['<a href="{}">', "<A id=x HREF='../docs/{}#top'>", f"<a href={site}{{}}>"]
    for source in range(30):
        html = '<!-- <a href="old"> --><link href="a.css"><a href="mailto:x"><a href="//["><a>'
        for target in rng.choices(range(40), k=rng.randrange(8)):
            html += rng.choice(forms).format(target) + "text</a>\n"
            if target != source:
                sources[f"{site}{target}"].add(f"{site}{source}")
        pages.append(json.dumps({"url": f"{site}{source}", "html": html}))
    expected = sorted([target, *sorted(urls)] for target, urls in sources.items())
    assert example("reverse-links", pages, "-r", 2) == expected


@pytest.mark.parametrize("name", ["pagerank", "tf-idf"])
def test_a_counter_is_passed_even_with_no_input(example, name):
    assert example(name, []) == []
