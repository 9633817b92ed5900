"""The order of syncs and renames, which decides what a power cut can leave."""

import errno
from fnmatch import fnmatch

import pytest
from support.faults import Call
from support.recovery import outcome, write_inputs

MARK = "out/_SUCCESS"
SYNC_FOLDER = Call("sync", "out")


def places(log, names, paths):
    """Where in the log such calls are. A rename counts for its target."""
    return [
        at
        for at, call in enumerate(log)
        if call.name in names.split() and fnmatch(call.target or call.path, paths)
    ]


def assert_synced_before_renamed(log, rename):
    draft = log[rename].path
    assert Call("sync", draft) in log[max(places(log[:rename], "write", draft)) : rename]


@pytest.fixture(params=[["-r", 2], ["-r", 0], ["-r", 2, "--sequential"]], ids=str)
def log(millrace, fault, relay, request):
    """The calls of a job on one slot that replaces four parts with two."""
    job = [*relay, *write_inputs(2), "-j", 1, "-o", "out"]
    millrace.run(*job, "-r", 4, "--no-sync")
    watch = fault()
    millrace.run(*job, *request.param, "--overwrite", under=watch.under)
    return watch.log()


def test_parts_change_only_while_the_mark_is_durably_absent(log):
    changes = places(log, "create write rename unlink", "out/part-*")
    assert [log[at].name for at in changes] == ["unlink", "unlink", "rename", "rename"]
    [unmarked], [marked] = places(log, "unlink", MARK), places(log, "create rename", MARK)
    assert SYNC_FOLDER in log[unmarked : changes[0]]
    assert SYNC_FOLDER in log[changes[-1] : marked]
    assert SYNC_FOLDER in log[marked:]


def test_a_part_is_synced_before_it_is_journalled_or_published(log):
    for rename in places(log, "rename", "out/part-*"):
        assert_synced_before_renamed(log, rename)
        staged = log[rename].path
        written, synced = max(places(log, "write", staged)), log.index(Call("sync", staged))
        assert not places(log[written:synced], "write", "*/journal*")
        assert places(log[synced:rename], "write", "*/journal*")


def test_a_part_is_durably_listed_as_ours_for_as_long_as_it_may_exist(log):
    changes = places(log, "rename unlink", "out/part-*")
    widened, narrowed = places(log, "rename", "out/.millrace/parts")
    assert_synced_before_renamed(log, widened)
    assert_synced_before_renamed(log, narrowed)
    assert Call("sync", "out/.millrace") in log[widened : changes[0]]
    assert SYNC_FOLDER in log[changes[-1] : narrowed]


def test_no_sync_syncs_nothing(millrace, fault, relay):
    watch = fault()
    millrace.run(*relay, *write_inputs(2), "-o", "out", "--no-sync", under=watch.under)
    assert places(watch.log(), "rename", "out/part-*")
    assert places(watch.log(), "sync", "*") == []


def test_parts_kept_from_a_run_with_no_sync_are_synced(millrace, recovery, fault, relay):
    job = [*relay, *write_inputs(2), "-r", 3]
    recovery.kill(*job, "--no-sync", before=("reduce", 3))
    watch = fault()
    millrace.run(*job, "-o", "out", "--resume", under=watch.under)
    log = watch.log()
    renames = places(log, "rename", "out/part-*")
    assert len(renames) == 3
    assert all(Call("sync", log[at].path) in log[:at] for at in renames)


def test_resuming_makes_up_for_a_last_sync_that_failed(millrace, fault, relay):
    job = [*relay, *write_inputs(2), "-o", "out"]
    millrace.run(*job, under=fault("sync", errno.EIO, MARK).under, status=1)
    watch = fault()
    millrace.run(*job, "--resume", under=watch.under)
    assert SYNC_FOLDER in watch.log()


def test_a_file_system_that_cannot_sync_a_folder_will_do(millrace, recovery, fault, relay):
    job = [*relay, *write_inputs(2)]
    unable = fault("sync", errno.EINVAL, "out", for_good=True)
    assert outcome(millrace.run(*job, "-o", "out", under=unable.under)) == recovery.clean_run(*job)
    assert unable.struck
