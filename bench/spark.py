"""Provides a Spark that stays on this machine."""

from pathlib import Path

from bench.tools import from_conda_forge


def spark_environment() -> dict[str, str]:
    prefix = Path(from_conda_forge("pyspark=4.1", "spark-submit", "openjdk=21")).parents[1]
    home = next(prefix.glob("lib/python3*/site-packages/pyspark")).resolve()
    return {
        "JAVA_HOME": str(prefix / "lib" / "jvm"),
        "PYSPARK_PYTHON": str(prefix / "bin" / "python"),
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
