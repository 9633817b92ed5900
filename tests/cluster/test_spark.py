"""--on spark, on a real Spark. It is slow to start, so each of its jobs checks several things."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.build import PROGRAM, ROOT
from support.conformance import AnyCluster, step
from support.files import parts, write
from support.recovery import ONE_MAP_PER_FILE, outcome, write_inputs

from bench.spark import spark_environment

TIME_LIMIT_S = 240  # On a busy machine, Spark can take a minute to start.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none"

# After writing its output, an attempt does what cues/PHASE-TASK-ATTEMPT and cues/PHASE-TASK say.
SCRIPT = """#!/bin/bash
[[ $LD_LIBRARY_PATH != *millrace-program* ]] || exit 9
cat
echo reporter:counter:runs,$MILLRACE_PHASE,1 >&2
for cue in /proc/self/cwd/cues/$MILLRACE_PHASE-$MILLRACE_TASK{-$MILLRACE_ATTEMPT,}; do
    [[ ! -e $cue ]] || source $cue
done
"""


@pytest.fixture
def spark(tmp_path, monkeypatch):
    """The variables for a Spark whose home, where executors leave files, is this test's own."""
    for module in ("runner", "gate"):
        monkeypatch.setattr(f"support.{module}.TIME_LIMIT_S", TIME_LIMIT_S)
    installed, home = spark_environment(), tmp_path / "spark"
    settings = {
        "spark.master": "local-cluster[1,2,1024]",
        "spark.ui.enabled": "false",
        "spark.local.dir": home,
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.executor.extraJavaOptions": QUICK_START,
    }
    write(home / "conf/spark-defaults.conf", "".join(f"{k} {v}\n" for k, v in settings.items()))
    for name in ("bin", "jars"):
        (home / name).symlink_to(Path(installed["SPARK_HOME"], name))
    return installed | {"SPARK_HOME": str(home)}


@pytest.fixture
def bare_nodes(spark, tmp_path):
    """Likewise, but Spark's tasks see neither the program, nor a library of its, nor code/."""
    libraries = subprocess.check_output(["ldd", PROGRAM], text=True)
    library = re.search(r"=> (\S*libprotobuf-c\S*)", libraries)[1]
    Path("code").mkdir(exist_ok=True)
    hide = [["mount", "--bind", "/dev/null", str(path)] for path in (PROGRAM, library)]
    hide.append(["mount", "-t", "tmpfs", "none", os.path.abspath("code")])
    inner = " && ".join([*map(shlex.join, hide), 'exec "$@"'])
    outer = ["unshare", "-Urm", "sh", "-c", inner, "sh", spark["PYSPARK_PYTHON"]]
    python = write(tmp_path / "python", f'#!/bin/sh\nexec {shlex.join(outer)} "$@"\n')
    python.chmod(0o755)
    return spark | {"PYSPARK_DRIVER_PYTHON": spark["PYSPARK_PYTHON"], "PYSPARK_PYTHON": str(python)}


@pytest.fixture
def script():
    """The arguments of a job of four maps and two reduces, which runs SCRIPT."""
    write(Path("code/step.sh"), SCRIPT).chmod(0o755)
    write_inputs(3)
    write("in/03", b"".join(b"\xff%d\xc3\t\0a\rb\xfe\n" % n for n in range(60)))
    return ["--map", "code/step.sh", "--reduce", "code/step.sh", "in", "-r", 2, *ONE_MAP_PER_FILE]


def hold(gate):
    return f"echo held $$ >{gate.folder}/events; read -n 1 <{gate.folder}/passes || true"


def phases(millrace):
    return json.loads(millrace.run("out", "--json", verb="status").stdout)["phases"]


def await_maps(millrace, count):
    deadline = time.monotonic() + TIME_LIMIT_S
    while phases(millrace)["map"]["done"] < count:
        assert time.monotonic() < deadline
        time.sleep(0.1)


class TestSpark(AnyCluster):
    @pytest.fixture
    def start(self, millrace, bare_nodes):
        return lambda *args: millrace.start(*args, "--on", "spark", env=bare_nodes)


def test_one_application_serves_every_step_and_ends_with_a_signal_between_two(
    millrace, spark, gate, pause_after_step
):
    steps = [*step("one"), write("in", "a\n"), "--repeat", 2, "-r", 0, "--then", "wc"]
    steps += ["--then", "wc", "-o", "out", "--on", "spark"]
    job = millrace.start(*steps, env=spark, under=pause_after_step)
    gate.wait(job, "held")
    job.process.send_signal(signal.SIGTERM)
    job.wait(75)
    assert Path("runs").read_text() == "one\none\n"
    log = Path("out/.millrace/spark.log").read_text()
    assert log.count("Submitted application") == 1
    assert "Successfully stopped SparkContext" in log
    assert not list(millrace.tmpdir.glob("millrace-*"))


