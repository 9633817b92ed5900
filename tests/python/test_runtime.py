"""How a step's functions are run: batches, shuffles, classes, and every way of failing."""

import collections
import ctypes
import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import cloudpickle
import millrace as mr
import pytest
from support.build import BUILD

cloudpickle.register_pickle_by_value(sys.modules[__name__])


def numbers(count, name="numbers.txt"):
    Path(name).write_text("".join(f"{n}\n" for n in range(1, count + 1)))
    return mr.read(name)


def failure(dataset, **options):
    with pytest.raises(mr.JobError) as caught:
        dataset.write("out", **{"attempts": 1, "overwrite": True, **options})
    return str(caught.value)


def lines(result):
    return [line for path in result.paths for line in Path(path).read_text().splitlines()]


def folder_text(name):
    return "".join(path.read_text() for path in sorted(Path(name).iterdir()))


def total(key, values):
    yield key, sum(values)


def test_fused_operations_keep_the_order():
    dataset = (
        numbers(50_000)
        .map(int)
        .flat_map(lambda n: range(n % 3))
        .map_batches(lambda batch: [n + 1 for n in batch], size=7)
        .filter(lambda n: n != 5)
        .map(str)
    )
    expected = [str(i + 1) for n in range(1, 50_001) for i in range(n % 3)]
    assert lines(dataset.write("out", split_size="64K")) == expected


def test_lines_arrive_without_their_endings():
    Path("a.txt").write_bytes(b"\xef\xbb\xbfone\r\n\ntwo\xff\nlast")
    assert mr.read("a.txt").map(lambda line: line).collect() == ["one", "", "two\udcff", "last"]


def test_a_result_has_the_same_lines_however_it_is_written():
    records = ["", "a\tb", "é\udcff", ("k", -(2**63)), ("k", 2**64), ("", 0), ("k", True), "x\ry"]
    dataset = numbers(1).flat_map(lambda line: records)
    [whole] = dataset.write("whole").paths
    [cut] = dataset.write("cut", part_records=100).paths
    assert Path(whole).read_bytes() == Path(cut).read_bytes()
    assert Path(whole).read_bytes().startswith(b"\na\tb\n\xc3\xa9\xff\nk\t-9223372036854775808\n")
    assert "holds a tab" in failure(numbers(1).map(lambda line: ("a\tb", 1)))


def test_a_record_may_be_larger_than_any_buffer():
    Path("a.txt").write_text("a\n" + "b" * 5_000_000 + "\nc\n")
    pairs = mr.read("a.txt").map(lambda line: (line[0], line * 2))
    found = pairs.reduce(lambda key, values: values).collect()
    assert found == ["aa", "b" * 10_000_000, "cc"]


def test_values_stream_in_input_order_and_need_not_be_exhausted():
    def check(key, values):
        if key == 0:
            yield key, next(values)
        else:
            yield key, all(n == 3 * i + key for i, n in enumerate(values))

    pairs = numbers(200_000).map(lambda line: (int(line) % 3, int(line)))
    assert pairs.reduce(check).collect(split_size="256K") == [(0, 3), (1, True), (2, True)]


def test_one_keys_values_take_bounded_memory():
    def peak():
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    def measure(key, values):
        before = peak()
        yield sum(map(len, values)), peak() - before

    pairs = numbers(1).flat_map(lambda line: (("key", "x" * 1000) for _ in range(100_000)))
    [(size, growth_kib)] = pairs.reduce(measure).collect()
    assert size == 100_000_000
    assert growth_kib < 8 * 1024


def test_values_that_outlive_their_key_are_refused():
    def late(key, values, earlier=[]):  # noqa: B006
        earlier.append(values)
        yield sum(earlier[0])

    assert "keep list(values)" in failure(numbers(3).map(lambda line: (line, 1)).reduce(late))


@pytest.mark.parametrize("skip", [0, 5])
def test_a_combiner_runs_in_the_middle_of_one_record(skip):
    def combine(key, values):
        mr.counter("combined")
        yield key, sum(values)

    pairs = numbers(2).flat_map(lambda line: ((n % 10, 1) for n in range(700_000)))
    result = pairs.reduce(total, combine=combine).write(
        "out", memory="64M", slots=1, skip_bad_records=skip
    )
    assert lines(result) == [f"{n}\t140000" for n in range(10)]
    assert result.counters["combined"] > 10


