"""The page that a coordinator serves, and the report of the same job."""

import gzip
import re
from pathlib import Path

import pytest
from selenium.webdriver import Keys
from support.cluster import Cluster, wait_until
from support.files import write
from support.recovery import ONE_MAP_PER_FILE

FILE = "<img src=x onerror=alert(1)>.txt"
KEY = "</script><u>key</u>"
COUNTER = "<u>counter</u> <!--"
STDERR = "</pre></script><u>stderr</u> &amp;"

# Of the attempts at FILE, the first waits to be killed, the second fails, and the third waits.
MAPPER = f"""
text=$(cat)
if [[ $text == *key* ]]; then
    if ! mkdir first 2>/dev/null && mkdir second 2>/dev/null; then
        echo '{STDERR}' >&2
        exit 3
    fi
    {{ echo "held $$" >"$1/events"; read -rn 1; }} <"$1/passes"
fi
echo 'reporter:counter:{COUNTER.replace(" ", ",")},1' >&2
for _ in {{1..10}}; do echo "$text"; done
"""


def page_url(job):
    return wait_until(job, lambda: re.search(r"status page: (\S+)\n", job.stderr()))[1]


def report(millrace):
    millrace.run("out", verb="report")
    return Path("out/_report.html")


def assert_shows_the_finished_job(page, killed, survivor):
    assert page.text("#state") == "done"
    assert page.text("#limit").endswith(".")
    assert page.texts("#map .tasks, #reduce .tasks") == ["3 of 3 tasks", "2 of 2 tasks"]
    assert page.texts("#map .percent, #reduce .percent") == ["100%", "100%"]
    assert page.text("#attempt-totals") == "7 in all · 1 failed · 1 lost · 2 retries"
    assert page.count("#rates .curve") == 3
    assert page.text("#partition-totals").startswith("2 partitions")
    assert [(key, records) for key, _, records in page.rows("#hot-keys")][2] == (KEY, "500")
    assert page.rows("#counters") == [[COUNTER, "3"]]

    first, second = page.rows("#workers")
    assert (first[1], first[2].split()[0]) == ("lost", str(killed.pid))
    assert second[1] != "lost"
    assert second[2].split()[0] == str(survivor.pid)

    lost, failed = page.texts("#failures summary")
    assert re.fullmatch(rf"map \d lost worker 1 at .* · in/{re.escape(FILE)}", lost)
    assert re.fullmatch(rf"map \d failed worker 2 at .* · in/{re.escape(FILE)}(\n.*)?", failed)
    assert STDERR in page.text("#failures pre")
    page.focus("#timeline")
    assert f": lost. in/{FILE}. worker 1" in page.press(Keys.ESCAPE, "n")
    assert FILE in page.text("#tip")
    assert page.count("img, u") == 0


