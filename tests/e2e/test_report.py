"""`millrace report` and `millrace logs`. tests/page has what a browser makes of the report."""

import json
import os
import re
from pathlib import Path

import pytest
from support.files import visible, write

FAILS_ONCE = "echo trying >&2; mkdir tried 2>/dev/null && exit 3; cat"


def limit(millrace):
    sentence = millrace.run("out", verb="report").stdout.decode()
    assert sentence.count("\n") == 1
    assert feed()["limit"]["sentence"] == sentence.strip()
    return sentence


def feed(path="out/_report.html"):
    page = Path(path).read_text()
    return json.loads(re.search(r'<script id="feed"[^>]*>(.*?)</script>', page, re.DOTALL)[1])


def attempts():
    return [event for event in feed()["events"] if event["type"] == "attempt"]


@pytest.fixture
def files():
    for name in "abcd":
        write(f"in/{name}", f"{name}\n".encode())
    return ["in", "--split-size", 2, "-j", 2, "-o", "out", "--no-sync", "--no-backups"]


def test_a_slow_mapper_is_user_code(millrace, files):
    millrace.run("--map", "sleep 0.5; cat", *files)
    assert "limited by user code" in limit(millrace)


SLOW_LINE = b"a" * 3000 + b"\n"
SLOW_GREP = ["grep", "-p", "pattern=^(a*)a*[^a]\\1"]  # It backtracks over every line.


def test_a_built_in_is_not_user_code(millrace):
    millrace.run(*SLOW_GREP, write("in", SLOW_LINE * 400), "-j", 1, "-o", "out", "--no-sync")
    assert "limited by CPU" in limit(millrace)


def test_a_decoder_is_user_code_even_for_a_built_in(millrace, files):
    millrace.run("wc", "--decode", "sleep 0.3; cat", *files)
    assert "limited by user code" in limit(millrace)


def test_slow_writes_are_the_disk(millrace, files, fault):
    disk = fault("create write close", "delay", paths="*/map-*", for_good=True)
    millrace.run("wc", *files, under=disk.under)
    assert "limited by disk" in limit(millrace)


def test_a_hot_key_is_skew(millrace):
    write("in", b"hot\n" * 1000 + b"".join(b"%d\n" % n for n in range(20)))
    reducer = "n=$(wc -l); sleep $((n / 500)); echo $n"
    millrace.run("--reduce", reducer, "in", "-r", 4, "-j", 2, "-o", "out", "--no-backups")
    assert re.search(r'limited by skew: reduce \d, with the key "hot"', limit(millrace))


def test_slow_failures_are_retries(millrace, files):
    mapper = 'read name; mkdir "tried-$name" 2>/dev/null && { sleep 0.7; exit 3; }; echo "$name"'
    millrace.run("--map", mapper, *files)
    assert "limited by retries: 4 attempts" in limit(millrace)
    assert sum(each.get("retry", False) for each in attempts()) == 4


def test_a_failed_job_has_a_report_in_which_names_stay_text(millrace):
    name = os.fsdecode(b"<!--<script>\xff\x1b[2J")
    write(name, b"a\n")
    mapper = r"printf '</script>\xfe\033[31m\n' >&2; exit 3"
    millrace.run("--map", mapper, name, "-o", "out", "--name", name, "--attempts", 2, status=1)
    assert "This failed job was limited by retries" in limit(millrace)
    shown = r"<!--<script>\xff\x1b[2J"
    assert [(each["input"], each["stderr"]) for each in attempts()] == [
        (shown, "</script>\\xfe\\x1b[31m\n")
    ] * 2
    assert json.loads(millrace.run("out", "--json", verb="status").stdout)["name"] == shown
    logs = millrace.run("out", verb="logs").stdout.decode()
    assert shown in logs and "\x1b" not in logs


def test_a_timeout_is_marked_as_one(millrace):
    write("in", b"a\n")
    job = ["--map", "sleep 60", "in", "-o", "out", "--task-timeout", 0.2, "--attempts", 1]
    millrace.run(*job, status=1)
    limit(millrace)
    assert [each["outcome"] for each in attempts()] == ["timed out"]


def test_a_report_goes_where_it_is_told_and_is_never_input(millrace, files):
    millrace.run("wc", *files)
    millrace.run("out", verb="report")
    millrace.run("out", "-o", "a.html", verb="report")
    page = Path("out/_report.html").read_bytes()
    assert Path("a.html").read_bytes() == page == millrace.run("out", "-o-", verb="report").stdout
    assert millrace.run("sum", "out").stdout == b"a\t1\nb\t1\nc\t1\nd\t1\n"
    assert "no/a" in millrace.run("out", "-o", "no/a", verb="report", status=1).stderr


@pytest.mark.parametrize("path", ["out/part-00000", "out/../out/page.html"])
def test_a_report_may_not_pass_for_a_part(millrace, files, path):
    millrace.run("wc", *files)
    before = visible("out")
    assert (
        "start its name with _" in millrace.run("out", "-o", path, verb="report", status=2).stderr
    )
    assert visible("out") == before


