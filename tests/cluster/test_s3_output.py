"""An output folder on S3: publishing, what is left behind, resuming and workers."""

import json
import signal
import threading
from pathlib import Path

import pytest
from support import processes
from support.build import SANITIZED
from support.cluster import wait_for_message, wait_until
from support.cues import Cues
from support.files import join_lines, numbered_lines, parts, visible, write
from support.s3 import free_port
from support.s3_proxy import refusal

from bench.processes import pss

TEXT = join_lines(numbered_lines(20_000))


@pytest.fixture
def cues(millrace):
    return millrace.enter_context(Cues())


@pytest.fixture
def out(bucket):
    return ["-o", bucket.url("out")]


@pytest.fixture
def three_reduces(plugin, bucket, out):
    """The arguments of a job of one map and three reduces, each with one cue, in turn."""
    options = ["-r", 3, "-j", 1, "-p", "cue=tasks", "--attempts", 1]
    return [plugin("cued"), bucket.put("in", "a b c d e f g h i j k l\n"), *options, *out]


def hold_last_reduce(millrace, cues, args):
    job = millrace.start(*args)
    for name in ["map", "reduce", "reduce"]:
        cues.next(job, name).go()
    return job, cues.next(job, "reduce")


def check_three_reduces(bucket):
    result = bucket.contents("out")
    assert list(result) == ["_SUCCESS", "part-00000", "part-00001", "part-00002"]
    assert sorted(b"".join(result.values()).split()) == sorted(
        b"a b c d e f g h i j k l".split() + [b"1"] * 12
    )
    assert bucket.uploads("out") == []


@pytest.mark.parametrize(
    "args",
    [
        ["uniq", "-r", 3],
        ["sort", "-r", 2, "--compress", "gz"],
        ["grep", "-p", "pattern=^00000", "--split-size", "50K"],  # Most parts are empty.
        ["--map", "cat", "--reduce", "wc -l", "-r", 2, "--sequential"],
    ],
    ids=["hashed", "compressed", "map-only", "sequential"],
)
def test_the_parts_are_those_of_a_local_run(millrace, bucket, args):
    write("in", TEXT)
    millrace.run(*args, "in", "-o", "local")
    millrace.run(*args, "in", "-o", bucket.url("a +=ü/out/"))
    assert bucket.contents("a +=ü/out") == visible("local")
    assert bucket.uploads("a +=ü/out") == []
    assert sorted(map(str, Path().iterdir())) == ["in", "local"]


def summed_pss(job):
    return sum(pss(process.pid) for process in processes.live_processes(job.pid))


def test_a_part_larger_than_memory_goes_in_pieces(millrace, minio, bucket, out):
    lines = [b"%099d" % number for number in range(520_000)]
    url = bucket.put("in", join_lines(lines[::-1]))
    job = millrace.start("sort", url, "-r", 1, "-j", 8, "--memory", "48M", *out)
    samples = []
    wait_until(job, lambda: samples.append(summed_pss(job)) or job.process.poll() is not None)
    job.wait()
    assert SANITIZED or max(samples) <= 48 << 20
    assert minio.ask("HEAD", f"/{bucket.name}/out/part-00000").headers["ETag"].endswith('-4"')
    assert bucket.contents("out")["part-00000"] == join_lines(lines)


@pytest.mark.parametrize(("memory", "children"), [(48, 0), (64, 2), (128, 4)])
def test_the_children_that_publish_fit_the_memory(millrace, bucket, proxy, out, memory, children):
    lines = [b"%099d" % number for number in range(700_000)]
    together = threading.Barrier(max(children, 1))
    samples = []

    def complete(request):
        together.wait(timeout=60)
        first = [p for p in job.descendants().values() if p.parent == job.pid]
        samples.append((summed_pss(job), len(first) - 1))  # Less the worker.
        together.wait(timeout=60)
        return proxy.forward(request)

    proxy.spoil("complete", complete, times=together.parties)
    write("in", join_lines(lines[::-1]))
    job = millrace.start("sort", "in", "-r", 16, "-j", 8, "--memory", f"{memory}M", *out)
    job.wait()
    print(samples)
    assert {count for _, count in samples} == {children}
    assert SANITIZED or max(samples)[0] <= memory << 20
    assert b"".join(data for _, data in sorted(bucket.contents("out").items())) == join_lines(lines)


