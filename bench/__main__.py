"""The command line of `make bench`."""

import argparse
import shutil
import subprocess
import sys

from bench import (
    bounds,
    faults,
    network,
    plugin,
    python_api,
    reruns,
    scale,
    speed,
    steps,
    tables,
    watching,
)
from bench.faults.figure import Repeats
from bench.paths import WORK
from bench.programs import PROGRAMS
from bench.tables.programs import PROGRAMS as TABLE_PROGRAMS
from bench.workloads import WORKLOADS

EXPERIMENTS = {
    **network.EXPERIMENTS,
    **reruns.EXPERIMENTS,
    **steps.EXPERIMENTS,
    **plugin.EXPERIMENTS,
    **python_api.EXPERIMENTS,
    **watching.EXPERIMENTS,
    **faults.EXPERIMENTS,
    **scale.EXPERIMENTS,
}
NAMES = [
    *(workload.name for workload in WORKLOADS),
    *tables.NAMES,
    *python_api.NAMES,
    *bounds.CHECKS,
    *EXPERIMENTS,
]
PROGRAM_NAMES = [*(PROGRAMS | TABLE_PROGRAMS), *python_api.PROGRAM_NAMES]
GROUPS = {
    "tables": tables.NAMES,
    "corpus": tables.CORPUS_NAMES,
    "python-api": [*python_api.NAMES, *python_api.EXPERIMENTS],
    "faults": list(faults.EXPERIMENTS),
    "growth": list(scale.growth.EXPERIMENTS),
    "scale": list(scale.EXPERIMENTS),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m bench",
        description="Times millrace against its peers, checks its bounds on memory, and measures "
        "what faults cost. Fails if results differ or a target is missed.",
        epilog="The inputs take 17 GB, in $MILLRACE_BENCH_DATA or else build/bench.",
    )
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"any of {', '.join(NAMES)}; or a group: "
        + "; ".join(f"{name}, from {names[0]} to {names[-1]}" for name, names in GROUPS.items())
        + "; default: all",
    )
    add("--runs", type=int, default=3, help="timed runs, of which the median counts (%(default)s)")
    add(
        "--samples",
        type=int,
        default=20,
        help="the same for step, steps, plugin, watching, api-start, dead-executor and journal "
        "(%(default)s)",
    )
    add(
        "--programs",
        default="millrace,duckdb,polars,spark,ripgrep,pipeline,classic,floor,"
        + ",".join(python_api.PROGRAM_NAMES),
        help=f"a list from {','.join(PROGRAM_NAMES)} (%(default)s)",
    )
    add("--alone", dest="programs", action="store_const", const="millrace", help="run no peer")
    add("--sync", action="store_true", help="also time millrace without --no-sync")
    add("--no-peak", action="store_true", help="skip the extra run that samples memory")

    arguments = parser.parse_intermixed_args()
    named = [member for name in arguments.names for member in GROUPS.get(name, [name])]
    arguments.names = named or NAMES
    arguments.programs = arguments.programs.split(",")
    if arguments.sync:
        arguments.programs.insert(1, "millrace+sync")
    for chosen, known in [(named, [*NAMES, *GROUPS]), (arguments.programs, PROGRAM_NAMES)]:
        if unknown := [name for name in chosen if name not in known]:
            parser.error(f"{unknown[0]} is not one of {', '.join(known)}")
    if min(arguments.runs, arguments.samples) < 1:
        parser.error("--runs and --samples must be at least 1")
    return arguments


def run(arguments: argparse.Namespace) -> list[str]:
    """Returns the failures."""
    failures: list[str] = []
    plan = speed.Plan(arguments.programs, arguments.runs, sample_memory=not arguments.no_peak)
    if workloads := [workload for workload in WORKLOADS if workload.name in arguments.names]:
        failures += speed.run(workloads, plan)
    if set(tables.NAMES) & set(arguments.names):
        failures += tables.run(arguments.names, plan)
    if set(python_api.NAMES) & set(arguments.names):
        failures += python_api.run(arguments.names, plan)
    checks = [name for name in bounds.CHECKS if name in arguments.names]
    if checks and "millrace" in arguments.programs:
        failures += bounds.run(checks)
    experiments = {name: how for name, how in EXPERIMENTS.items() if name in arguments.names}
    if experiments and "millrace" in arguments.programs:
        failures += faults.run(experiments, Repeats(arguments.runs, arguments.samples))
    return failures


def main() -> int:
    arguments = parse_arguments()
    WORK.mkdir(parents=True, exist_ok=True)
    try:
        failures = run(arguments)
    except subprocess.CalledProcessError as error:
        failures = [f"{error}\n{error.stderr or ''}".rstrip()]
    except OSError as error:
        failures = [str(error)]
    except KeyboardInterrupt:
        failures = ["interrupted"]
    finally:
        shutil.rmtree(WORK, ignore_errors=True)
    for failure in failures:
        print(f"bench: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
