"""What the page makes of a feed whose every number is known."""

import pytest
from feeds import MIB, attempt, feed, large_feed, write_report
from selenium.webdriver import ActionChains, Keys

# Worker 1 fails map 1 and backs up map 2, which worker 2 is slow with.
ATTEMPTS = [
    attempt("map", 0, 0, 1000, input="a.txt", files=3, bytes_in=4 * MIB, bytes_out=MIB),
    attempt("map", 1, 1000, 2000, outcome="failed", message="exit 3", bytes_in=MIB),
    attempt("map", 1, 2000, 3000, retry=True, bytes_in=2 * MIB),
    attempt("map", 2, 3000, 4000, backup=True, bytes_in=2 * MIB),
    attempt("map", 2, 0, 4000, worker=2, outcome="cancelled", bytes_in=MIB),
    attempt("reduce", 0, 4000, 5000, bytes_in=MIB, bytes_out=1024, records_in=7),
    attempt("reduce", 1, 4000, 6000, worker=2, bytes_in=6 * MIB, bytes_out=2048),
]


@pytest.fixture
def small(page):
    page.open(write_report(feed(ATTEMPTS, workers=2)))
    return page


def picture(page):
    return page.run("return document.querySelector('#timeline canvas').toDataURL()")


def test_rates_spread_the_bytes_of_finished_attempts_over_their_time(small):
    totals = small.texts("#input-total, #shuffle-total, #output-total")
    assert totals == ["8.0 MiB", "7.0 MiB", "3.0 KiB"]
    small.focus("#rates")
    assert small.press(Keys.HOME) == "0 s to 0.05 s. input 4.0 MiB/s. shuffle 0 B/s. output 0 B/s"
    assert "1 s to 1.05 s. input 0 B/s" in small.press(Keys.RIGHT * 20)
    assert "input 0 B/s. shuffle 3.0 MiB/s. output 1.0 KiB/s" in small.press(Keys.END)


def test_a_map_only_job_has_output_and_no_partitions(page):
    page.open(write_report(feed(ATTEMPTS[:1])))
    assert page.text("#output-total") == "1.0 MiB"
    assert page.texts("#reduce, #partition-section, #hot-keys") == ["", "", ""]


def test_work_before_the_maps_takes_the_place_of_their_bar(page):
    page.open(write_report(feed([], preparing={"work": "unpack", "tasks": 4, "done": 1})))
    assert page.texts("#preparation p > *") == ["Unpack", "1 of 4 tasks", "25%"]
    assert page.texts("#map, #reduce") == ["", ""]


def test_the_keyboard_reaches_every_attempt_and_partition(small):
    small.press(Keys.TAB, Keys.TAB)
    assert small.has_focus("#timeline")
    for key, told in [
        (Keys.RIGHT, "map 0: done. a.txt and 2 more files. worker 1, slot 0"),
        (Keys.RIGHT, "map 1: failed"),
        (Keys.DOWN, "map 2: cancelled"),
        (Keys.END, "reduce 1: done"),
        (Keys.UP, "reduce 0: done"),
        ("n", "map 1: failed"),
        ("n", "map 1 (retry): done"),
        ("n", "map 2 (backup): done"),
    ]:
        assert small.press(key).startswith(told)
        assert small.text("#tip").startswith(told.split(". ")[0])
    small.press(Keys.TAB * 4)
    assert small.has_focus("#partitions")
    assert small.press(Keys.RIGHT) == "partition 0. 1.0 MiB · 7 records · 1.0 s"
    small.press(Keys.ESCAPE)
    assert not small.text("#tip")


def test_the_pointer_shows_the_attempt_under_it(small):
    canvas = small.find("#timeline canvas")
    ActionChains(small.driver).move_to_element_with_offset(canvas, -50, -10).perform()
    small.wait_for("#tip", "map 1 (retry): done")


