"""Awkward jobs, each against an ordinary one of the same bytes. Every result is checked."""

import itertools
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bench.faults.figure import ExperimentError, Figure, Repeats, Target
from bench.inputs import Input
from bench.measure import Command, peak_memory, timed
from bench.paths import DATA, MILLRACE, OUTPUT, WORK
from bench.results import digest, output_digest
from bench.workloads import THREADS

MEMORY_MIB = 64
TIGHT = ["--memory", f"{MEMORY_MIB}M"]
TEXT = Input("text", 200)
RECORDS = Input("records", 500)
FILES, FILES_PER_FOLDER = 200_000, 1000
PARTITIONS = 10_000
RECORD_BYTES = 500_000_000


def job(*arguments: str | Path) -> Command:
    """Runs in DATA, so that the inputs' names are as long on every machine."""
    words = [str(word) for word in (MILLRACE, "run", *arguments, "-o", OUTPUT, "-j", THREADS)]
    return Command([*words, "--no-sync"], DATA)


def shell(script: str, *arguments: str | Path) -> Command:
    return Command(["sh", "-ec", script, "sh", *map(str, arguments)], DATA)


def derived(name: str, fill: Callable[[Path], None]) -> str:
    """A folder of input that is made once and kept. Returns its name, with the files cached."""
    if not (DATA / name).exists():
        print(f"Generating {DATA / name}", file=sys.stderr)
        (staged := WORK / name).mkdir()
        fill(staged)
        staged.rename(DATA / name)
    cat = ["find", str(DATA / name), "-type", "f", "-exec", "cat", "{}", "+"]
    subprocess.run(cat, stdout=subprocess.DEVNULL, check=True)
    return name


def expect(expected: str, ordered: bool) -> None:
    if (actual := output_digest(ordered)) != expected:
        raise ExperimentError(f"the result has {actual}, and should have {expected}")


def race(label: str, ours: Command, floor: Sequence[Command], bound: float, runs: int) -> Figure:
    """The floor is the sum of its commands' times. Leaves the output of `ours`."""
    pairs = [(sum(timed(part).wall for part in floor), timed(ours).wall) for _ in range(runs)]
    seconds = sorted(spent for _, spent in pairs)[runs // 2]
    ratios = [spent / least for least, spent in pairs]
    return Figure(label.format(f"{seconds:.2f} s"), ratios, Target("at most", bound))


def peak(label: str, command: Command, besides: int = 0) -> Figure:
    bound = Target("at most", MEMORY_MIB + besides // 2**20)
    mib = peak_memory(command) / 2**20
    return Figure(f"{label}: peak MiB under {MEMORY_MIB}M", [mib], bound, decimals=1)


def word_counts() -> tuple[Command, str]:
    """The ordinary job, and the digest of its result."""
    TEXT.prepare()
    timed(ordinary := job("wc", TEXT.folder))
    return ordinary, output_digest(ordered=False)


def scatter_text(folder: Path) -> None:
    lines = [line for path in TEXT.files() for line in path.read_bytes().splitlines(keepends=True)]
    cuts = [len(lines) * number // FILES for number in range(FILES + 1)]
    for number, (start, end) in enumerate(itertools.pairwise(cuts)):
        path = folder / f"{number // FILES_PER_FOLDER:03}" / f"document-{number:06}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"".join(lines[start:end]))


def measure_small_files(repeats: Repeats) -> Iterator[Figure]:
    ordinary, expected = word_counts()
    files = derived(f"small-files-{FILES}", scatter_text)
    floor = [ordinary, shell('find "$1" -type f -exec cat {} +', files)]
    yield race("wc, {}, over cat and a wc of 8 files", job("wc", files), floor, 2, repeats.runs)
    expect(expected, ordered=False)
    yield peak("wc", job("wc", files, *TIGHT))
    expect(expected, ordered=False)


def measure_partitions(repeats: Repeats) -> Iterator[Figure]:
    RECORDS.prepare()
    touch = shell('cd "$1"; seq "$2" | xargs touch', OUTPUT, str(PARTITIONS))
    for app, source, ordered in [("wc", TEXT, False), ("sort", RECORDS, True)]:
        source.prepare()
        timed(ordinary := job(app, source.folder))
        expected = output_digest(ordered)
        wide = [app, str(source.folder), "-r", str(PARTITIONS)]
        label = f"{app}, {{}}, over touch and the default -r"
        yield race(label, job(*wide), [ordinary, touch], 4, repeats.runs)
        expect(expected, ordered)
        yield peak(app, job(*wide, *TIGHT))
        expect(expected, ordered)


def join_lines(folder: Path) -> None:
    """The same words as one line and as many."""
    text = b"".join(path.read_bytes() for path in TEXT.files())
    text = (text * (RECORD_BYTES // len(text) + 1))[: RECORD_BYTES - 1]
    (folder / "lines").write_bytes(text + b"\n")
    (folder / "line").write_bytes(text.replace(b"\n", b" ") + b"\n")


def measure_big_record(repeats: Repeats) -> Iterator[Figure]:
    """One record is the work of one slot, so twice the ordinary time is par. A backup attempt may
    hold it in the other slot too."""
    TEXT.prepare()
    folder = DATA / derived("big-record", join_lines)
    line, lines = folder / "line", folder / "lines"
    timed(job("wc", lines))
    words, itself = output_digest(ordered=False), digest([line], ordered=False)
    shutil.copyfile(line, counted := WORK / "counted")
    with counted.open("r+b") as file:
        file.seek(RECORD_BYTES - 1)
        file.write(b"\t1\n")
    once = digest([counted], ordered=False)
    counted.unlink()
    for name, app, expected in [
        ("wc", ["wc"], words),
        ("sort", ["sort"], itself),
        ("uniq", ["uniq"], once),
        ("cat", ["--map", "cat", "--reduce", "cat"], itself),
    ]:
        label = f"{name}, {{}}, over the same bytes in lines"
        yield race(label, job(*app, line), [job(*app, lines)], 4, repeats.runs)
        expect(expected, ordered=False)
        yield peak(name, job(*app, line, *TIGHT), besides=THREADS * RECORD_BYTES)
        expect(expected, ordered=False)


def key_records(folder: Path) -> None:
    """The same values under keys that are all different, and under one key every other time."""
    for name, key in [("even", "substr($0, 1, 10)"), ("hot", 'NR % 2 ? "0123456789" : $1')]:
        program = f'{{ $0 = substr($0, 1, 10) "\\t" substr($0, 12); print ({key}) "\\t" $2 }}'
        with (folder / name).open("wb") as file:
            subprocess.run(["mawk", "-F\t", program, *RECORDS.files()], stdout=file, check=True)


def measure_hot_key(repeats: Repeats) -> Iterator[Figure]:
    """No fold helps here: every value reaches the reducer."""
    RECORDS.prepare()
    folder = DATA / derived("hot-key", key_records)
    app = ["--map", "cat", "--reduce", "cat"]
    expected = digest([folder / "hot"], ordered=False)
    for name, options in {"hashed": TIGHT, "sorted": [*TIGHT, "--sorted"]}.items():
        hot, even = (job(*app, folder / keys, *options) for keys in ("hot", "even"))
        yield race(f"{name}, {{}}, over distinct keys", hot, [even], 2, repeats.runs)
        expect(expected, ordered=False)
        yield peak(name, hot)
