"""The arm64 build, under qemu, gives the same bytes as this machine's."""

import gzip
import json
import sys
from pathlib import Path

import pytest
from support.build import BUILD, ROOT
from support.files import write
from support.runner import Job

ARM64 = BUILD / "arm64"
EMULATED = [Path(__file__).with_name("emulate.sh"), ARM64 / "root"]
# The runner's next word is this machine's program.
INSTEAD = [*EMULATED, "sh", "-c", 'shift; exec "$0" "$@"', ARM64 / "bin" / "millrace"]
COMMON = ["-r", 3, "-j", 2, "--split-size", "64K", "--no-sync"]
STATISTICS = "count,sum(price),mean(price),stddev(price),p90(price),distinct(note)"

JOBS = {
    "words": ["wc", "text.gz"],
    "a sort": ["sort", "text", "--compress", "zst"],
    "a pattern": ["grep", "text", "-p", r"pattern=é\w* ж"],
    "commands": ["text", "--map", "tr ' ' '\\n'", "--reduce", "uniq -c"],
    "a job.c": [ROOT / "apps" / "wc.c", "text"],
    "statistics": ["group", "sales.csv", "-p", "key=shop", "-p", f"show={STATISTICS}"],
    "a chain": ["join", "sales.csv", "shops.csv", "-p", "key=shop", "--then", "sort"]
    + ["-p", "key=price:nr,note", "-r", 2, "--output-format", "jsonl"],
    "near-duplicates": ["dedup", "pages.jsonl", "-p", "key=text", "-p", "near=0.7"],
}


def parts(folder):
    found = [path.read_bytes() for path in sorted(Path(folder).glob("part-*"))]
    assert any(found)
    return found


@pytest.fixture(autouse=True)
def inputs(workdir, rng):
    """Bytes over 127 are everywhere, since a char is unsigned on arm64."""
    words = ["".join(rng.choices("abcdeéßж水", k=rng.randint(1, 12))) for _ in range(2000)]
    lines = [" ".join(rng.choices(words, k=20)) for _ in range(800)]
    text = write("text", "".join(f"{line}\n" for line in lines))
    write("text.gz", gzip.compress(Path(text).read_bytes()))
    pages = lines[:100] + [f"{line} too" for line in lines[:50]]
    write("pages.jsonl", "".join(json.dumps({"text": page}) + "\n" for page in pages))
    shops = sorted(set(words[:20]))
    write("shops.csv", "shop,rank\n" + "".join(f"{shop},{len(shop)}\n" for shop in shops))
    sales = [
        f'{rng.choice(shops)},{rng.uniform(-99, 99):.{rng.randint(1, 9)}g},"{word}, ""new"""\n'
        for word in words * 2
    ]
    write("sales.csv", "shop,price,note\n" + "".join(sales))


def test_commands_run_on_arm64_too(millrace):
    job = ["shops.csv", "--map", "uname -m", "-r", 0]
    assert millrace.run(*job, under=INSTEAD).stdout == b"aarch64\n"


@pytest.mark.parametrize("name", JOBS)
def test_a_job_gives_the_same_parts(millrace, name):
    millrace.run(*COMMON, *JOBS[name], "-o", "native")
    millrace.run(*COMMON, *JOBS[name], "-o", "arm64", under=INSTEAD)
    assert parts("arm64") == parts("native")


def test_pages_may_have_64_kib(millrace):
    """As on some arm64 kernels. Records this large are mapped from their runs.

    qemu 7.2 maps only 4 KiB of the loader's last page, and any preloaded library may need the rest.
    So there is no -o, with which commands would be observed.
    """
    large_pages = {"under": INSTEAD, "env": {"QEMU_PAGESIZE": "65536"}}
    probe = ["shops.csv", "--map", "getconf PAGESIZE", "-r", 0]
    assert millrace.run(*probe, **large_pages).stdout == b"65536\n"
    lines = [b"%02d" % (n * 7 % 30) * 1_000_003 + b"\n" for n in range(30)]
    job = ["sort", write("long", b"".join(lines)), "--memory", "64M", "-j", 1, "-r", 1]
    assert millrace.run(*job, **large_pages).stdout == b"".join(sorted(lines))


@pytest.mark.parametrize("name", ["words", "statistics"])
def test_it_reduces_the_map_output_of_this_machine(millrace, name):
    job = [*COMMON, *JOBS[name], "-o", "out", "--incremental"]
    millrace.run(*job)
    expected = parts("out")
    for part in Path("out").glob("part-*"):
        part.unlink()
    millrace.run(*job, under=INSTEAD)
    maps = json.loads(millrace.run("out", "--json", verb="status").stdout)["phases"]["map"]
    assert maps["resumed"] == maps["tasks"] > 0
    assert parts("out") == expected


def test_python_gives_the_same_records(millrace):
    script = """import millrace as mr
words = mr.read("text").flat_map(str.split).map(lambda word: (word[0], -len(word)))
print(sorted(words.fold("min").collect()))"""

    def printed(build, *under):
        env = {"PYTHONPATH": str(build / "python"), "TMPDIR": str(millrace.tmpdir)}
        job = Job([*map(str, under), sys.executable, "-c", script], env, None, None, ())
        millrace.callback(job.close)
        return job.wait().stdout

    expected = printed(BUILD)
    assert "('ж', -12)" in expected.decode()
    assert printed(ARM64, *EMULATED) == expected