def test_a_result_is_replaced_only_when_asked_and_success_comes_last(millrace, bucket, proxy, out):
    write("in", TEXT)
    millrace.run("uniq", "in", "-r", 4, *out)
    bucket.put("out/notes", "mine")
    assert "already holds a result" in millrace.run("wc", "in", *out, status=1).message

    proxy.requests.clear()
    millrace.run("uniq", "in", "-r", 2, *out, "--overwrite")
    visible_steps = [r for r in proxy.requests if r.action in ("put", "delete", "complete")]
    assert [(r.action, Path(r.path).name) for r in visible_steps if "/." not in r.path] == [
        ("delete", "_SUCCESS"),
        ("delete", "part-00002"),
        ("delete", "part-00003"),
        ("complete", "part-00000"),
        ("complete", "part-00001"),
        ("put", "_SUCCESS"),
    ]
    assert list(bucket.contents("out")) == ["_SUCCESS", "notes", "part-00000", "part-00001"]

    proxy.requests.clear()
    assert "every task is done" in millrace.run("uniq", "in", "-r", 2, *out, "--resume").stderr
    assert not proxy.seen("delete") + proxy.seen("put") + proxy.seen("complete")


def test_what_others_wrote_is_left_alone(millrace, bucket, out):
    write("in", TEXT)
    bucket.put("out/part-00007", "theirs")
    refused = millrace.run("uniq", "in", *out, "--overwrite", status=1)
    assert "part-00007, which millrace did not write" in refused.message
    bucket.remove("out/part-00007")
    bucket.begin_upload("out/part-00007")
    millrace.run("uniq", "in", "-r", 1, *out)
    assert bucket.uploads("out") == ["part-00007"]


def test_the_output_is_never_an_input(millrace, bucket, out):
    bucket.put("in", "a\n")
    for _ in range(2):
        millrace.run("uniq", bucket.url(), *out, "--overwrite")
        assert bucket.contents("out")["part-00000"] == b"a\t1\n"
    for key, words in [("out/", "is the output folder"), ("out/part-*", "is a part in the output")]:
        assert words in millrace.run("uniq", bucket.url(key), *out, "--overwrite", status=1).message


def test_the_journal_is_needed_neither_to_replace_a_result_nor_after_it(millrace, bucket, out):
    write("in", TEXT)
    millrace.run("uniq", "in", "-r", 2, *out)
    elsewhere = {"XDG_STATE_HOME": str(Path("elsewhere").absolute())}
    second = millrace.run("uniq", "in", "-r", 1, *out, "--overwrite", env=elsewhere)
    assert f"is kept in {elsewhere['XDG_STATE_HOME']}/millrace/" in second.stderr
    assert list(bucket.contents("out")) == ["_SUCCESS", "part-00000"]
    bucket.remove("out/_SUCCESS")
    bucket.remove("out/part-00000")
    millrace.run("uniq", "in", *out)


def test_a_failure_leaves_the_earlier_result_and_keeps_its_parts(
    millrace, bucket, cues, three_reduces
):
    millrace.run("uniq", write("in", TEXT), "-r", 4, "-o", bucket.url("out"))
    earlier = bucket.contents("out")
    job, last = hold_last_reduce(millrace, cues, [*three_reduces, "--overwrite"])
    last.fail()
    assert "keeping 2 finished parts" in job.wait(1).stderr
    assert bucket.visible("out") == earlier
    bucket.drop_uploads("out")

    job = millrace.start(*three_reduces, "--resume")
    assert [cue.name for cue in cues.let_all_go(job)] == ["reduce"]
    job.wait()
    check_three_reduces(bucket)