def test_a_built_in_gives_the_bytes_of_a_local_run(millrace, bare_nodes):
    job = ["wc", ROOT / "docs/*.md", "-r", 3, "--split-size", "32K"]
    local = millrace.run(*job, "-o", "local")
    odd_name = "a b#c[1],*:d"
    result = millrace.run(*job, "-o", odd_name, "--on", "spark", env=bare_nodes)
    assert outcome(result, odd_name) == outcome(local, "local")
    assert "INFO" not in result.stderr
    assert "INFO" in Path(odd_name, ".millrace/spark.log").read_text()
    assert not list(millrace.tmpdir.glob("millrace-*"))


def test_a_shipped_script_counts_once_through_a_retry_and_lost_output(
    millrace, bare_nodes, script, gate, recovery
):
    expected = recovery.clean_run(*script)
    write("cues/map-1-1", "echo not this time >&2; exit 3")
    write("cues/map-3-1", hold(gate))
    job = millrace.start(*script, "-o", "out", "--on", "spark", env=bare_nodes)
    gate.wait(job, "held")
    await_maps(millrace, 3)  # Though their Spark job is not over.
    Path("cues/map-1-1").unlink()
    min(Path("out/.millrace/shuffle").glob("map-*")).unlink()
    gate.open()

    assert outcome(job.wait()) == expected
    assert b"\xff7\xc3\t\0a\rb\xfe\n" in b"".join(parts("out"))
    log = Path("out/.millrace/spark.log").read_text()
    assert re.search(r"Lost task 1\.0 .*not this time.*Finished task 1\.1", log, re.DOTALL)
    maps = phases(millrace)["map"]
    assert (maps["attempts"], maps["failed"]) == (4 + 2, 1)


def test_a_failure_reads_as_it_does_locally_and_the_job_resumes(millrace, spark, script, recovery):
    expected = recovery.clean_run(*script)
    write("cues/reduce-1", "echo $MILLRACE_ATTEMPT >>tries; echo no good >&2; exit 3")
    local = millrace.run(*script, "-o", "out", status=1)
    tries = Path("tries").read_text()
    Path("tries").unlink()

    on_spark = [*script, "-o", "out", "--on", "spark:local[2,4]"]
    failed = millrace.run(*on_spark, "--overwrite", env=spark, status=1)
    assert "failed after 4 attempts" in failed.stderr
    assert local.message.partition("to go on")[0] in failed.stderr
    assert Path("tries").read_text() == tries

    shutil.rmtree("cues")
    assert outcome(millrace.run(*on_spark, "--resume", env=spark)) == expected
    assert [phase["attempts"] for phase in phases(millrace).values()] == [0, 1]


def test_a_task_times_out_and_spark_ends_with_a_killed_coordinator(
    millrace, spark, script, gate, recovery
):
    expected = recovery.clean_run(*script)
    write("cues/map-3-1", "sleep 600")
    write("cues/map-3", hold(gate))
    arguments = [*script, "-o", "out", "--task-timeout", 3, "--attempts", 100]
    job = millrace.start(*arguments, "--on", "spark:local[2]", env=spark)
    gate.wait(job, "held")
    await_maps(millrace, 3)
    job.process.kill()
    job.wait(-signal.SIGKILL)

    shutil.rmtree("cues")
    assert recovery.resume(*arguments) == (expected, (1, 2))


def test_spark_submit_gets_the_users_arguments_and_its_failure_shows_the_log(millrace):
    text = "#!/bin/sh\nseq 100\nprintf '[%s]' \"$@\"\nprintf '\\n\\tat a.Frame\\n' >&2\nexit 7\n"
    write(Path("home/bin/spark-submit"), text).chmod(0o755)
    env = {"SPARK_HOME": "home", "MILLRACE_SPARK_ARGS": "--conf 'a=b c'"}
    result = millrace.run("wc", write("in", "a"), "-o", "out", "--on", "spark:m", env=env, status=1)
    assert "spark-submit exited with status 7" in result.stderr
    assert re.search(r"out/.millrace/spark.log ends:\n(    \d+\n){14}    \[", result.stderr)
    assert "[--conf][a=b c][--master=m][--deploy-mode=client]" in result.stderr
    assert "a.Frame" not in result.stderr
    assert not millrace.temp_files()


@pytest.mark.parametrize(
    ("on", "env", "status", "words"),
    [
        ("spark", {"SPARK_HOME": ""}, 1, "needs spark-submit, which is not on PATH"),
        ("spark", {"SPARK_HOME": "none"}, 1, "cannot run none/bin/spark-submit"),
        ("spark:", {}, 2, "give a master"),
        ("spark", {"SPARK_HOME": "home", "MILLRACE_SPARK_ARGS": "'a"}, 2, "MILLRACE_SPARK_ARGS"),
    ],
)
def test_a_spark_that_cannot_start_is_found_before_any_work(millrace, on, env, status, words):
    write(Path("home/bin/spark-submit"), "").chmod(0o755)
    arguments = ["wc", write("in", "a"), "-o", "out", "--on", on]
    result = millrace.run(*arguments, env=env, under=["env", "PATH=/none"], status=status)
    assert words in result.message
    assert not Path("out").exists()
