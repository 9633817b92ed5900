"""What every form of millrace must be able to do."""

import subprocess
from pathlib import Path

from support.build import BUILD, ROOT

TEXT = "the mill\nthe race\n"
COUNTS = "mill\t1\nrace\t1\nthe\t2\n"

JOB_C = """#include <millrace.h>

static int map(mr_task *task, mr_bytes line) {
    for (mr_bytes word; mr_split_words(task, &line, &word, 1);) mr_emit_int(task, word, 1);
    return 0;
}

MR_APP(.name = "mine", .map = map, .fold = MR_FOLD_SUM);
"""

WORDS_PY = """import sys

for word in sys.stdin.read().split():
    print(word, 1, sep="\\t")
"""

COUNT_PY = """import millrace

pairs = millrace.read("in.txt").flat_map(lambda line: [(word, 1) for word in line.split()])
for word, count in sorted(pairs.fold("sum").collect()):
    print(word, count, sep="\\t")
"""

SACKS = ['{"mill":"upper","sacks":3}\n', '{"mill":"lower","sacks":5}\n']


def run(*command, **options):
    options = {"capture_output": True, "text": True, "timeout": 600} | options
    done = subprocess.run(list(map(str, command)), **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def write_jobs(folder):
    inputs = {"in.txt": TEXT, "sacks.jsonl": "".join(SACKS)}
    jobs = {"job.c": JOB_C, "words.py": WORDS_PY, "count.py": COUNT_PY}
    for name, text in (inputs | jobs).items():
        (folder / name).write_text(text)


def without_sources(*command):
    """Runs it where the source tree and the build are empty folders."""
    hide = 'for folder in "$1" "$2"; do mount -t tmpfs none "$folder" || exit; done'
    script = f'{hide}; shift 2; exec "$@"'
    return run("unshare", "--mount", "sh", "-c", script, "sh", BUILD, ROOT, *command)


def check_jobs(run_there, prefix):
    """The current folder of `run_there` holds what write_jobs wrote."""
    program, plugins = Path(prefix, "bin/millrace"), Path(prefix, "lib/millrace")
    assert run_there(program, "run", "job.c", "in.txt") == COUNTS
    assert run_there(program, "run", "--map=python3 words.py", "--fold=sum", "in.txt") == COUNTS
    assert (
        run_there(program, "run", plugins / "grep.so", "-ppattern=r.ce", "in.txt") == "the race\n"
    )
    run_there(Path(prefix, "bin/mrsequential"), plugins / "wc.so", "in.txt")
    assert run_there("cat", "mr-out-0") == COUNTS.replace("\t", " ")


def check_parquet(run_there, prefix):
    select = [Path(prefix, "bin/millrace"), "run", "select"]
    run_there(*select, "sacks.jsonl", "-otable", "--output-format=parquet")
    assert run_there("head", "-c4", "table/part-00000.parquet") == "PAR1"
    assert run_there(*select, "table", "-pwhere=sacks > 4") == SACKS[1]


def check_sending(run_there, prefix):
    """The launcher stands for a host that lacks the program, by spoiling its path."""
    host = 'for word; do shift; set -- "$@" "${word/bin?millrace/absent/millrace}"; done; exec "$@"'
    launch = ["--launch", f"bash -c '{host}' host {{worker}}", "--hosts=1", "--listen=127.0.0.1:0"]
    program = Path(prefix, "bin/millrace")
    assert run_there(program, "run", "job.c", "in.txt", *launch) == COUNTS
    sent = run_there("sh", "-c", "sha256sum <$(echo .cache/millrace/programs/*/bin/millrace)")
    assert sent.split()[0] == run_there("sha256sum", program).split()[0]
