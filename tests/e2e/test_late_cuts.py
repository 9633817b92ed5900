"""One long gzip stream is cut by its maps, each of which tells the next where to start."""

import gzip
import os
import re
import shutil
from functools import cache
from pathlib import Path

import pytest
from support.build import compile_shim
from support.compressed import RECORDS
from support.files import join_lines, parts, write
from support.web import WebServer

SPLIT = ["--split-size", "256K"]
COPY = ["grep", "-p", "pattern=."]


@cache
def text_of(suffix):
    titles = b"\xef\xbb\xbfn,text\n" if suffix == "csv" else b""
    return titles + b"".join(map(RECORDS[suffix], range(15000)))


def packed(text):
    return gzip.compress(text, 1)


TEXT = text_of("txt")
STREAM = packed(TEXT)


def cuts():
    return list(Path("out/.millrace/shuffle").glob("unpack-*"))


def counted_once(text):
    return join_lines(line + b"\t1" for line in sorted(text.splitlines()))


def is_cut_by_maps(result):
    """Of a job that ran with -v."""
    return "unpack" not in result.stderr and "map 4 on" in result.stderr


@pytest.mark.parametrize("suffix", RECORDS)
def test_records_and_their_positions_are_those_of_the_plain_file(millrace, suffix):
    text = text_of(suffix)
    job = ["dedup", "-r", 1, *SPLIT, "-j", 3, *["--header"] * (suffix == "csv")]
    result = millrace.run(*job, write(f"in.{suffix}.gz", packed(text)), "-v")
    assert is_cut_by_maps(result)
    assert result.records("in") == 15000
    assert result.stdout == millrace.run(*job, write(f"in.{suffix}", text)).stdout


def test_a_map_finishes_before_the_last_cut_exists(recovery):
    job, _ = recovery.hold("uniq", write("in.gz", STREAM), *SPLIT, before=("map", 2))
    assert len(cuts()) == 1
    job.kill()


def test_a_map_starts_while_the_one_before_it_runs(millrace):
    """Each mapper waits until three have started."""
    mapper = "touch started/$$; until [ $(ls started | wc -l) -ge 3 ]; do sleep 0.01; done; cat"
    Path("started").mkdir()
    job = ["--map", mapper, "-r", 0, write("in.gz", STREAM), *SPLIT, "-j", 3, "--no-backups"]
    assert millrace.run(*job).stdout == TEXT


ODD_STREAMS = {
    "a line over several splits": lambda: packed(TEXT[:300000] + TEXT.replace(b"\n", b" ") + TEXT),
    "no last line end": lambda: packed(TEXT[:-1]),
    "padding": lambda: STREAM + bytes(len(STREAM)),
    "titles in a member of their own": lambda: packed(b"title\n") + STREAM,
    "a head that packs far better": lambda: packed(b"%s\n" % (b"a" * 99) * 9000 + TEXT[:900000]),
}


@pytest.mark.parametrize("name", ODD_STREAMS)
def test_shares_that_hold_no_record_lose_and_repeat_nothing(millrace, name):
    data = ODD_STREAMS[name]()
    result = millrace.run(*COPY, write("in.gz", data), *SPLIT, "-v")
    assert is_cut_by_maps(result)
    assert result.stdout == gzip.decompress(data).rstrip(b"\n") + b"\n"


def test_a_wrong_checksum_at_the_very_end_fails_the_job(millrace):
    data = bytearray(STREAM)
    data[-8] ^= 1
    result = millrace.run(*COPY, write("in.gz", bytes(data)), *SPLIT, "-o", "out", status=1)
    assert "in.gz: cannot decompress it as gzip: the checksum is wrong" in result.stderr
    assert not list(Path("out").glob("part-*"))


def test_a_malformed_row_is_named_by_its_line(millrace):
    text = text_of("csv").replace(b'\n9000,"', b'\n9000,"a"b')
    job = ["uniq", *SPLIT, "--format", "csv", "--attempts", 1]
    place = re.search(r"in:\d+: .*", millrace.run(*job, write("in", text), status=1).stderr)[0]
    assert place in millrace.run(*job, write("in", packed(text)), status=1).stderr