def test_a_resume_that_fails_while_unpacking_keeps_the_earlier_parts(millrace, bucket, out):
    reducer = "echo >>runs; test $(wc -l <runs) != 3 && cat"
    job = ["--map", "cat", "--reduce", reducer, "--decode", "test ! -e broken && cat", *out]
    job += [write("in", TEXT), "--split-size", "50K", "-r", 3, "-j", 1, "--attempts", 1, "--resume"]
    assert "keeping 2 finished parts" in millrace.run(*job, status=1).stderr
    write("broken", "")
    assert "keeping 2 finished parts" in millrace.run(*job, status=1).stderr
    Path("broken").unlink()
    millrace.run(*job)
    assert Path("runs").read_text() == "\n" * 4
    assert sorted(b"".join(bucket.contents("out").values()).split()) == sorted(TEXT.split())


@pytest.mark.parametrize("copies_pieces", [True, False], ids=["aws", "gcs"])
def test_a_job_outlasts_its_uploads(millrace, bucket, proxy, cues, three_reduces, copies_pieces):
    def copy_no_piece(request):
        is_copy = "x-amz-copy-source" in request.headers
        return refusal(400, "NotImplemented") if is_copy else proxy.forward(request)

    if not copies_pieces:
        proxy.spoil("piece", copy_no_piece, times=99)
    job, last = hold_last_reduce(millrace, cues, three_reduces)
    assert bucket.uploads("out") == ["part-00000", "part-00001"]
    bucket.drop_uploads("out")
    last.go()
    job.wait()
    check_three_reduces(bucket)
    millrace.run("uniq", write("in", TEXT), "-r", 1, "-o", bucket.url("out"), "--overwrite")
    assert list(bucket.contents("out")) == ["_SUCCESS", "part-00000"]


def test_clean_removes_what_a_killed_job_wrote_and_no_more(millrace, minio, bucket, proxy, out):
    theirs = ".millrace/staged/part-00000/00000000000000ab"
    bucket.put(f"out/{theirs}", "theirs")
    args = ["sort", write("in", (b"x" * 1023 + b"\n") * (17 << 10)), "-r", 1, *out]
    kill_at(proxy, "piece", lambda: millrace.start(*args))
    spares = [f"out/{name}" for name in bucket.contents("out") if name != theirs]

    def open_uploads():
        queries = [{"uploads": "", "prefix": key} for key in spares]
        return [k for q in queries for k in minio.ask("GET", f"/{bucket.name}", q).texts("*/Key")]

    assert open_uploads()
    millrace.run(bucket.url("out"), verb="clean")
    assert list(bucket.contents("out")) == [theirs]
    assert open_uploads() == bucket.uploads("out") == []


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_resuming_keeps_the_parts_that_were_uploaded(millrace, bucket, cues, three_reduces, end):
    def status():
        return json.loads(millrace.run(bucket.url("out/"), "--json", verb="status").stdout)

    job, _ = hold_last_reduce(millrace, cues, three_reduces)
    wait_until(job, lambda: status()["phases"]["reduce"]["done"] == 2)
    assert "is in use" in millrace.run(*three_reduces, "--resume", status=1).message
    if end == "kill":
        job.kill()
    else:
        millrace.run(bucket.url("out"), verb="stop")
        job.wait(75)
    assert bucket.visible("out") == {}
    bucket.drop_uploads("out")
    assert "give --resume" in millrace.run(*three_reduces, status=1).message

    job = millrace.start(*three_reduces, "--resume")
    assert len(cues.let_all_go(job)) == 1
    job.wait()
    check_three_reduces(bucket)


def kill_at(proxy, action, start):
    """Kills a job just after the server has carried out one of its requests."""
    done, killed = threading.Event(), threading.Event()

    def hold(request):
        proxy.forward(request)
        done.set()
        killed.wait(60)

    proxy.spoil(action, hold)
    job = start()
    wait_until(job, done.is_set)
    job.kill()
    killed.set()


def test_resuming_finishes_a_publish_that_was_cut_short(millrace, bucket, proxy, out):
    args = ["uniq", write("in", TEXT), "-r", 6]
    millrace.run(*args, "-o", "local")
    millrace.run("wc", "in", "-r", 8, *out)
    kill_at(proxy, "complete", lambda: millrace.start(*args, *out, "--overwrite"))
    assert "_SUCCESS" not in bucket.contents("out")
    assert "every task is done" in millrace.run(*args, *out, "--resume").stderr
    assert bucket.contents("out") == visible("local")


