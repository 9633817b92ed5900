"""Steps that say when they run, and readers of what a job of several steps leaves.

The steps find the test's folder in $HERE, since a file that a command names would count as code.
"""

import json
import os
import subprocess
from pathlib import Path

from .build import ROOT
from .cluster import wait_until
from .files import UNSEEN, write

CHAIN_JOBS = ROOT / "tests" / "e2e" / "chain_jobs"
# Takes one from each line's number. The counter "left" is the total that remains.
COUNT_DOWN = r"""awk '{ n = $2 ? $2 - 1 : 0; print $1 "\t" n; left += n }
                      END { print "reporter:counter:count,left," left + 0 >"/dev/stderr" }'"""


def compile_job(source, library, include=ROOT / "include", **macros):
    flags = ["-shared", "-fPIC", "-O1", f"-I{include}"]
    flags += [f"-D{macro}={value}" for macro, value in macros.items()]
    subprocess.run(["cc", *flags, source, "-o", library], check=True)
    return library


def noted(name, command="cat"):
    """A command that first adds `name` to the notes. It fails if there is a file fail-NAME, and
    waits while there is a file hold-NAME."""
    return (
        f"echo {name} >>$HERE/notes; [ ! -e {UNSEEN}$HERE/fail-{name} ] || exit 3; "
        f"while [ -e {UNSEEN}$HERE/hold-{name} ]; do sleep 0.02; done; {command}"
    )


def copying_to(name, command="cat"):
    """The options of a step whose mapper also copies its input to a named output."""
    return ["--map", f"tee -a $MILLRACE_OUTPUT_{name} | {{ {command}; }}", "--named-output", name]


def notes():
    return Path("notes").read_text().split() if Path("notes").exists() else []


def take_notes():
    """Returns the notes, and starts them afresh."""
    taken = notes()
    write("notes", "")
    return taken


def start_held(millrace, name, *args, **options):
    """Starts a job, and returns it while it waits in the noted command with that name."""
    write(f"hold-{name}", "")
    job = millrace.start(*args, "--no-backups", **options)
    wait_until(job, lambda: name in notes())
    return job


def let_go(name):
    os.remove(f"hold-{name}")


def status(millrace, folder="out"):
    return json.loads(millrace.run(folder, "--json", verb="status").stdout)


def rounds(job):
    """The phases of each round in a status, in order."""
    earlier = job["chain"]["earlier_rounds"] if job["chain"] else []
    return [each["phases"] for each in [*earlier, job]]


def tasks_run(job, phase):
    """For each round in a status, how many tasks of a phase the latest run did itself."""
    return [phases[phase]["done"] - phases[phase]["resumed"] for phases in rounds(job)]


def published(folder="out"):
    """The bytes of each file that is not hidden, named outputs included, by path in the folder."""
    paths = [*Path(folder).glob("[!.]*"), *Path(folder).glob("[!.]*/*")]
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in sorted(paths) if path.is_file()
    }


def joined(files, output=""):
    """What `cat DIR/part-*` or `cat DIR/OUTPUT/part-*` prints, given DIR's files by path."""
    prefix = f"{output}/part-" if output else "part-"
    return b"".join(files[name] for name in sorted(files) if name.startswith(prefix))


def files_under(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())