@pytest.mark.parametrize("name", ["sum", "count", "min", "max"])
def test_a_fold_takes_equal_keys_as_one_and_numbers_of_any_size(name):
    pairs = [(1, 2**70), (1.0, 3), (True, -(2**63)), (2.0, 0.5), (2.0, 1e22), (False, 4), ("a", 5)]
    pairs += [((1, "x"), 2**63 - 1), ((1.0, "x"), 2**63 - 1), (1.5, 1e-7)]
    groups = collections.defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    function = {"sum": sum, "count": len, "min": min, "max": max}[name]
    found = numbers(1).flat_map(lambda line: pairs).fold(name).collect(reducers=5)
    assert len(found) == len(groups)
    assert dict(found) == {key: function(values) for key, values in groups.items()}
    assert {"False", "2.0"} < {repr(key) for key, _ in found}


def test_a_sorted_fold_keeps_equal_keys_in_one_range():
    pairs = numbers(3000).map(int).map(lambda n: (float(n % 20) if n % 3 else n % 20, 1))
    assert pairs.fold("sum").collect(reducers=7, sorted=True) == [(n, 150) for n in range(20)]


def test_a_fold_keeps_numbers_whose_keys_are_too_rare_to_fold_in_the_map():
    count = 260_000
    pairs = numbers(1).flat_map(lambda line: ((n, n % 7) for n in range(count)))
    assert sorted(pairs.fold("sum").collect()) == [(n, n % 7) for n in range(count)]


def test_take_and_a_job_refuse_the_same_results():
    class DataFrame:  # It iterates over its columns' names, as that of pandas does.
        columns = ("n",)

        def __iter__(self):
            return iter(self.columns)

    for dataset, message in [
        (numbers(3).map_batches(lambda batch: DataFrame()), "it returned a DataFrame"),
        (numbers(3).map(lambda line: [line, 1]).reduce(total), "value. tuples, not"),
    ]:
        with pytest.raises(mr.JobError, match=message):
            dataset.collect(attempts=1)
        with pytest.raises(TypeError, match=message):
            dataset.take(1)


def test_a_filter_that_yields_is_refused():
    def long_lines(line):
        if len(line) > 1:
            yield line

    with pytest.raises(TypeError, match="long_lines yields; use flat_map"):
        numbers(3).filter(long_lines)


def test_a_column_without_a_title_does_not_hide_another():
    Path("frame.csv").write_text(",0,1\nrow,a,b\n")
    assert "column 1 of frame.csv has no title" in failure(mr.read("frame.csv"))
    by_number = mr.read("frame.csv", header=False, skip_rows=1)
    assert by_number.collect() == [{"1": "row", "2": "a", "3": "b"}]


def test_a_record_counts_as_it_was_when_it_was_yielded():
    def versions(line):
        row = {"seen": []}
        for n in range(2):
            row["seen"].append(n)
            yield line, row

    dataset = numbers(1).flat_map(versions)
    assert dataset.take(2) == dataset.collect() == [("1", {"seen": [0]}), ("1", {"seen": [0, 1]})]


def test_printed_results_are_merged_by_key():
    pairs = numbers(30_000).map(lambda line: (int(line), 1))
    assert pairs.reduce(total).collect(reducers=3) == [(n, 1) for n in range(1, 30_001)]


def test_a_class_is_made_once_in_each_slot():
    class Tag:
        def __init__(self):
            self.tag = (mr.slot(), os.urandom(8))

        def __call__(self, line):
            return self.tag

    tags = set(numbers(5000).map(Tag).collect(split_size="1K", slots=2))
    assert sorted(slot for slot, _ in tags) in ([0], [1], [0, 1])


def test_batches_depend_on_neither_the_slots_nor_the_other_files():
    Path("long.txt").write_text(("x" * 999 + "\n") * 6000)
    numbers(10)
    sizes = mr.read("numbers.txt", "long.txt").map_batches(
        lambda batch: [(mr.input_path(), len(batch))], size=64
    )
    alone = sizes.collect(slots=1)
    assert alone[:2] == [("numbers.txt", 10), ("long.txt", 64)]
    assert sizes.collect(slots=4) == alone


def test_a_filter_keeps_the_text_of_what_it_has_not_changed():
    def mark(document):
        if document["n"] == 2:
            document["tags"][0]["seen"] = True
        return document["n"] < 3

    rows = [f'{{"n" : {n}, "x": 1.50, "tags": [{{}}]}}' for n in (1, 2, 3)]
    Path("a.jsonl").write_text("\n".join(rows))
    kept, changed = lines(mr.read("a.jsonl").filter(mark, rejects="low").write("out"))
    assert kept == rows[0]
    assert json.loads(changed) == {"n": 2, "x": 1.5, "tags": [{"seen": True}]}
    assert folder_text("out/low") == rows[2] + "\n"


