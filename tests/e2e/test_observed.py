"""A task depends on what its code is observed to use."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.files import sorted_lines, write
from support.tcp import Cluster, write_secret

RATED = "import sys, rates\nfor line in sys.stdin: print(line.strip(), rates.RATE, sep='\\t')\n"
SHOW = """#include <stdio.h>
int main(int count, char **words) {
    FILE *file = fopen(count > 1 ? words[1] : "ids", "r");
    for (int byte; (byte = getc(file)) != EOF;) putchar(byte);
}
"""
LISTING_JOB = """#include <millrace.h>
#include <stdio.h>
#include <stdlib.h>
#include "mark.h"
static char word[99];
static int setup(mr_task *task) {
    if (*word) return 0; /* Later tasks use what the first has read. */
    FILE *list = fopen(mr_param(task, "list"), "r");
    return !list || fscanf(list, "%50s", word) != 1 || fclose(list);
}
static int map(mr_task *task, mr_bytes line) {
    char value[200];
    snprintf(value, sizeof value, "%s%s%s", word, MARK, getenv("ENDING") ? getenv("ENDING") : "");
    mr_emit(task, line, mr_str(value));
    return 0;
}
MR_APP(.setup = setup, .map = map);
"""


@pytest.fixture
def again(millrace):
    """Runs a job into `out` once more. Returns its lines, and what it said."""
    write("in", "a\nb\n")

    def run(*args, **options):
        result = millrace.run(*args, "-o", "out", "--incremental", "--no-sync", **options)
        return [line.decode() for line in sorted_lines("out")], result.stderr

    return run


def did_nothing(outcome):
    return "every task is done" in outcome[1]


def script(path, text):
    Path(write(path, f"#!/bin/sh\n{text}\n")).chmod(0o755)


def test_an_imported_module_is_code_and_its_cache_is_not(millrace, again):
    write("rates.py", "RATE = 2\n")
    write("days/1", "a\n")
    job = ["--map", f"python3 {write('map.py', RATED)}", "--fold", "sum", "days"]
    assert again(*job)[0] == ["a\t2"]
    shutil.rmtree("__pycache__", ignore_errors=True)
    os.utime("rates.py")
    assert did_nothing(again(*job))

    write("rates.py", "RATE = 100\n")
    write("days/2", "a\n")
    foreseen = millrace.run(*job, "-o", "out", "--resume", "--dry-run").stdout
    assert b"rates.py has changed" in foreseen
    lines, said = again(*job)
    assert lines == ["a\t200"]
    assert "\n  rates.py has changed\n" in said


@pytest.mark.parametrize(
    "step",
    [
        ["--map", "grep -f ~/ids"],
        ["--map", "grep -fids"],
        ["--map", "env -i /bin/sh -c 'cd sub; grep -f ../id?'"],
        ["--map", "awk 'BEGIN { getline w <\"ids\" } $0 == w'"],
        ["--map", "python3 -c \"import os; os.system('grep -fids')\""],
        ["--combine", "grep -fids"],
        ["--reduce", "grep -fids"],
        ["--decode", "grep -fids", "--map", "cat"],
        ["--map", "grep -fids", "--sequential"],
    ],
    ids=" ".join,
)
def test_a_file_that_any_command_reads_is_code(again, step):
    Path("sub").mkdir()
    home = {"HOME": str(Path.cwd())}
    write("ids", "a\n")
    assert again(*step, "in", env=home)[0] == ["a"]
    assert did_nothing(again(*step, "in", env=home))
    write("ids", "b\n")
    assert again(*step, "in", env=home)[0] == ["b"]


def test_the_maps_of_a_decoded_copy_depend_on_what_the_decoder_read(again):
    write("big", "a\n" * 5000)
    job = ["uniq", "--decode", "sed -fedit", "big", "--split-size", "1K"]
    for letter in "xy":
        write("edit", f"s/a/{letter}/\n")
        assert again(*job)[0] == [f"{letter}\t5000"]


def test_a_file_that_was_sought_counts_as_absent(again):
    job = ["--map", "if [ -e $PWD/shout ]; then tr a-z A-Z; else cat; fi", "in"]
    assert again(*job)[0] == ["a", "b"]
    write("shout", "")
    lines, said = again(*job)
    assert lines == ["A", "B"]
    assert "shout was sought in vain, and is there now" in said


@pytest.mark.parametrize("new", ["csv.py", "csv/__init__.py", "extra.py", "kit/extra.py"])
def test_a_module_that_python_sought_counts_as_absent(again, new):
    write("kit/__init__.py", "")
    tries = (f"try: import {name}\nexcept ImportError: pass\n" for name in ("extra", "kit.extra"))
    write("map.py", "import csv\n" + "".join(tries) + "print('end')\n")
    job = ("--map", f"{sys.executable} -X dev map.py", "in")
    assert again(*job)[0] == ["end"]
    write("unrelated.py", "")
    assert did_nothing(again(*job))
    write(new, "print('new')\n")
    assert again(*job)[0] == ["end", "new"]


@pytest.mark.parametrize("text", ["cd current; cat ids", "cat $(realpath current)/ids"])
def test_a_link_that_leads_elsewhere_is_a_change(again, text):
    script("map", text)
    for release in ("one", "two"):
        write(f"{release}/ids", f"{release}\n")
        Path("current").unlink(missing_ok=True)
        Path("current").symlink_to(release)
        assert again("--map", "./map", "in")[0] == [release]
        assert did_nothing(again("--map", "./map", "in"))


def test_a_file_that_is_read_through_the_jobs_own_link_is_code(again):
    script("map", 'd=$(mktemp -d); ln -s "$PWD/ids" "$d/ids"; cat "$d/ids"; rm -r "$d"')
    for word in ("one", "two"):
        write("ids", f"{word}\n")
        assert again("--map", "./map", "in")[0] == [word]
        assert did_nothing(again("--map", "./map", "in"))


def test_a_file_that_is_only_touched_is_still_code(again):
    script("map", "touch ids; cat ids")
    for word in ("one", "two"):
        write("ids", f"{word}\n")
        assert again("--map", "./map", "in")[0] == [word]
        assert did_nothing(again("--map", "./map", "in"))


def test_a_temporary_file_is_not_code_under_any_of_its_names(again):
    Path("real").mkdir()
    Path("link").symlink_to("real")
    script(
        "map",
        'd=$(mktemp -d "$PWD/link/XXXXXX"); cat >"$d/x"; mkdir "$d/a"; cd "$d/a"\n'
        'cat ../x; cd ..; cat x; rm -r "$d"',
    )
    assert again("--map", "./map", "in")[0] == ["a", "a", "b", "b"]
    assert did_nothing(again("--map", "./map", "in"))


def test_a_large_file_whose_time_was_set_back_has_changed(again):
    script("map", "head -n 1 large")
    for word in ("one", "two"):
        write("large", f"{word}\n")
        os.truncate("large", 17 << 20)
        os.utime("large", (1, 1))
        assert again("--map", "./map", "in")[0] == [word]
        assert did_nothing(again("--map", "./map", "in"))


def test_a_search_path_counts_without_being_named(again, monkeypatch):
    script("map", "printenv | sed -n 's/^LD_LIBRARY_PAT.=//p'")
    for folder in ("one", "two"):
        monkeypatch.setenv("LD_LIBRARY_PATH", folder)
        assert again("--map", "./map", "in")[0] == [folder]


def test_a_program_is_what_path_resolves_it_to(again):
    script("old/tool", "echo old")
    script("new/tool", "echo new")
    job = ["--map", "sh -c 'true; tool'", "in"]

    def path(*folders):
        return {"PATH": ":".join([*map(os.path.abspath, folders), os.environ["PATH"]])}

    assert again(*job, env=path("old"))[0] == ["old"]
    assert did_nothing(again(*job, env=path("other", "old")))
    assert again(*job, env=path("new", "old"))[0] == ["new"]


def test_only_the_tasks_that_read_a_file_run_again(again):
    for name in "123":
        write(f"days/{name}", "x" * 900)
        write(f"days{name}.note", "old\n")
    job = ["--map", 'echo "$1" >>ran; cat "days${1#*/}.note"', "days", "--split-size", "1K"]
    again(*job)
    write("days2.note", "new\n")
    assert again(*job)[0] == ["new", "old", "old"]
    assert Path("ran").read_text().split()[3:] == ["days/2"]


def test_what_the_job_writes_is_not_code(again):
    mapper = 't=$(mktemp); cat >"$t"; cat "$t"; rm "$t"; echo | tee -a log >&2'
    job = ["--map", mapper, "--reduce", "cat ./log >&2; cat", "in"]
    again(*job)
    write("log", "more\n")
    assert did_nothing(again(*job))


def test_a_file_that_changes_under_a_task_does_not_vouch_for_it(millrace, again):
    write("ids", "a\n")
    os.mkfifo("pause")
    job = ["--map", "grep -fids; [ ! -p pause ] || cat pause", "in"]
    running = millrace.start(*job, "-o", "out")
    with Path("pause").open("w"):
        write("ids", "b\nc\n")
    running.wait()
    Path("pause").unlink()
    lines, said = again(*job)
    assert lines == ["b"]
    assert "ids changed while a task was using it" in said


def test_variables_count_if_they_are_named_and_their_values_are_not_stored(again):
    write("inner.sh", 'echo "$WORD${SLURM_JOB_ID:+}"')
    job = ["--map", "sh ./inn?r.sh", "--reduce", 'sed "s/$/$ENDING/"', "in"]
    assert again(*job, env={"SLURM_JOB_ID": "1", "WORD": "hush-hush"})[0] == ["hush-hush"]
    assert b"WORD=hush" not in Path("out/.millrace/journal").read_bytes()
    env = {"SLURM_JOB_ID": "2", "WORD": "hush-hush", "OTHER": "1", "WORDS": "1", "HOSTNAME": "n2"}
    assert did_nothing(again(*job, env=env))

    lines, said = again(*job, env=env | {"ENDING": "!"})
    assert lines == ["hush-hush!"]
    assert "1 of 1 maps and 0 of 1 reduces are kept" in said
    assert "the variable ENDING has changed" in said
    assert did_nothing(again(*job, env=env | {"ENDING": "!"}))
    assert again(*job, env={"WORD": "b"})[0] == ["b"]
    assert "the variable TZ has changed" in again(*job, env={"WORD": "b", "TZ": "UTC-3"})[1]


def test_a_c_job_depends_on_its_list_its_header_and_its_variables(again):
    write("mark.h", '#define MARK "."\n')
    write("list", "one")
    for name in "ab":
        write(f"days/{name}", name + "\n" * 900)
    job = [write("job.c", LISTING_JOB), "-p", "list=list", "days", "--split-size", "1K", "-j", 1]

    def values(**env):
        return {line.split("\t")[1] for line in again(*job, env=env)[0]}

    assert values() == {"one."}
    assert did_nothing(again(*job))
    write("list", "two")
    assert values() == {"two."}
    write("mark.h", '#define MARK "!"\n')
    assert values() == {"two!"}
    assert values(ENDING="?") == {"two!?"}


def test_a_static_program_counts_with_its_arguments_and_the_job_says_so(again):
    subprocess.run(["cc", "-static", write("show.c", SHOW), "-o", "show"], check=True)
    job = ["--map", "./sh?w $PWD/ids", "in"]
    write("ids", "a\n")
    assert "show cannot be observed" in again(*job)[1]
    assert did_nothing(again(*job))
    write("ids", "b\n")
    assert again(*job)[0] == ["b"]


@pytest.mark.parametrize(
    "call",
    [
        'execl("./show", "show", name, NULL)',
        'execlp("./show", "show", name, NULL)',
        'execle("./show", "show", name, NULL, (char *[]){NULL})',
    ],
    ids=["execl", "execlp", "execle"],
)
def test_a_static_program_counts_however_it_is_started(again, call):
    starter = f'#include <unistd.h>\nint main(void) {{ char *name = "ids"; return {call}; }}\n'
    subprocess.run(["cc", "-static", write("show.c", SHOW), "-o", "show"], check=True)
    subprocess.run(["cc", write("start.c", starter), "-o", "start"], check=True)
    for letter in "ab":
        write("ids", f"{letter}\n")
        assert again("--map", "./start", "in")[0] == [letter]


def test_a_sandboxed_program_counts_with_its_arguments_and_the_job_says_so(again):
    sandbox = "unshare --map-root-user --pid --fork --mount-proc"
    if subprocess.run([*sandbox.split(), "true"], check=False).returncode != 0:
        pytest.skip("this machine allows no namespaces")
    job = ["--map", f"{sandbox} cat id?", "in"]
    write("ids", "a\n")
    assert "cat cannot be observed" in again(*job)[1]
    write("ids", "b\n")
    assert again(*job)[0] == ["b"]


def test_observing_leaves_the_loaders_error_alone(again):
    loader = """#include <dlfcn.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(void) {
        dlopen("./absent.so", RTLD_NOW);
        access("absent.so", F_OK);
        puts(dlerror() ? "kept" : "lost");
    }
    """
    subprocess.run(["cc", write("load.c", loader), "-o", "load", "-ldl"], check=True)
    assert again("--map", "./load", "in")[0] == ["kept"]


def test_a_file_that_only_earlier_code_wrote_counts(millrace):
    def run(mapper, reducer, **options):
        job = ["--map", mapper, "--reduce", reducer, "--attempts", 1, "in", "-o", "out", "--resume"]
        millrace.run(*job, **options)

    write("in", "a\nb\n")
    run("echo a >ids; cat", "false", status=1)
    run("grep -f id?", "false", status=1)
    write("ids", "b\n")
    run("grep -f id?", "cat")
    assert sorted_lines("out") == [b"b"]


def test_a_program_with_a_sanitizer_is_observed(again):
    subprocess.run(["cc", "-fsanitize=address", write("show.c", SHOW), "-o", "show"], check=True)
    for letter in "ab":
        write("ids", f"{letter}\n")
        assert again("--map", "./show", "in")[0] == [letter]


def test_a_finished_round_of_a_chain_is_checked(millrace):
    job = ["--map", "grep -fids", write("in", "a\nb\n"), "--then", "uniq", "-o", "out", "--resume"]
    for letter in "ab":
        write("ids", f"{letter}\n")
        millrace.run(*job)
        assert sorted_lines("out") == [f"{letter}\t1".encode()]
    assert "every task is done" in millrace.run(*job).stderr


def test_a_workers_tasks_are_observed(millrace):
    write_secret()
    job = ["--map", f"python3 {write('map.py', RATED)}", write("in", "a\n"), "--resume"]
    cluster = Cluster(millrace)
    for rate in (2, 100):
        write("rates.py", f"RATE = {rate}\n")
        coordinator = cluster.coordinator(*job)
        worker = cluster.worker()
        coordinator.wait()
        worker.wait()
        assert sorted_lines("out") == [b"a\t%d" % rate]
    assert "every task is done" in cluster.coordinator(*job).wait().stderr


def test_tasks_share_the_record_of_what_they_read(again):
    for number in range(400):
        write(f"tree/{'long-name-' * 9}{number}", "")
    for number in range(40):
        write(f"days/{number}", "x" * 900)
        write(f"days/.{number}", "")
    again("--map", 'cat tree/* "days/.${1#*/}"', "days", "--split-size", "1K")
    unshared = 40 * 400 * 100
    assert Path("out/.millrace/journal").stat().st_size < unshared / 3
