"""Wrong arguments, failures and interrupts."""

import os
import signal
from pathlib import Path

import millrace as mr
import pytest
from millrace._options import respell

import scripts


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda d: mr.read(), ValueError, "at least one"),
        (lambda d: mr.read(3), TypeError, "not int"),
        (lambda d: mr.read("a", format="xls"), ValueError, "format=.*xls"),
        (lambda d: d.write("out", format="typed"), ValueError, "is not csv, tsv"),
        (lambda d: mr.read("a", seperator=";"), TypeError, "did you mean 'separator'"),
        (lambda d: mr.read("a", header="yes"), TypeError, "True or False"),
        (lambda d: d.map("len"), TypeError, "not str"),
        (lambda d: d.reduce(lambda values: 1), TypeError, r"lambda\(key, values\)"),
        (lambda d: d.map(len, slots=0), ValueError, "at least 1"),
        (lambda d: d.map_batches(len, size=1.5), TypeError, "size must be an int"),
        (lambda d: d.filter(len, rejects="../x"), ValueError, "rejects"),
        (lambda d: d.fold("mean"), ValueError, "'sum', 'count'"),
        (lambda d: d.group("k", n="average(x)"), ValueError, "no statistic"),
        (lambda d: d.join("b.csv"), TypeError, "takes a Dataset"),
        (lambda d: d.join(d, how="outer"), ValueError, "'full'"),
        (lambda d: d.dedup(near=80), ValueError, "at most 1"),
        (lambda d: d.take(-1), ValueError, "negative"),
        (lambda d: d.write("out", resum=True), TypeError, "did you mean 'resume'"),
        (lambda d: d.write("out", memory="lots"), ValueError, "memory="),
        (lambda d: d.write("out", header=True), TypeError, r"give it to read\(\)"),
        (lambda d: d.write("out", resume=True, overwrite=True), ValueError, "resume=True or"),
        (lambda d: d.collect(resume=True), TypeError, r"give it to write\(\)"),
    ],
)
def test_a_wrong_argument_is_refused_at_the_call(call, error, words):
    with pytest.raises(error, match=words):
        call(mr.read("absent.txt"))
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("give --overwrite to replace it", "give overwrite=True to replace it"),
        ("give --header or --no-header", "give header=True or header=False"),
        ("give --skip-bad-records N", "give skip_bad_records=N"),
        ("as in --encoding windows-1252", "as in encoding='windows-1252'"),
        ("give --escape '\\'", "give escape='\\\\'"),
        (
            "a longer --task-timeout, or more slots with -j or",
            "a longer task_timeout=, or more slots with slots= or",
        ),
        ('give --null "--resume"', "give null='--resume'"),
        ("to go on: millrace run 1.pystep a --resume", "to go on, run it again with resume=True"),
        ('"--resume" in `grep -o x`, a--resume --other', None),
        ("a.txt:3: ValueError: give --resume", None),
        ("  | ValueError: give --resume", None),
    ],
)
def test_advice_is_spelt_as_keywords(said, meant):
    assert respell(said) == (meant or said)


def test_a_failure_names_the_record_and_has_the_traceback(capfd):
    def parse(line):
        if not line.isdigit():
            raise ValueError("try --resume")
        return int(line)

    Path("a.txt").write_text("1\n2\nthree\n")
    with pytest.raises(mr.JobError) as failure:
        mr.read("a.txt").map(parse).write("out", attempts=1)
    message = str(failure.value)
    for words in ("a.txt:3", "in parse", "ValueError: try --resume", "skip_bad_records=N"):
        assert words in message
    assert "a.txt:3" not in capfd.readouterr().err
    assert mr.read("a.txt").map(parse).write("out", overwrite=True, skip_bad_records=1).paths


STALLS = """
    import os, sys, time

    def stall(line):
        if line == "b" and not os.path.exists("go"):
            open("stalled", "w").close()
            time.sleep(600)
        return line

    dataset = mr.read("a.txt", "b.txt", split_size=2).map(stall)
    try:
        if sys.argv[1] == "write":
            dataset.write("out", slots=1, resume=True)
        else:
            dataset.collect()
    except KeyboardInterrupt:
        print("interrupted")
"""


def stalled_script(millrace, action):
    Path("a.txt").write_text("a\n")
    Path("b.txt").write_text("b\n")
    job = scripts.start(millrace, STALLS, action)
    scripts.wait_until(Path("stalled").exists)
    return job


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupt_stops_the_job_and_keeps_its_work(millrace, send):
    job = stalled_script(millrace, "write")
    send(job.pid, signal.SIGINT)
    result = job.wait()
    assert result.stdout == b"interrupted\n"
    assert "run it again with resume=True" in result.stderr
    assert millrace.temp_files() == []
    Path("go").touch()
    assert "resumed: 1 map" in scripts.start(millrace, STALLS, "write").wait().stderr


def test_a_killed_script_leaves_nothing(millrace):
    job = stalled_script(millrace, "collect")
    os.kill(job.pid, signal.SIGKILL)
    job.wait(-signal.SIGKILL)
    scripts.wait_until(lambda: millrace.temp_files() == [])


def test_a_dropped_iterator_leaves_nothing(millrace):
    Path("a.txt").write_text("a line\n" * 200_000)
    source = """
        import os, tempfile

        for line in mr.read("a.txt"):
            break
        print(line, os.listdir(tempfile.gettempdir()))
        kept = iter(mr.read("a.txt"))
        next(kept)
    """
    result = scripts.start(millrace, source).wait()
    assert (result.stdout, result.stderr) == (b"a line []\n", "")
    scripts.wait_until(lambda: millrace.temp_files() == [])


def test_a_take_that_fails_leaves_nothing(millrace):
    Path("a.jsonl").write_text('{"n": 1}\n{"n": "x"}\n')
    source = 'mr.read("a.jsonl").select(where="n > 0").take(2)'
    stderr = scripts.start(millrace, source).wait(1).stderr
    assert "millrace.JobError: " in stderr and "a.jsonl:2" in stderr
    assert "is kept" not in stderr
    assert millrace.temp_files() == []
