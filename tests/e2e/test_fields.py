"""The one way to name a field, and what is refused before any work starts."""

import json
from pathlib import Path

import pytest
from support.files import write

ROWS = [("b x", "2"), ("a", "1"), ("b x", "3")]
NAMINGS = {
    "number": ("".join(f"-\t{k}\t{v}\n" for k, v in ROWS), "2", "3", []),
    "column": (
        "v,k\r\n" + "".join(f'{v},"{k}"\r\n' for k, v in ROWS),
        *("k", "v", ["--format", "csv", "--header"]),
    ),
    "raw column": (
        "\ufeffk\tv\n" + "".join(f"{k}\t{v}\n" for k, v in ROWS),
        "k",
        "v",
        ["--header"],
    ),
    "path": (
        "\ufeff" + "".join(json.dumps({"a": [0, {"k": k}], "v": int(v)}) + "\r\n" for k, v in ROWS),
        *(".a[1].k", ".v", []),
    ),
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_every_built_in_names_a_field_in_the_same_way(millrace, naming):
    text, key, value, options = NAMINGS[naming]
    write("in", text)

    def run(app, *more):
        return millrace.run(app, "in", "-p", f"key={key}", *options, *more).stdout.decode()

    def values_in(output):
        rows = output.splitlines()["--header" in options :]
        return [next(c for c in line if c in "123") for line in rows]

    assert run("sum", "-p", f"value={value}") == "a\t1\nb x\t5\n"
    assert run("top", "-p", f"value={value}", "-p", "n=1") == "b x\t3\n"
    assert run("uniq") == "a\t1\nb x\t2\n"
    assert run("wc") == "a\t1\nb\t2\nx\t2\n"
    assert values_in(run("grep", "-p", "pattern=^b x$")) == ["2", "3"]
    assert values_in(run("sort")) == ["1", "2", "3"]
    assert values_in(run("dedup")) == ["2", "1"]


DOCUMENT = (
    r'{"s": "a\u00e9\"\ud83d\ude00", "n": -1.50e3, "t": true, "z": null, "a.b": 1, "deep": '
    + "[" * 40
    + "]" * 40
    + r', "o": {"s": "in\\ner", "l": [[1, 2], {"s": 3}]}, "\u0065": "", "last": 9}'
)


VALUES = [
    (".s", 'aé"😀'),
    (".n", "-1.50e3"),
    (".t", "true"),
    (".z", ""),
    (".e", ""),
    ('."a.b"', "1"),
    (".o.s", "in\\ner"),
    (".o.l[0][1]", "2"),
    (".o.l[1]", '{"s": 3}'),
    (".o.l[2]", ""),
    (".o[0]", ""),
    (".last", "9"),
    (".", DOCUMENT),
]


def test_each_path_finds_its_value(millrace, plugin):
    write("in", f"{DOCUMENT}\n" * 2)
    paths = ",".join(path for path, _ in VALUES)
    result = millrace.run(plugin("paths"), "in", "-p", f"paths={paths}")
    assert result.stdout.decode() == "".join(f"{path}\t{value}\n" for path, value in VALUES) * 2


def test_a_line_that_is_not_json_is_a_bad_record_and_harms_no_other(millrace):
    bad = ['{"k": 1', '{"k": 1}}', '{"k": 1} {"k": 1}', '{"k": "1', "{'k': 1}", "k", '{"k": 1} 2']
    write("in", "".join(f'{{"k": 2}}\n{line}\n' for line in bad))
    job = ["uniq", "in", "-p", "key=.k"]
    assert "in:2: the JSON is unfinished" in millrace.run(*job, "--attempts", 1, status=1).message
    assert millrace.run(*job, "--skip-bad-records", len(bad)).stdout == b"2\t%d\n" % len(bad)


def test_records_without_the_key_are_not_taken_for_copies(millrace):
    write("in", '{"k": 1}\n{"j": 2}\n')
    result = millrace.run("dedup", "in", "-p", "key=.k", "--attempts", 1, status=1)
    assert "in:2: there is no .k" in result.stderr


@pytest.mark.parametrize(
    "job, status, words",
    [
        ("dedupe t", 2, 'did you mean "dedup"?'),
        ("sort t -p revrese=1", 2, 'did you mean "reverse"?'),
        ("grep t -p patern=x", 2, 'did you mean "pattern"?'),
        ("sort t -p separator=,", 2, "give --separator"),
        ("sort t -p numeric=maybe", 2, "the choices are no, yes"),
        ("join t t -p how=lefft", 2, 'did you mean "left"?'),
        ("top t -p n=-1", 2, "give how many"),
        ("uniq t -p key=0", 2, "numbered from 1"),
        ("uniq t -p key=.a..b", 2, "not a JSON path"),
        ("join t t -p right=.a[x]", 2, "not a JSON path"),
        ("wc t --then sum -p key=name", 2, "give --header"),
        ("join t", 2, "takes 2 INPUT arguments, not 1"),
        ("join t t t", 2, "a glob in quotes"),
        ("wc t --then join", 2, "the first is the earlier step's output"),
        ("join t t --repeat 2", 2, "cannot repeat"),
        ("join t t -r 0", 2, "needs reducers"),
        ("dedup t -r 0", 2, "needs reducers"),
        ("uniq t --header -p key=nam", 1, 'did you mean "name"?'),
        ("join t j --header -p key=name", 1, 'j has no column "name"'),
        ("wc j -p key=.meta.txet", 1, "did you mean .meta.text?"),
        ("wc t -p key=.text", 1, "a path into JSON Lines"),
    ],
)
def test_a_mistake_is_refused_before_any_task_runs(millrace, job, status, words):
    write("t", "name\tcount\na\t1\n")
    write("j", '{"meta": {"text": "a"}}\n')
    message = millrace.run(*job.split(), "-o", "out", status=status).message
    assert words in message
    assert "attempt" not in message
    assert not list(Path().glob("out/**/map-*"))


def test_a_field_that_the_first_records_lack_draws_a_warning(millrace):
    assert "have no field 2" in millrace.run("sort", write("t", "a\n"), "-p", "key=2").stderr
    write("j", '{"errors": 1}\n')
    assert "have no field" in millrace.run("uniq", "j", "-p", 'key=."error"').stderr
