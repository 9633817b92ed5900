"""Chains and incremental reruns whose input and result are on S3."""

import json

import pytest

THEN_TOP = ["--then", "top", "-p", "n=1"]


@pytest.mark.parametrize("last", [[], ["--until", "nothing"]])
def test_only_a_chains_last_step_goes_to_s3(millrace, bucket, last):
    millrace.run("wc", bucket.put("in", "a b b\n"), *THEN_TOP, *last, "-o", bucket.url("out"))
    assert bucket.contents("out") == {"_SUCCESS": b"", "part-00000": b"b\t2\n"}
    assert not bucket.uploads("out")


def test_a_rerun_maps_only_the_new_object(millrace, bucket):
    out = bucket.url("out")
    job = ["wc", bucket.url("in"), *THEN_TOP, "-o", out, "--incremental"]
    bucket.put("in/1", "a b b\n")
    millrace.run(*job)
    bucket.put("in/2", "a a\n")
    assert "step 1, wc: ran 1 map," in millrace.run(*job).stderr
    assert "step 2, top: ran 0 maps, 0 reduces" in millrace.run(*job).stderr
    millrace.run(out, verb="clean")
    assert json.loads(millrace.run(out, "--json", verb="status").stdout)["kept_bytes"] == 0
    assert "step 1, wc: ran 0 maps" in millrace.run(*job).stderr
    bucket.remove("out/part-00000")
    millrace.run(*job)
    assert bucket.contents("out") == {"_SUCCESS": b"", "part-00000": b"a\t3\n"}


def test_an_app_with_stages_runs_again_where_its_result_was_deleted(millrace, bucket):
    job = ["dedup", bucket.put("in", "b\na\nb\n"), "-o", bucket.url("out")]
    for _ in range(2):
        millrace.run(*job)
        assert bucket.contents("out") == {"_SUCCESS": b"", "part-00000": b"b\na\n"}
        bucket.remove("out/_SUCCESS")
        bucket.remove("out/part-00000")


def test_a_result_keeps_its_shape(millrace, bucket):
    table = bucket.put("in.csv", "shop;units\nb;1\na;2\nb;4\n")
    out = bucket.url("out")
    millrace.run("sort", table, "-p", "key=shop", "-r", 2, "-o", out)
    assert millrace.run("sum", out, "-p", "key=1", "-p", "value=2").stdout == b"a\t2\nb\t5\n"
    copy = 'tee "$MILLRACE_OUTPUT_copy"'
    job = ["--map", copy, "--named-output", "copy", bucket.put("in", "a\nb\n"), "-r", 0]
    millrace.run(*job, "-o", out, "--overwrite")
    assert millrace.run("uniq", out).stdout == b"a\t1\nb\t1\n"


def test_partitions_are_published_and_replaced(millrace, bucket):
    job = ["sort", bucket.url("in"), "--partition-by", 1, "--part-records", 1]
    job += ["-o", bucket.url("out"), "--resume"]
    bucket.put("in", "../x\t1\né +\t2\né +\t3\n")
    for _ in range(2):
        millrace.run(*job)
        found = bucket.contents("out")
        assert found.pop(".millrace/parts")
        assert found == {
            "_SUCCESS": b"",
            "1=..%2Fx/part-00000": b"../x\t1\n",
            "1=é +/part-00000": "é +\t2\n".encode(),
            "1=é +/part-00001": "é +\t3\n".encode(),
        }
    bucket.put("in", "b\t4\n")
    bucket.put("out/1=é +/notes", "mine")
    millrace.run(*job)
    expected = {"_SUCCESS": b"", "1=b/part-00000": b"b\t4\n", "1=é +/notes": b"mine"}
    expected[".millrace/parts"] = b"millrace parts 1\n1=b/part-00000\n"
    assert bucket.contents("out") == expected
    assert not bucket.uploads("out")