def test_overwriting_removes_the_reports_of_the_job_before(millrace, files):
    millrace.run("wc", *files)
    millrace.run("out", verb="report")
    millrace.run("out", "--trace", verb="report")
    millrace.run("uniq", *files, "--overwrite")
    assert [path.name for path in Path("out").glob("_*")] == ["_SUCCESS"]


def test_a_trace_has_a_slice_for_each_attempt_of_a_chain(millrace, files):
    millrace.run("--map", FAILS_ONCE, *files, "--then", "wc")
    millrace.run("out", "--trace", "t.json", verb="report")
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert sum(event["name"].endswith(": failed") for event in slices) == 1
    assert sum(event["name"].endswith(", retry") for event in slices) == 1
    assert slices[-1]["name"] == "reduce 0"
    threads = {(e["pid"], e["tid"]) for e in events if e["name"] == "thread_name"}
    assert {(event["pid"], event["tid"]) for event in slices} <= threads
    for thread in threads:
        own = [event for event in slices if (event["pid"], event["tid"]) == thread]
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in zip(own, own[1:], strict=False))


def test_a_torn_history_gives_what_is_whole(millrace, files):
    millrace.run("wc", *files)
    history = Path("out/.millrace/history")
    history.write_bytes(history.read_bytes()[:-3])
    limit(millrace)
    assert [each["phase"] for each in attempts()] == ["map"] * 4


@pytest.mark.parametrize("verb", ["report", "logs"])
def test_a_folder_with_no_job_is_named(millrace, verb):
    assert "no job has run in nowhere" in millrace.run("nowhere", verb=verb, status=1).stderr


def test_logs_show_each_attempt_and_can_be_narrowed(millrace, files):
    millrace.run("--map", FAILS_ONCE, "--reduce", "echo reducing >&2; cat", *files, "--then", "wc")

    def logs(*words):
        return millrace.run("out", *words, verb="logs").stdout.decode()

    assert logs().count("trying\n") == 5 and logs().count("reducing\n") == 1
    assert re.fullmatch(r"==> reduce 0 on worker 1: done .*\nreducing\n", logs("reduce"))
    assert re.fullmatch(r"==> map 3 \(in/d\) .*\ntrying\n", logs("map", 3))
    assert re.fullmatch(r"==> map \d .*failed .*\ntrying\n.*status 3.*\n", logs("--failed"))
    assert "millrace logs out" in millrace.run("out", "maps", verb="logs", status=2).stderr


def test_logs_keep_those_of_the_run_before_a_resume(millrace):
    write("in", b"a\n")
    job = ["--map", FAILS_ONCE, "in", "-o", "out", "--attempts", 1, "--resume"]
    millrace.run(*job, status=1)
    millrace.run(*job)
    assert millrace.run("out", verb="logs").stdout.count(b"trying\n") == 2


def test_what_a_plugin_prints_is_passed_on_and_logged(millrace, plugin):
    write("in", b"good\nbad\n")
    job = millrace.run(plugin("chatty"), "in", "-o", "out", "--attempts", 1, status=1)
    logs = millrace.run("out", verb="logs").stdout.decode()
    for text in (job.stderr, logs):
        assert "out good\nerr good on 2\nout bad\nerr bad on 2\n" in text
        assert "Assertion" in text and "SIGABRT" in text


def test_a_plugin_may_flood_or_reopen_its_streams(millrace, plugin):
    write("in", b"hush\nflood\n")
    job = millrace.run(plugin("chatty"), "in", "-o", "out")
    assert job.stderr.count("of a flood\n") == 100000 and "out flood" not in job.stderr
    logs = millrace.run("out", verb="logs").stdout
    assert logs.endswith(b"line 99999 of a flood\n") and b"keeps only 1 MiB" in logs
    assert len(logs) < 1.2 * 2**20


def test_a_killed_job_shows_what_was_running(millrace, plugin, gate):
    write("in", b"map\n")
    job = millrace.start(plugin("gated"), "in", "-o", "out", *gate.args)
    gate.wait(job, "map")
    while not json.loads(millrace.run("out", "--json", verb="status").stdout).get("running"):
        assert job.process.poll() is None
    job.kill()
    assert "user code" not in limit(millrace)
    assert [each["outcome"] for each in attempts()] == ["cancelled"]


def test_a_resume_with_nothing_to_do_keeps_the_history(millrace, files):
    millrace.run("wc", *files)
    millrace.run("wc", *files, "--resume")
    limit(millrace)
    assert len(attempts()) == 5


def test_an_only_reduce_that_is_one_key_is_skew(millrace):
    write("in", b"hot\n" * 1000)
    millrace.run("--reduce", "sleep 1; wc -l", "in", "-j", 2, "-o", "out", "--no-sync")
    assert "limited by skew" in limit(millrace)
