"""How millrace and each peer run a workload. Every one leaves its result in OUTPUT/part-*."""

import shlex
from collections.abc import Callable

from bench import queries
from bench.measure import Command
from bench.paths import MILLRACE, OUTPUT, SOURCES
from bench.spark import spark_environment
from bench.tools import from_conda_forge
from bench.workloads import THREADS, Scripts, Workload

# Gives None for a workload that the program cannot do.
Program = Callable[[Workload], Command | None]


def file_names(workload: Workload) -> list[str]:
    """Programs run in the input folder, so that all of them print the same paths in an index."""
    return [path.name for path in workload.input.files()]


def app_arguments(app: str | Scripts) -> list[str]:
    if isinstance(app, str):
        return [app]
    return ["--map", app.mapper, *(["--fold", app.fold] if app.fold else ["--reduce", app.reducer])]


def millrace(workload: Workload, sync: bool = False) -> Command:
    arguments = [str(MILLRACE), "run", *app_arguments(workload.app), *file_names(workload)]
    arguments += ["-o", str(OUTPUT), "-j", str(THREADS)]
    if not sync:
        arguments.append("--no-sync")
    if workload.memory_mb:
        arguments += ["--memory", f"{workload.memory_mb}M"]
    for name, value in workload.params.items():
        arguments += ["-p", f"{name}={value}"]
    return Command(arguments, workload.input.folder)


def duckdb(workload: Workload) -> Command | None:
    if workload.app not in queries.QUERIES or workload.against_spark:
        return None
    program = from_conda_forge("duckdb-cli=1.5", "duckdb")
    script = queries.script(workload, OUTPUT)
    return Command([program, "-bail", "-init", "/dev/null", "-c", script], workload.input.folder)


def spark_submit() -> list[str]:
    settings = {
        "spark.master": f"local[{THREADS}]",
        "spark.driver.memory": "4g",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.sql.shuffle.partitions": THREADS,
        "spark.ui.enabled": "false",
        "spark.log.level": "WARN",
    }
    program = f"{spark_environment()['SPARK_HOME']}/bin/spark-submit"
    return [program, *(f"--conf={name}={value}" for name, value in settings.items())]


def spark(workload: Workload) -> Command | None:
    if not workload.against_spark:
        return None
    arguments = spark_submit()
    arguments += [str(SOURCES / "scripts" / "spark_apps.py"), str(workload.app), str(OUTPUT)]
    return Command([*arguments, *file_names(workload)], workload.input.folder, spark_environment())


def ripgrep(workload: Workload) -> Command | None:
    if workload.app != "grep":
        return None
    arguments = [from_conda_forge("ripgrep", "rg"), "--no-config", "-INF", "-j", str(THREADS)]
    arguments += [workload.params["pattern"], *file_names(workload)]
    return Command(arguments, workload.input.folder, stdout=OUTPUT / "part-0")


def pipeline(workload: Workload) -> Command | None:
    if not isinstance(app := workload.app, Scripts):
        return None
    sort = f"LC_ALL=C sort --parallel={THREADS} -S 1G -T {shlex.quote(str(OUTPUT))}"
    stages = ['cat "$@"', *([] if app.mapper == "cat" else [app.mapper]), sort, app.reducer]
    arguments = ["bash", "-o", "pipefail", "-c", " | ".join(stages), "bash", *file_names(workload)]
    return Command(arguments, workload.input.folder, stdout=OUTPUT / "part-0")


def classic(workload: Workload) -> Command | None:
    """What one would type in a shell. It is not held to the workload's memory."""
    sort = f"sort --parallel={THREADS} -S 1G -T {shlex.quote(str(OUTPUT))} -t $'\\t' -k1,1"
    scripts = {
        "join": f"""join -t $'\\t' <({sort} "$1") <({sort} "$2") && wait""",
        "dedup": """mawk '!s[$0]++' "$@" """,
        "shuffle": 'shuf "$1"',
    }
    if not (script := scripts.get(str(workload.app))):
        return None
    arguments = ["bash", "-o", "pipefail", "-c", script, "bash", *file_names(workload)]
    return Command(
        arguments, workload.input.folder, environment={"LC_ALL": "C"}, stdout=OUTPUT / "part-0"
    )


def coreutils(workload: Workload) -> Command | None:
    if isinstance(workload.app, Scripts) or workload.input.gzipped or classic(workload):
        return None
    fastest_buffer = {"sort": "8G", "index": "4G"}.get(workload.app, "1G")
    environment = {
        "THREADS": str(THREADS),
        "SORT_MEMORY": f"{workload.memory_mb}M" if workload.memory_mb else fastest_buffer,
        "PATTERN": workload.params.get("pattern", ""),
    }
    arguments = [str(SOURCES / "coreutils.sh"), workload.app, str(OUTPUT), *file_names(workload)]
    return Command(arguments, workload.input.folder, environment=environment)


def floor(workload: Workload) -> Command:
    """Only reads the input, and writes it too where the result is as large."""
    words = ["cp", "--reflink=never", "-t", str(OUTPUT)] if workload.ordered else ["cat"]
    return Command([*words, *file_names(workload)], workload.input.folder)


PROGRAMS: dict[str, Program] = {
    "millrace": millrace,
    "millrace+sync": lambda workload: millrace(workload, sync=True),
    "duckdb": duckdb,
    "spark": spark,
    "ripgrep": ripgrep,
    "pipeline": pipeline,
    "classic": classic,
    "coreutils": coreutils,
    "floor": floor,
}
