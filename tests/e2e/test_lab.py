"""The seven tests of MIT's 6.5840 MapReduce lab.

Where the lab sleeps so that two things overlap, these hold one until the other has come.
"""

import os
import random
import signal
import string
from collections import Counter

import pytest
from support.cluster import wait_until_connected
from support.cues import Cues
from support.lab import Lab, builtin, output_lines, outputs, write_files


@pytest.fixture
def lab():
    with Lab() as made:
        yield made


@pytest.fixture
def cues(lab):
    return lab.enter_context(Cues())


@pytest.fixture
def app(plugin):
    return plugin("cued", INPUT="MR_INPUT_FILES")


def make_books(rng):
    """Eight lists of words."""
    letters = string.ascii_letters + "éß"
    words = ["".join(rng.choices(letters, k=rng.randint(1, 7))) for _ in range(3000)]
    return [rng.choices(words, k=5000) for _ in range(8)]


def count_lines(texts):
    counts = Counter(word for text in texts for word in text.split())
    return sorted(f"{word} {count}".encode() for word, count in counts.items())


def run_on_three_workers(lab, app, files):
    job = lab.coordinator(files)
    os.kill(job.pid, signal.SIGSTOP)  # Or the first worker could finish the job alone.
    workers = [lab.worker(app) for _ in range(3)]
    for worker in workers:
        wait_until_connected(worker)
    os.kill(job.pid, signal.SIGCONT)
    for process in [job, *workers]:
        process.wait()
    return output_lines()


def test_wc_on_several_workers_equals_the_sequential_result(lab, rng):
    texts = [" ".join(book) for book in make_books(rng)]
    files = write_files(texts)
    expected = lab.sequential_lines(builtin("wc"), files)
    assert expected == count_lines(texts)
    assert run_on_three_workers(lab, builtin("wc"), files) == expected


def test_indexer_on_several_workers_equals_the_sequential_result(lab, rng):
    books = make_books(rng)
    files = write_files(" ".join(book) for book in books)
    index = {}
    for file, book in zip(files, books, strict=True):
        for word in set(book):
            index.setdefault(word, []).append(file)
    expected = lab.sequential_lines(builtin("index"), files)
    assert expected == sorted(f"{w} {len(f)} {','.join(f)}".encode() for w, f in index.items())
    assert run_on_three_workers(lab, builtin("index"), files) == expected


def test_two_workers_run_maps_at_once_in_exactly_two_processes(lab, cues, app):
    job = lab.coordinator(write_files(["map"] * 8))
    lab.join(job, app, 2)
    together = [cues.next(job), cues.next(job)]
    for cue in together:
        assert cue.is_waiting()
        cue.go()
    later = cues.let_all_go(job)
    job.wait()
    assert len({cue.executor for cue in together + later}) == 2
    assert output_lines() == [b"map 8"]


def test_two_workers_run_reduces_at_once(lab, cues, app):
    texts = [f"reduce-{letter}" for letter in "abcdefghij"]
    job = lab.coordinator(write_files(texts))
    workers = lab.join(job, app, 2)
    together = [cues.next(job), cues.next(job)]
    assert {cue.worker for cue in together} == set(workers)
    assert together[0].name != together[1].name
    for cue in together:
        assert cue.is_waiting()
        cue.go()
    cues.let_all_go(job)
    job.wait()
    assert output_lines() == count_lines(texts)


def test_map_is_called_once_for_each_file_even_if_some_are_slow(lab, cues, app):
    naps_s = {f"map-{number}": nap_s for number, nap_s in enumerate([3, 2, 0, 0, 0, 0, 0, 0])}
    job = lab.coordinator(write_files(naps_s))
    lab.join(job, app, 4)
    calls = []
    for cue in cues.until_exit(job):
        calls.append(cue.name)
        cue.go(naps_s[cue.name])
    job.wait()
    assert sorted(calls) == list(naps_s)


def test_the_output_is_final_when_the_first_process_exits(lab, cues, app):
    texts = ["reduce-slowly", *string.ascii_lowercase]
    job = lab.coordinator(write_files(texts))
    processes = [job, *lab.join(job, app, 3).values()]
    for cue in cues.until_exit(*processes):
        cue.go(nap_s=2)
    at_first_exit = outputs()
    for process in processes:
        process.wait()
    assert at_first_exit == outputs()
    assert output_lines() == count_lines(texts)


def test_crashes_and_stalls_leave_the_result_as_it_would_be(lab, cues, app, rng):
    texts = [f"map-{n} reduce-{n} {' '.join(book)}" for n, book in enumerate(make_books(rng))]
    job = lab.coordinator(write_files(texts))
    workers = lab.join(job, app, 3)
    seed, tries = rng.random(), Counter()
    for cue in cues.until_exit(job):
        tries[cue.name] += 1
        # The fate of an attempt does not depend on the order in which the attempts come.
        dice = random.Random(f"{seed} {cue.name} {tries[cue.name]}")
        fate = dice.choice(["exit", "lose the worker", "stall", "stall", "go", "go"])
        if tries[cue.name] > 3:  # The pause before a retry doubles, so bad luck must end.
            cue.go()
        elif fate == "exit":
            cue.exit()
        elif fate == "lose the worker":
            workers.pop(cue.worker).process.kill()
            successor = lab.worker(app)
            workers[successor.pid] = successor
        else:
            cue.go(dice.random() if fate == "stall" else 0)
    job.wait()
    assert output_lines() == count_lines(texts)
