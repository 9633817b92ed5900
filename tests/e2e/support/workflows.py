"""What a recipe of docs/workflows.md must do, whichever tool runs it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from .build import PROGRAM, ROOT
from .files import write
from .manual import Page
from .runner import Job

ROWS = 150_000  # Over 1 MiB, so that no map has a share of every file.


def write_sales(shop, last_price):
    write(f"sales/{shop}.csv", "shop,price\n" + f"{shop},1\n" * ROWS + f"{shop},{last_price}\n")


def best():
    """The shop in the workflow's last file, and its last price."""
    shop, total = Path("best.csv").read_text().removeprefix("shop,eur\n").split(",")
    return shop, int(total) - ROWS


def ran_a_job(log):
    return bool(re.search(r"^millrace: ", log, re.MULTILINE))


def stamps():
    return {path: path.stat().st_mtime_ns for path in Path("totals").glob("part-*")}


class AnyWorkflow:
    """A subclass names the recipe's `file`, the `command` that runs it, and what `forces` it."""

    @pytest.fixture
    def run(self, millrace):
        """Runs the tool, and returns all that it printed."""
        blocks = Page(ROOT / "docs/workflows.md").blocks
        write(self.file, next(block.text for block in blocks if block.file == self.file))
        write_sales("north", 3)
        write_sales("south", 2)
        write_sales("west", 1)
        env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
        env["PATH"] = f"{PROGRAM.parent}:{os.defpath}"
        env["TMPDIR"] = env["XDG_CACHE_HOME"] = str(millrace.tmpdir)
        # With one slot, the tasks before a failing one have surely finished.
        one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]

        def run(*options, succeeds=True):
            job = Job([*one_cpu, *self.command, *options], env, subprocess.DEVNULL, None, ())
            millrace.callback(job.close)
            result = job.wait(None)
            assert (result.status == 0) == succeeds, result.stderr
            return result.stdout.decode() + result.stderr

        return run

    def test_a_job_with_nothing_to_do_satisfies_its_rule(self, run):
        assert ran_a_job(run())
        assert best() == ("north", 3)
        assert not ran_a_job(run())

        before = stamps()
        os.utime("totals/_SUCCESS", (1, 1))  # Older than the inputs.
        assert "every task is done" in run()
        assert not ran_a_job(run())
        assert "every task is done" in run(self.forces)
        assert stamps() == before != {}

    def test_the_result_follows_the_inputs(self, run):
        run()
        os.utime("sales/south.csv")
        assert ran_a_job(run())
        assert best() == ("north", 3)
        assert not ran_a_job(run())

        write_sales("south", 9)
        run()
        assert best() == ("south", 9)

        os.remove("sales/south.csv")
        run()
        assert best() == ("north", 3)

    @pytest.mark.parametrize("has_result", [False, True], ids=["first run", "later run"])
    def test_a_failure_keeps_the_finished_tasks(self, run, has_result):
        if has_result:
            run()
        write_sales("west", "x")
        for _ in range(2):  # A failure must not satisfy the rule.
            assert f"sales/west.csv:{ROWS + 2}" in run(succeeds=False)

        write_sales("west", 7)
        assert re.search(r"resumed: [1-9]\d* map", run())
        assert best() == ("west", 7)
        assert not ran_a_job(run())