@pytest.mark.parametrize("harm", [None, Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_resumed_job_keeps_its_maps_whatever_became_of_the_cuts(recovery, harm):
    job = ["uniq", write("in.gz", STREAM), *SPLIT, "-r", 2, "--no-backups"]
    clean, (all_maps, _) = recovery.resume(*job)
    shutil.rmtree("out")
    recovery.kill(*job, before=("map", 4))
    assert len(cuts()) == 3
    for path in cuts() if harm else []:
        harm(path)
    assert recovery.resume(*job) == (clean, (all_maps - 3, 2))


def test_every_map_may_fail_after_it_has_announced_its_cut(millrace):
    mapper = "mkdir tried-$MILLRACE_TASK && exit 1; cat"
    result = millrace.run("--map", mapper, "-r", 0, write("in.gz", STREAM), *SPLIT, "-j", 3)
    assert (result.stdout == TEXT, len(list(Path().glob("tried-*"))) > 4) == (True, True)


def test_a_worker_may_be_lost_with_finished_maps_and_an_announced_cut(millrace):
    """The mapper's parent is an executor, whose parent is the worker."""
    lose = 'read -r _ _ _ worker _ </proc/$PPID/stat; kill -9 "$worker"; exit 1'
    mapper = f'if [ $MILLRACE_TASK = 4 ] && mkdir "{Path.cwd()}/lost"; then {lose}; fi; cat'
    workers = ["--launch", "{worker}", "--hosts", 2, "-j", 1, "--listen", "127.0.0.1:0"]
    job = ["--map", mapper, "--reduce", "cat", "-r", 1, write("in.gz", STREAM), *SPLIT]
    result = millrace.run(*job, *workers, "--shuffle", "network", "-o", "out")
    assert (Path("lost").exists(), result.records("in")) == (True, 15000)
    assert sorted(parts("out")[0].split()) == sorted(TEXT.split())


def test_a_file_that_has_changed_keeps_none_of_its_cuts(recovery):
    job = ["uniq", write("in.gz", STREAM), *SPLIT, "-r", 2, "--no-backups"]
    recovery.kill(*job, before=("map", 4))
    write("in.gz", packed(b"new\n" + TEXT))
    assert recovery.resume(*job)[0] == recovery.clean_run(*job)


def test_a_map_that_is_redone_meets_the_finished_maps_on_both_sides(millrace):
    job = [*COPY, write("in.gz", STREAM), *SPLIT, "-o", "out", "--incremental"]
    maps = millrace.run(*job).ran("map")
    before = parts("out")
    Path("out/part-00002").unlink()
    assert f"resumed: {maps - 1} maps" in millrace.run(*job, "-j", 1).stderr
    assert parts("out") == before


def test_cuts_that_do_not_meet_make_the_round_start_again_with_an_index(millrace, tmp_path):
    job = [*COPY, write("in.gz", STREAM), *SPLIT, "-o", "out", "--incremental", "-v"]
    millrace.run(*job)
    Path("out/part-00002").unlink()
    other = ["env", f"LD_PRELOAD={compile_shim('other_inflater', tmp_path)}"]
    other += [f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"]
    assert "unpack 0 on" in millrace.run(*job, under=other).stderr
    assert b"".join(parts("out")) == TEXT


def test_an_incremental_job_keeps_the_maps_of_a_stream(millrace):
    write("in/a.gz", STREAM)
    job = ["uniq", "in", *SPLIT, "-o", "out", "--incremental", "-r", 1]
    maps = millrace.run(*job).ran("map")
    write("in/b", "new\n")
    assert f"resumed: {maps} maps" in millrace.run(*job).stderr
    assert parts("out") == [counted_once(TEXT + b"new\n")]


def test_a_finished_job_leaves_none_of_the_input_in_its_folder(millrace):
    millrace.run("grep", "-p", "pattern=absent", write("in.gz", STREAM), *SPLIT, "-o", "out")
    assert cuts() == []
    assert sum(path.stat().st_size for path in Path("out/.millrace").glob("journal*")) < 64 * 1024


def test_a_task_is_replayed_without_its_cut(millrace):
    millrace.run(*COPY, write("in.gz", STREAM), *SPLIT, "-o", "out")
    assert millrace.run("out", "map", 3, verb="task").stdout == parts("out")[3]


@pytest.mark.parametrize("shuffle", ["shared", "network"])
def test_launched_workers_cut_a_stream_on_the_web(millrace, shuffle):
    write("site/in.gz", STREAM)
    workers = ["--launch", "{worker}", "--hosts", 2, "-j", 1, "--listen", "127.0.0.1:0"]
    with WebServer("site") as web:
        job = ["uniq", f"{web.url}/in.gz", *SPLIT, "-r", 1, "-v", "--shuffle", shuffle]
        result = millrace.run(*job, *workers, "-o", "out")
    assert is_cut_by_maps(result)
    assert parts("out") == [counted_once(TEXT)]