def test_the_next_job_aborts_the_uploads_of_a_killed_one(millrace, bucket, proxy, out):
    write("in", TEXT)
    kill_at(proxy, "complete", lambda: millrace.start("uniq", "in", "-r", 3, *out))
    assert len(bucket.uploads("out")) == 2
    millrace.run("uniq", "in", "-r", 1, *out, "--overwrite")
    assert bucket.uploads("out") == []
    assert list(bucket.contents("out")) == ["_SUCCESS", "part-00000"]


def test_the_upload_of_an_executor_that_died_is_aborted(millrace, bucket, proxy, cues, plugin, out):
    job = millrace.start(plugin("cued"), write("in", "reduce\n"), "-r", 1, *out)
    first = cues.next(job)
    proxy.spoil("piece", lambda _: processes.signal_each([first.executor], signal.SIGKILL))
    first.go()
    cues.let_all_go(job)
    assert "retried: 1 attempt" in job.wait().stderr
    assert bucket.contents("out") == {"_SUCCESS": b"", "part-00000": b"reduce\t1\n"}
    assert bucket.uploads("out") == []


def test_a_folder_that_cannot_be_written_is_refused_at_once(millrace, bucket, proxy, out):
    proxy.spoil("begin", lambda _: refusal(403, "AccessDenied"))
    refused = millrace.run("--map", "touch ran", write("in", TEXT), *out, status=1)
    assert f"cannot write to {bucket.url('out')}" in refused.message
    assert not Path("ran").exists()


@pytest.mark.parametrize("args", [["uniq", "-r", 3], ["--map", "rev", "-r", 0]], ids=["r3", "r0"])
def test_workers_need_no_shared_file_system(millrace, bucket, out, tmp_path, args):
    write("in/a", TEXT)
    write("in/b", "small\n")
    millrace.run("grep", "-p", "pattern=", "in/a", "-o", "packed", "--compress", "gz")
    Path("packed/part-00000.gz").rename("in/c.gz")
    write("in/members.gz", Path("in/c.gz").read_bytes() * 3)
    write("in/members.csv.gz", Path("in/c.gz").read_bytes() * 3)
    args = [*args, "--split-size", "200K"]
    millrace.run(*args, "in", "-o", "local")

    secret = tmp_path.parent / f"{tmp_path.name}.secret"
    millrace.run(secret, verb="secret")
    link = [f"127.0.0.1:{free_port()}", "--secret-file", secret]
    job = millrace.start(
        *args, bucket.put_folder("in"), *out, "--listen", *link, verb="coordinator"
    )
    wait_for_message(job, "waiting for workers")
    # Each worker has an empty disk in place of the test's folders, the journal's among them.
    hide = f'cd / && mount -t tmpfs disk {tmp_path} && mkdir "$TMPDIR" && exec "$@"'
    alone = ["unshare", "--mount", "--propagation", "private", "sh", "-c", hide, "sh"]
    wrong = {"AWS_SECRET_ACCESS_KEY": "wrong"}
    unfit = millrace.run(*link, verb="worker", under=alone, env=wrong, status=1)
    assert "its own AWS credentials" in unfit.stderr
    worker = millrace.start(*link, "-j", 2, verb="worker", under=alone)
    assert "retried" not in job.wait().stderr
    worker.wait()
    assert b"".join(bucket.contents("out").values()) == b"".join(parts("local"))
    assert bucket.uploads("out") == []


def test_a_round_that_was_not_the_last_leaves_no_upload_open(millrace, bucket, out):
    once = "grep -qx first || exit 3; echo second; echo reporter:counter:loop,changed,1 >&2"
    job = ["--map", once, "-r", 0, write("in", "first\n"), "--until", "changed", *out]
    assert "status 3" in millrace.run(*job, "--attempts", 1, status=1).stderr
    assert bucket.uploads("out") == []
    assert bucket.contents("out") == {}