def test_the_timeline_zooms_around_the_selected_attempt(small):
    whole = small.run("return document.querySelector('#timeline-axis').textContent")
    small.focus("#timeline")
    small.press("n", "+", "+")
    labels = small.run("return document.querySelector('#timeline-axis').textContent")
    assert labels.startswith("0.8 s")
    assert labels.endswith("2.2 s")
    small.find("#zoom-reset").click()
    assert small.run("return document.querySelector('#timeline-axis').textContent") == whole


def test_the_page_and_its_canvas_follow_the_colour_scheme(small):
    def brightness(name):
        colour = small.run("return getComputedStyle(document.body)[arguments[0]]", name)
        return sum(int(part) for part in colour[4:-1].split(",")) / 3

    light = picture(small)
    assert brightness("backgroundColor") > 200 > 60 > brightness("color")
    small.prefer("dark")
    assert brightness("color") > 200 > 60 > brightness("backgroundColor")
    small.wait_until(lambda: picture(small) != light)


def test_a_narrow_window_needs_no_sideways_scrolling(page):
    page.resize(360, 700)
    long = "x" * 500
    page.open(write_report(feed(ATTEMPTS, workers=2, name=long, error=long, counters={long: 1})))
    assert page.run("return document.documentElement.scrollWidth") <= 360


def test_counters_keep_all_64_bits(page):
    page.open(write_report(feed(ATTEMPTS[:1], counters={"__proto__": -1, "most": 2**63 - 1})))
    assert page.rows("#counters") == [["__proto__", "-1"], ["most", f"{2**63 - 1:,}"]]


@pytest.mark.parametrize(
    "made_up",
    [feed([], workers=0), {**feed([]), "events": [], "status": {"state": "planning"}}],
    ids=["no attempts", "no plan"],
)
def test_a_job_that_has_done_nothing_is_shown(page, made_up):
    page.open(write_report(made_up))
    assert page.text("#state") == made_up["status"]["state"]
    assert "NaN" not in page.run("return document.querySelector('main').innerHTML")


@pytest.mark.parametrize("workers", [4, 2000])
def test_100_000_tasks_make_a_small_document_with_the_right_totals(page, workers):
    page.open(write_report(large_feed(workers, slots=2)))
    tasks = page.texts("#map .tasks, #reduce .tasks")
    assert tasks == ["90,000 of 90,000 tasks", "10,000 of 10,000 tasks"]
    assert page.text("#attempt-totals") == "100,900 in all · 900 failed · 900 retries"
    assert page.text("#input-total") == "87.9 GiB"
    assert page.text("#partition-totals") == "10,000 partitions · median 4.0 MiB · largest 64.0 MiB"
    assert page.rows("#hot-keys")[0] == ["key 9999", "9999", "10,000"]
    assert page.count("*") < 1000
    assert page.find("#timeline canvas").size["height"] < 500

    page.focus("#timeline")
    assert page.press("N").startswith("map 89900 (retry): done. books/89900.txt")
    assert page.run("return document.querySelector('#timeline').scrollTop > 0") == (workers > 4)

    assert page.count("#failures details") == 10
    page.find("#failures .more").click()
    assert page.count("#failures details") == 60
    assert page.text("#failures .more") == "Show more (840 left)"


def test_a_running_task_and_its_backup_count_once_in_the_rates(page):
    twins = [
        attempt("map", 0, 0, 2000, outcome="running", bytes_in=MIB),
        attempt("map", 0, 1000, 2000, worker=2, outcome="running", backup=True, bytes_in=2 * MIB),
    ]
    page.open(write_report(feed([], workers=2, state="running", running=twins)))
    assert page.text("#input-total") == "2.0 MiB"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(page, scheme):
    page.prefer(scheme)
    attempts = [*ATTEMPTS, attempt("map", 3, 0, 500, worker=2, outcome="lost")]
    for state in ["running", "done", "failed", "stopped"]:
        page.open(write_report(feed(attempts, workers=2, state=state, error="it broke")))
        assert page.faint_texts() == []
    page.run("document.querySelector('h1').style.color = '#777'")
    assert len(page.faint_texts()) == 1