def test_a_job_with_a_killed_worker_is_shown_live_and_in_its_report(page, millrace, gate):
    for name, key in [(FILE, KEY), ("a.txt", "mill"), ("b.txt", "race")]:
        write(f"in/{name}", f"{key}\n" * (1000 // (len(key) + 1)))
    write("map.sh", MAPPER)
    cluster = Cluster(millrace)
    commands = ["--map", f"bash map.sh {gate.folder}", "--reduce", "uniq -c", "-r", 2]
    job = cluster.coordinator(*commands, "in", *ONE_MAP_PER_FILE, "--ui")
    url = page_url(job)
    page.resize(1200, 600)
    page.open(url)
    page.wait_for("#state", "waiting for a worker")

    (killed,) = cluster.join(job, 1).values()
    gate.wait(job, "held")
    page.wait_for("#map .facts", "1 running")
    assert page.text("#state") == "running"
    page.focus("#timeline")
    assert f": running. in/{FILE}. worker 1" in page.press(Keys.END)

    killed.kill()
    page.wait_for("#failures summary", "lost")
    assert ": lost" in page.text("#tip")

    # What the reader has opened and focused stays so while the page changes around it.
    page.focus("#failures summary")
    page.press(Keys.ENTER)
    scrolled = page.run("return scrollY")
    (survivor,) = cluster.join(job, 1).values()
    gate.wait(job, "held")
    page.wait_for("#failures pre", STDERR)
    assert page.text("#last-failure").endswith(STDERR)
    assert page.has_focus("#failures details[open]:first-child summary")
    assert scrolled > 0
    assert page.run("return scrollY") >= scrolled

    gate.open()
    page.wait_for("#state", "done")
    job.wait()
    assert_shows_the_finished_job(page, killed, survivor)
    assert not page.text("#notice")
    assert {request.split("?")[0] for request in page.requests()} == {url, f"{url}feed"}

    path = report(millrace)
    page.open(path)
    assert_shows_the_finished_job(page, killed, survivor)
    assert page.requests() == [path.resolve().as_uri()]


def test_the_last_view_stays_when_the_coordinator_dies(page, millrace):
    job = Cluster(millrace).coordinator("wc", write("a.txt", "mill\n"), "--ui")
    page.open(page_url(job))
    page.wait_for("#map .tasks", "0 of 1 task")
    job.kill()
    page.wait_for("#notice", "The coordinator is not answering")
    assert page.text("#map .tasks") == "0 of 1 task"


def test_the_report_of_a_failed_job_says_why(page, millrace):
    mapper = f"echo '{STDERR}' >&2; exit 3"
    millrace.run("--map", mapper, write(FILE, "mill\n"), "-o", "out", "--attempts", 2, status=1)
    millrace.run("out", "-o", "failed.html", verb="report")
    page.open(Path("failed.html"))
    assert page.text("#state") == "failed"
    assert "status 3" in page.text("#error")
    assert page.text("#map .tasks") == "0 of 1 task"
    assert page.text("#failure-totals") == "2 attempts"
    assert FILE in page.text("#failures summary")
    assert STDERR in page.text("#failures pre")
    assert page.count("img, u") == 0


def test_a_chain_is_one_timeline_with_partitions_for_each_round(page, millrace):
    write("a.txt", "the mill\nthe race\n")
    millrace.run("wc", "a.txt", "-r", 3, "--then", "sum", "-r", 2, "-o", "out", "--no-backups")
    page.open(report(millrace))
    assert page.text("#name") == "wc > sum"
    assert page.text("#step") == "step 2 of 2: sum"
    assert [(row[2], row[4]) for row in page.rows("#rounds")] == [("wc", "3"), ("sum", "2")]
    assert len(page.rows("#workers")) == 1
    assert page.text("#partition-totals").startswith("round 2 · 2 partitions")
    page.focus("#round")
    page.press(Keys.DOWN)
    assert page.text("#partition-totals").startswith("round 1 · 3 partitions")


def test_the_counters_of_a_chain_are_totals_over_its_rounds(page, millrace):
    step = ["--map", "echo reporter:counter:maps,run,1 >&2; cat", "-r", 0]
    millrace.run(*step, write("a.txt", "mill\n"), "--then", *step, "--repeat", 2, "-o", "out")
    page.open(report(millrace))
    assert page.rows("#counters") == [["maps run", "3"]]


def test_a_sequential_job_has_one_lane(page, millrace):
    millrace.run("wc", write("a.txt", "mill\n"), "-r", 1, "-o", "out", "--sequential")
    page.open(report(millrace))
    assert page.text("#attempt-totals") == "2 in all"
    assert [row[3:5] for row in page.rows("#workers")] == [["1", "2"]]


def test_every_tab_sees_a_hot_key_as_it_happens_and_then_the_end(page, millrace, gate):
    write("in", "".join(f"{n}\n{KEY}\n{KEY}\n{KEY}\n" for n in range(5000)))
    hold = f'{{ echo "held $$" >{gate.folder}/events; read -rn 1; }} <{gate.folder}/passes'
    second = ["--reduce", f"{hold}; wc -l", "-r", 1]
    job = millrace.start("--map", "cat", "in", "-r", 0, "--then", *second, "--ui")
    gate.wait(job, "held")
    first_tab = page.driver.current_window_handle
    page.open(page_url(job))
    page.wait_for("#advice", f'hot key "{KEY}"')
    assert page.text("#advice").startswith("Step 2")
    assert [(key, size[:6]) for key, _, size in page.rows("#hot-keys")] == [(KEY, "about ")]
    assert page.texts("#chain .percent, #reduce .percent") == ["75%", "0%"]
    assert page.text("#time-left") == "no estimate yet"
    assert not page.faint_texts()

    page.driver.switch_to.new_window("tab")
    page.open(page_url(job))
    gate.open()
    job.wait()
    page.wait_for("#state", "done")
    page.driver.close()
    page.driver.switch_to.window(first_tab)
    page.wait_for("#state", "done")


def test_the_last_line_of_a_long_traceback_shows_without_scrolling(page, millrace):
    mapper = "seq -f '  frame %g' 300 >&2; echo 'KeyError: 7' >&2; exit 1"
    millrace.run("--map", mapper, write("in", "mill\n"), "-o", "out", "--attempts", 2, status=1)
    page.resize(1200, 600)
    page.open(report(millrace))
    assert "KeyError: 7" in page.text("#error")
    box = "const e = document.querySelector(arguments[0]); return "
    assert page.run(box + "e.getBoundingClientRect().top + e.scrollHeight < innerHeight", "#error")
    assert page.run(box + "e.scrollTop = -1, e.scrollTop", "#failures pre") == -1  # From its end.
    assert page.texts("#failures summary")[1].endswith("KeyError: 7")
    assert not page.faint_texts()


def test_a_timed_out_attempt_says_so(page, millrace):
    limits = ["--task-timeout", 0.2, "--attempts", 1]
    millrace.run("--map", "sleep 60", write("in", "mill\n"), "-o", "out", *limits, status=1)
    page.open(report(millrace))
    page.find("#failures summary").click()
    assert "--task-timeout" in page.text("#failures details p")


def test_a_skipped_file_is_named(page, millrace):
    write("in/good", "mill\n")
    write(f"in/{FILE}.gz", gzip.compress(b"race\n" * 999)[:-9])
    millrace.run("wc", "in", "--skip-bad-files", "--then", "sum", "-o", "out")
    page.open(report(millrace))
    assert f"1 bad file (in/{FILE}.gz)" in page.text("#skipped")
    assert [name for name, _ in page.rows("#bad-files")] == [f"in/{FILE}.gz"]
    assert page.count("img") == 0


@pytest.mark.parametrize("options", [[], ["--pack-files"]])
def test_a_failure_names_the_file_that_caused_it_and_no_other(page, millrace, options):
    for name in "abcd":
        write(f"in/{name}", "boom\n" if name == "c" else "mill\n")
    mapper = ["--map", "! grep boom", "-j", 1, "--attempts", 2]
    millrace.run(*mapper, "in", *options, "-o", "out", status=1)
    page.open(report(millrace))
    assert "in/c" in page.text("#error")
    assert "in/c" in page.texts("#failures summary")[-1]
    assert set(re.findall(r"in/\w", page.text("body"))) == {"in/c"}
