"""Where the wheel's companion must work around pyarrow. Parquet's other tests run on it too."""

import json
import uuid

import pytest
from support.build import FROM_WHEEL
from support.files import write

pytestmark = pytest.mark.skipif(not FROM_WHEEL, reason="it is for `make test-python`")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

PART = "out/part-00000.parquet"


def test_parquets_own_types_are_kept_for_readers_that_ignore_arrows_schema(millrace):
    ids = pa.array([uuid.UUID(int=5).bytes], pa.uuid())
    texts = pa.array(["{}"], pa.json_())
    columns = {
        "id": ids,
        "list": pa.ListArray.from_arrays([0, 1], texts),
        "struct": pa.StructArray.from_arrays([ids], ["id"]),
        "map": pa.MapArray.from_arrays([0, 1], ["k"], ids),
    }
    pq.write_table(pa.table(columns), "in.parquet")
    millrace.run("select", "in.parquet", "-o", "out")
    leaves = [leaf.logical_type.type for leaf in pq.ParquetFile(PART).schema]
    assert leaves == ["UUID", "JSON", "UUID", "STRING", "UUID"]


def test_the_interpreter_counts_towards_the_memory_for_reading(millrace):
    pq.write_table(pa.table({"n": [1]}), "in.parquet")
    refused = millrace.run("select", "in.parquet", "--memory", "60M", status=2)
    assert "68.0 MiB is for Parquet" in refused.stderr  # 32 once, and 16 + 20 for a slot.


def test_text_that_grows_as_it_is_decoded_comes_in_small_batches(millrace):
    row = pa.table({"texts": [["x" * 100_000]]})
    pq.write_table(pa.concat_tables([row] * 3000), "in.parquet")
    limited = ["prlimit", f"--data={200 << 20}"]  # All the rows take 300 MB.
    result = millrace.run("group", "in.parquet", "-p", "show=count(texts)", "-j", 1, under=limited)
    assert json.loads(result.stdout) == {"count_texts": 3000}


def test_a_row_group_of_mostly_nulls_ends_before_it_fills_the_memory(millrace):
    write("in.jsonl", "".join(f'{{"c{i % 200}":{i}}}\n' for i in range(20_000)))
    millrace.run("select", "in.jsonl", "-o", "out", "--output-format", "parquet")
    file = pq.ParquetFile(PART)
    assert file.num_row_groups == 2
    assert file.read(["c7"])["c7"].drop_null().to_pylist() == list(range(7, 20_000, 200))
