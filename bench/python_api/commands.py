"""Starts the scripts beside it. All but Spark's run on one interpreter."""

from pathlib import Path

from bench.measure import Command
from bench.paths import BUILD, OUTPUT, WORK
from bench.programs import spark_submit
from bench.spark import spark_environment
from bench.tools import from_conda_forge
from bench.workloads import THREADS

SCRIPTS = Path(__file__).with_name("scripts")


def python(script: str, job: str, files: list[Path]) -> Command:
    interpreter = from_conda_forge("dask-core=2026.8", "python", "python=3.13")
    arguments = [interpreter, SCRIPTS / script, job, THREADS, OUTPUT, *files]
    return Command([str(word) for word in arguments], WORK, {"PYTHONPATH": str(BUILD / "python")})


def millrace(job: str, files: list[Path]) -> Command:
    return python("with_millrace.py", job, files)


def command(program: str, job: str, files: list[Path]) -> Command:
    if program == "spark":
        arguments = [*spark_submit(), SCRIPTS / "with_spark.py", THREADS, OUTPUT, *files]
        return Command([str(word) for word in arguments], WORK, spark_environment())
    if program == "mp-same-line":
        return python("with_multiprocessing.py", "filter-same-line", files)
    return python(f"with_{program}.py", job, files)
