"""What `millrace streaming` has beyond Hadoop: resuming, bisecting, slots, refusals, warnings."""

import os
import re
import shlex

import pytest
from support.files import join_lines, numbered_lines, parts, write

LIB = "org.apache.hadoop.mapred.lib"
BY_FIELDS = f"-partitioner {LIB}.KeyFieldBasedPartitioner"
COMPARATOR = f"-D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator"
ORDER = "mapreduce.partition.keycomparator.options"


def words(args):
    return ["--no-sync", "-output", "out", *shlex.split(args)]


@pytest.fixture
def stream(millrace):
    write("in/a", "a\t1\n")
    write("in/b", "b\t2\n")
    return lambda args, **options: millrace.run(*words(args), verb="streaming", **options)


def test_the_printed_command_resumes_without_running_a_map_again(millrace, stream, workdir):
    write("map.sh", f"echo ran >> {workdir}/maps; cat\n")
    write("reduce.sh", f"test -e {workdir}/mended && cat\n")
    job = "-files map.sh,reduce.sh -input in -mapper 'sh map.sh' -reducer 'sh reduce.sh'"
    failure = stream(f"--overwrite --attempts 1 {job}", status=1)
    assert "--resume" in stream(job, status=1).message
    write("mended", "")
    _, verb, *args = shlex.split(re.search(r"to go on: (.*)", failure.stderr)[1])
    millrace.run(*args, verb=verb)
    assert parts("out") == [b"a\t1\nb\t2\n"]
    assert (workdir / "maps").read_text() == "ran\n" * 2


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("-files one#x,two#y", "-files one#y,two#x"),
        ("-files one#x -cmdenv A=", "-files one#x -cmdenv A=2"),
        ("-files one#x -D A=", "-files one#x -D A=2"),
    ],
)
def test_resuming_redoes_maps_that_would_differ(stream, before, after):
    write("one", "1\n")
    write("two", "2\n")
    job = """--resume -input in/a -mapper "sh -c 'echo ${A:-$(cat x)}'" """
    stream(job + before)
    assert parts("out") == [b"1\t\n"]
    stream(job + after)
    assert parts("out") == [b"2\t\n"]


def test_resuming_sees_a_changed_script(stream):
    for word in ("old", "new"):
        write("map.sh", f"echo {word}\n")
        stream("--resume -file map.sh -input in/a -mapper map.sh")
        assert parts("out") == [f"{word}\t\n".encode()]


def test_the_record_that_breaks_a_mapper_is_named_replayed_and_skipped(millrace, stream):
    lines = numbered_lines(1000)
    write("in/c", join_lines(lines))
    write("map.awk", '/0000776/ { print "no good" > "/dev/stderr"; exit 3 } 1')
    job = "-files map.awk -input in/c -mapper 'awk -f map.awk' -combiner cat"
    message = stream(job, status=1).message
    assert "in/c:777: " in message
    assert "status 3" in message
    assert "no good" in millrace.run("out", "map", 0, verb="task", status=1).stderr
    stream(f"--resume --skip-bad-records 1 {job}")
    assert parts("out") == [join_lines(line + b"\t" for line in lines if line != b"0000776")]


def test_a_combiners_failure_is_not_blamed_on_a_record(stream):
    message = stream("-input in/a -mapper cat -combiner false", status=1).message
    assert "the combine command `false`" in message
    assert "in/a:1" not in message


@pytest.mark.parametrize("role", ["-mapper", "-numReduceTasks 2 -mapper cat -reducer"])
def test_tasks_run_at_once(millrace, gate, role):
    write("in/a", "a\n")
    write("in/b", "b\n")
    write("wait.sh", f"cd {gate.folder}; exec 3< passes; echo here $$ > events; cat <&3; cat\n")
    args = words(f"-j 2 -files wait.sh -input in {role} wait.sh")
    job = millrace.start(*args, verb="streaming")
    assert gate.wait(job, "here") != gate.wait(job, "here")
    gate.open()
    job.wait()
    assert b"".join(parts("out")) == b"a\t\nb\t\n"


@pytest.mark.parametrize(
    "option",
    [
        "-libjars my.jar",
        "-inputreader StreamXmlRecordReader",
        "-mapper com.example.Mapper",
        "-combiner com.example.Combiner",
        f"-reducer {LIB}.LongSumReducer",
        "-partitioner com.example.Partitioner",
        "-inputformat SequenceFileAsTextInputFormat",
        "-outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat",
        "-io typedbytes -mapper cat",
        "-D stream.map.output=rawbytes -mapper cat",
        "-D mapreduce.job.output.key.comparator.class=com.example.Order",
        "-D mapreduce.job.output.group.comparator.class=com.example.Groups",
    ],
)
def test_what_needs_java_is_refused_by_name(stream, option):
    message = stream(f"{option} -input in", status=2).message
    assert re.split("[ =]", option.removeprefix("-D "))[0] in message
    assert "needs Java" in message
    assert not os.path.exists("out")


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        ("-D mapred.mapper.class=com.example.Mapper", 2, "com.example.Mapper needs Java"),
        ("-input hdfs://name/in", 2, "not a local path"),
        ("-mapper python3 map.py", 2, "put quotes around"),
        (f"{COMPARATOR} -D {ORDER}=-k0", 2, "counted from 1"),
        ("-mapper cat -reducer absent.py", 1, "-reducer: there is no program absent.py"),
        ("-mapper ./absent.py", 1, "ship it with -files"),
        ("-files absent.py", 1, "cannot ship absent.py"),
        ("-input x.snappy", 1, "cannot decompress x.snappy"),
    ],
)
def test_a_mistake_is_named_before_any_work(stream, args, status, cause):
    write("x.snappy", "")
    assert cause in stream(f"-input in {args}", status=status).message
    assert not os.path.exists("out")


@pytest.mark.parametrize(
    ("args", "warning"),
    [
        (f"-D {ORDER}=-n", "without -D mapreduce.job.output.key.comparator.class"),
        ("-D mapred.text.key.partitioner.options=-k1,1", "without -partitioner"),
        (f"{COMPARATOR} -D {ORDER}=-rn", 'ignoring "-rn"'),
        (f"{COMPARATOR} -D {ORDER}=-k2n", "-k2 lies beyond the key"),
        (
            "-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=2 "
            f"-D num.key.fields.for.partition=1 {BY_FIELDS}",
            "divides keys at tabs",
        ),
        ("-D stream.num.map.output.key.field=2", "stream.num.map.output.key.field has no effect"),
        ("-D mapred.input.format.class=my.Format", "mapred.input.format.class has no effect"),
        (f"-D {ORDER}=-n -reducer NONE", f"{ORDER} has no effect"),
        ("-D mapred.output.compression.codec=GzipCodec", "compress=true"),
        (r"-D 'stream.map.output.field.separator=\t'", "a backslash and a letter"),
        ("-numReduceTasks 0 -reducer cat", "the reducer is never run"),
        ("-reducer 'echo a | b'", "no shell"),
    ],
)
def test_what_hadoop_ignores_in_silence_gets_one_warning(stream, args, warning):
    (line,) = re.findall("warning: .*", stream(f"-input in/a -mapper cat {args}").stderr)
    assert warning in line


def test_a_sound_job_gets_no_warning(stream):
    result = stream(
        f"-D mapreduce.map.memory.mb=4096 -D stream.num.map.output.key.fields=2 {COMPARATOR} "
        f"-D {ORDER}=-k2nr -D mapreduce.partition.keypartitioner.options=-k1,1 {BY_FIELDS} "
        "-input in -mapper cat -reducer cat"
    )
    assert "warning" not in result.stderr