def test_rejects_are_written_as_a_result_is():
    pairs = numbers(4).filter(lambda line: line != "1", rejects="lines").map(lambda n: (n, 1))
    result = pairs.fold("sum").filter(lambda pair: pair[0] > "2", rejects="pairs").write("out")
    assert lines(result) == ["3\t1", "4\t1"]
    assert (folder_text("out/lines"), folder_text("out/pairs")) == ("1\n", "2\t1\n")


def test_an_exception_names_its_record_and_only_the_users_frames():
    def invert(line):
        return 1 / (int(line) - 40_000)

    message = failure(numbers(50_000).map(invert))
    assert "numbers.txt:40000: ZeroDivisionError: division by zero" in message
    assert "return 1 / (int(line) - 40_000)" in message
    assert message.count('File "') == 1


def test_an_exception_in_a_batch_names_its_first_record():
    dataset = numbers(30).map_batches(lambda batch: [1 / (int(n) - 15) for n in batch], size=10)
    assert "numbers.txt:11 or a later line: ZeroDivisionError" in failure(dataset)


def test_an_exception_in_reduce_or_combine_names_its_key():
    def check(key, values):
        yield key, 1 / (key[0] - 2)

    pairs = numbers(3).map(lambda line: ((int(line), None), 1))
    assert 'reducing the key "(2, None)": ZeroDiv' in failure(pairs.reduce(check))
    assert 'combining the key "(2, None)": ZeroDiv' in failure(pairs.reduce(total, combine=check))


def test_a_deep_traceback_leaves_room_for_the_advice():
    def ping(depth):
        return pong(depth)

    def pong(depth):
        return ping(depth - 1) if depth else int("\x1b[2J" * 5000)

    message = failure(numbers(1).map(lambda line: ping(100)))
    assert "in pong" in message
    assert "to replay it" in message
    assert "\x1b" not in message


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda d: d.flat_map(lambda line: line), "it returned a str"),
        (lambda d: d.flat_map(lambda line: None), "it returned a NoneType"),
        (lambda d: d.fold("sum"), "(key, value) tuples, not str"),
        (lambda d: d.map(lambda n: (n, n)).fold("sum"), "int or float, not str"),
        (lambda d: d.map(lambda n: (n, 1)).reduce(lambda k, v: (k, sum(v))), "returned a tuple"),
        (lambda d: d.map(lambda n: mr.counter("")), "a counter's name must have"),
    ],
)
def test_a_slip_is_named(build, words):
    assert words in failure(build(numbers(2)))


def crash():
    ctypes.string_at(0)


@pytest.mark.parametrize(
    ("end", "words"),
    [
        (crash, "Python was killed by SIGSEGV"),
        (lambda: sys.exit(0), "SystemExit: 0"),
        (lambda: os._exit(0), "Python exited with status 0"),
    ],
)
def test_an_abrupt_end_is_found_and_can_be_skipped(end, words):
    dataset = numbers(9).map(lambda line: end() if line == "7" else line)
    assert f"numbers.txt:7: {words}" in failure(dataset)
    assert lines(dataset.write("skipped", skip_bad_records=1)) == list("12345689")


def test_a_crash_in_a_batch_or_a_reduce_can_be_skipped():
    def reduce(key, values):
        yield crash() if key == "3" else key

    batches = numbers(6).map_batches(lambda b: crash() if "5" in b else b, size=4)
    dataset = batches.map(lambda line: (line, 1)).reduce(reduce)
    assert lines(dataset.write("out", skip_bad_records=2)) == list("1246")


def test_a_hang_times_out():
    assert "timed out" in failure(numbers(2).map(lambda line: signal.pause()), task_timeout=1)


@pytest.mark.parametrize("size", [None, 4])
def test_a_skipped_record_leaves_no_trace_and_costs_no_restart(size):
    class Check:
        def __init__(self):
            with open("starts", "a") as log:
                log.write("started\n")

        def __call__(self, item):
            mr.counter("checked")
            return 1 / (item[0] % 10) > 0 if item[1] == 2 else True

    def copies(line):
        mr.counter("read")
        return [(int(line), copy) for copy in range(3)]

    dataset = numbers(100).flat_map(copies).filter(lambda item: item[1], rejects="first")
    if size:
        dataset = dataset.map_batches(lambda batch: batch, size=size)
    result = dataset.filter(Check).write("out", skip_bad_records=10, slots=1)
    good = [n for n in range(1, 101) if n % 10]
    assert lines(result) == [f"{n}\t{copy}" for n in good for copy in (1, 2)]
    assert folder_text("out/first") == "".join(f"{n}\t0\n" for n in good)
    assert (result.counters["read"], result.counters["checked"]) == (90, 180)
    assert Path("starts").read_text() == "started\n"


