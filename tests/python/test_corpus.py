"""crawl_job.py gives the right corpus, and the same bytes however often it is killed."""

import gzip
import importlib.util
import json
import random
import runpy
from collections import Counter
from pathlib import Path

import millrace as mr
import pytest

import scripts

JOB = Path(__file__).with_name("crawl_job.py")
FORMAT = "parquet" if importlib.util.find_spec("pyarrow") else "jsonl"
PAGES = 300


def warc_record(url, body):
    block = f"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n{body}"
    headers = f"WARC-Type: response\r\nWARC-Target-URI: {url}\r\nContent-Length: {len(block)}"
    headers += "\r\nContent-Type: application/http; msgtype=response"
    return gzip.compress(f"WARC/1.0\r\n{headers}\r\n\r\n{block}\r\n\r\n".encode())


def make_inputs(seed=1):
    """Returns the documents that should be kept, in order, and how many should be rejected."""
    rng, kept, rejected, texts = random.Random(seed), [], 0, []
    Path("crawl").mkdir()
    Path("blocked.csv").write_text("domain\nsite0.test\n")
    Path("q.bin").write_text("fine\n")
    for number in range(PAGES):
        words = [rng.choice(["fine", "fine", "poor"]), *(f"w{rng.random()}" for _ in range(40))]
        texts.append(rng.choice(texts) if number % 7 == 6 else " ".join(words))
        domain, lang, text = f"site{number % 5}.test", rng.choice(["en", "de"]), texts[-1]
        with open(f"crawl/{number // 100}.warc.gz", "ab") as file:
            file.write(warc_record(f"http://{domain}/{number}", f"{lang} {text}"))
        if domain == "site0.test":
            continue
        if text.startswith("poor"):
            rejected += 1
        elif all(doc["text"] != text for doc in kept):
            kept.append({"domain": domain, "lang": lang, "text": text, "q": 0.75})
    return kept, rejected


def files_of(folder):
    parts = Path(folder).glob("[a-z]*/part-*")
    return {str(path.relative_to(folder)): path.read_bytes() for path in parts}


def start(millrace, folder):
    source = f"import runpy; runpy.run_path({str(JOB)!r}, run_name='__main__')"
    return scripts.start(millrace, source, folder, f"format={FORMAT}")


def test_the_corpus_is_right(millrace):
    kept, rejected = make_inputs()
    assert start(millrace, "corpus").wait().stdout == b"{'pages': %d}\n" % PAGES
    by_text = {doc["text"]: doc for doc in mr.read("corpus")}
    assert by_text == {doc["text"]: doc for doc in kept}
    assert mr.read("corpus/low_quality").count() == rejected

    docs = runpy.run_path(str(JOB))["docs"]
    assert docs.take(5) == kept[:5]
    assert docs.group("domain", n="count", q="mean(q)").collect() == [
        {"domain": domain, "n": n, "q": 0.75}
        for domain, n in sorted(Counter(doc["domain"] for doc in kept).items())
    ]


@pytest.mark.large
def test_kills_change_no_byte(millrace):
    make_inputs()
    start(millrace, "calm").wait()
    kills = 0
    for step in range(1, 6):
        job = start(millrace, "killed")

        def has_reached(step=step):
            status = millrace.run("killed", "--json", verb="status", status=None).stdout
            return (json.loads(status or "{}").get("chain") or {}).get("step", 0) >= step

        scripts.wait_until(lambda job=job: job.process.poll() is not None or has_reached())
        if job.process.poll() is None:
            job.kill()
            kills += 1
    assert start(millrace, "killed").wait().stdout == b"{'pages': %d}\n" % PAGES
    assert kills > 0
    assert files_of("killed") == files_of("calm") != {}