def test_a_skipped_key_leaves_no_trace():
    def reduce(key, values):
        mr.counter("keys")
        yield key
        yield str(2 // (int(key) - 2))

    result = numbers(3).map(lambda n: (n, 1)).reduce(reduce).write("out", skip_bad_records=1)
    assert (lines(result), result.counters["keys"]) == (["1", "-2", "3", "2"], 2)


def test_records_are_skipped_after_a_sort_and_in_batches_after_a_reduce():
    def invert(batch):
        return [6 // (n - 2) for n, _ in batch]

    pairs = numbers(4).map(lambda line: (int(line), 1))
    batches = pairs.reduce(total).map_batches(invert, size=3)
    assert batches.collect(skip_bad_records=1) == [-6, 6, 3]
    backwards = pairs.sort(key=lambda pair: pair, reverse=True).flat_map(lambda p: invert([p]))
    assert backwards.collect(skip_bad_records=1) == [3, 6, -6]


def test_skipped_rows_are_listed_as_their_file_has_them():
    Path("a.csv").write_text('n,note\n1,"two\nlines"\n0,zero\n2,too,wide\n3,x\n')
    dataset = mr.read("a.csv").map(lambda row: str(3 // int(row["n"])))
    assert "a.csv:4: ZeroDivisionError" in failure(dataset)
    assert lines(dataset.write("skipped", skip_bad_records=2)) == ["3", "1"]
    first, second = Path("skipped/.millrace/skipped.tsv").read_text().splitlines()
    assert first.startswith("a.csv:4\tZeroDivisionError")
    assert first.endswith("\t0,zero")
    assert second.startswith("a.csv:5\t")


def test_nothing_is_skipped_beyond_the_limit_or_for_a_full_disk():
    def fill(line):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert "was not enough" in failure(numbers(3).map(lambda line: 1 / 0), skip_bad_records=2)
    assert "no record is skipped" in failure(numbers(3).map(fill), skip_bad_records=9)


def millrace(*arguments, text=""):
    command = [BUILD / "bin/millrace", *arguments]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=False)


def test_prints_go_to_the_log_and_are_no_rows():
    def chatter(line):
        print("Loading model...")
        os.write(1, b"from C\n")
        return line

    assert lines(numbers(1).map(chatter).write("out")) == ["1"]
    assert "Loading model...\nfrom C\n" in millrace("logs", "out", "map", "0").stdout


def test_breakpoint_works_in_a_replayed_task():
    def inspect(line):
        if line == "2":
            breakpoint()  # noqa: T100
        return line, 1

    failure(numbers(3).map(inspect).fold("sum"))
    replay = millrace("task", "out", "map", "0", text="p line * 3\ncontinue\n")
    assert "'222'" in replay.stderr
    assert replay.stdout == "1\t1\n2\t1\n3\t1\n"


def test_a_replayed_reduce_shows_its_input_as_text():
    pairs = numbers(2).map(lambda line: ((line, 1.5), b"x"))
    failure(pairs.reduce(total))
    assert (
        millrace("task", "out", "reduce", "0", "--input").stdout == '["1",1.5]\tx\n["2",1.5]\tx\n'
    )
    pairs.fold("count").write("done")
    assert "keeps no copy" in millrace("task", "done", "map", "0").stderr


@pytest.mark.parametrize("sequential", [False, True])
def test_no_interpreter_outlives_its_job(sequential):
    def linger(line):
        import threading

        threading.Thread(target=signal.pause).start()
        return os.getpid()

    [pid] = numbers(1).map(linger).collect(sequential=sequential)
    assert not Path(f"/proc/{pid}").exists()


def test_a_damaged_step_file_is_refused():
    numbers(1)
    for content, words in [
        ("", "no step that the Python package wrote"),
        ('{"version": 99, "interpreter": "x", "map_digest": "y"}\n', "has version 99"),
    ]:
        Path("a.pystep").write_text(content)
        assert words in millrace("run", "a.pystep", "numbers.txt").stderr
