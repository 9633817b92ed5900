"""What pyarrow writes comes back from millrace with the same schema and values."""

import subprocess
from pathlib import Path

import pytest

CONDA_TOOL = Path(__file__).parents[2] / "scripts/conda-tool.sh"

WRITE = """
import datetime as dt, decimal, uuid
D = decimal.Decimal
pair = pa.struct([("a", pa.int8()), pa.field("b", pa.large_string(), False)])
columns = {
    "null": (pa.null(), [None, None]),
    "bool": (pa.bool_(), [True, False]),
    **{f"i{n}": (f"int{n}", [-(2 ** (n - 1)), 2 ** (n - 1) - 1]) for n in (8, 16, 32, 64)},
    **{f"u{n}": (f"uint{n}", [0, 2**n - 1]) for n in (8, 16, 32, 64)},
    "half": (pa.float16(), [65504.0, 6e-8]),
    "single": (pa.float32(), [0.1, 3.4028234e38]),
    "double": (pa.float64(), [5e-324, -float("inf")]),
    "large": (pa.float64(), [2.0**70, -0.0]),
    "d32": (pa.decimal32(9, 2), [D("-9999999.99"), D("0.01")]),
    "d128": (pa.decimal128(38, 10), [D("-" + "9" * 28 + ".5"), D(0)]),
    "d256": (pa.decimal256(76, 0), [D("9" * 76), D(-1)]),
    "text": (pa.string(), ['"\\\\\\n\\0é😀' * 2000, ""]),
    "long text": (pa.large_string(), ["x", "null"]),
    "view": (pa.string_view(), ["x" * 20, ""]),
    "json": (pa.json_(), ['{"a": 1}', "2"]),
    "bytes": (pa.binary(), [bytes(range(256)), b""]),
    "fixed": (pa.binary(2), [b"\\xff\\0", b"ab"]),
    "uuid": (pa.uuid(), [uuid.UUID(int=2**127 + 10).bytes, bytes(16)]),
    "date": (pa.date32(), [-(2**31), 2**31 - 1]),
    "ms": (pa.time32("ms"), [0, 86_399_999]),
    "ns": (pa.time64("ns"), [1, 86_399_999_999_999]),
    "naive": (pa.timestamp("ns"), [-(2**63) + 1, 2**63 - 1]),
    "zoned": (pa.timestamp("us", "Asia/Tokyo"), [-1, 2**63 - 1]),
    "span": (pa.duration("ms"), [-5, 2**60]),
    "kind": (pa.dictionary(pa.int8(), pa.string()), ["b", "a"]),
    "lists": (pa.list_(pa.large_list(pa.int16())), [[[1, None], None, []], []]),
    "vector": (pa.list_(pa.float32(), 2), [[1.5, 2.5], [None, 0]]),
    "struct": (pair, [{"a": None, "b": "x"}, {"a": 1, "b": ""}]),
    "by text": (pa.map_(pa.string(), pair), [[("k", {"a": 1, "b": "y"}), ("k", None)], []]),
    "by number": (pa.map_(pa.int32(), pa.date32()), [[(5, 1), (-1, None)], []]),
}
arrays = [pa.array([*values, None if name != "vector" else [0, 0]], kind)
          for name, (kind, values) in columns.items()]
fields = [pa.field(name, array.type) for name, array in zip(columns, arrays)]
schema = pa.schema([pa.field("id", pa.int32(), False), *fields], metadata={"made by": "a test"})
pq.write_table(pa.table([[0, 1, 2], *arrays], schema=schema), "in.parquet")
"""

COMPARE = """
given = pq.read_table("in.parquet")
found = pq.read_table("out", page_checksum_verification=True)
kind = pa.field("kind", pa.dictionary(pa.int32(), pa.string()))
expected = given.schema.set(given.schema.get_field_index("kind"), kind)
assert found.schema.equals(expected), (found.schema, expected)
assert found.schema.metadata == given.schema.metadata
order = found["id"].to_pylist()
for name in given.column_names:
    for place, row in enumerate(order):
        ours, theirs = (each[name].slice(at, 1) for each, at in [(found, place), (given, row)])
        if name == "kind":
            ours, theirs = ours.cast("string"), theirs.cast("string")
        assert ours.equals(theirs), (name, ours, theirs)
assert sorted(order) == [0, 1, 2]
"""


def run_pyarrow(script):
    python = subprocess.check_output([CONDA_TOOL, "pyarrow=25.0.0", "python"], text=True).strip()
    imports = "import pyarrow as pa, pyarrow.parquet as pq\n"
    subprocess.run([python, "-c", imports + script], check=True)


@pytest.mark.parametrize(
    "job",
    [["select"], ["dedup", "-p", "key=id", "-r", 5], ["shuffle", "--then", "sort", "-p", "key=id"]],
    ids=lambda job: job[0],
)
def test_every_type_survives(millrace, job):
    run_pyarrow(WRITE)
    millrace.run(job[0], "in.parquet", *job[1:], "-o", "out", "--no-sync")
    run_pyarrow(COMPARE)


def test_pyarrow_reads_partitions_with_their_column(millrace):
    Path("in.jsonl").write_text('{"lang":"en","n":1}\n{"lang":"a/b","n":0.5}\n')
    options = ["--partition-by", "lang", "--output-format", "parquet", "-o", "out", "--no-sync"]
    millrace.run("select", "in.jsonl", *options)
    run_pyarrow("""
rows = pq.read_table("out").sort_by("n").to_pylist()
assert rows == [{"lang": "a/b", "n": 0.5}, {"lang": "en", "n": 1}], rows
""")


def test_a_column_of_nulls_takes_its_type_from_later_files(millrace):
    run_pyarrow("""
pq.write_table(pa.table({"n": [None], "tags": [[]], "never": [None]}), "a.parquet")
pq.write_table(pa.table({"n": [5], "tags": [["x"]], "never": [None]}), "b.parquet")
""")
    millrace.run("select", "a.parquet", "b.parquet", "-o", "out", "--no-sync")
    run_pyarrow("""
table = pq.read_table("out")
assert table.to_pydict() == {"n": [None, 5], "tags": [[], ["x"]], "never": [None, None]}, table
assert table.schema.field("never").type == pa.null()
""")


def test_an_outer_join_may_lack_a_vector(millrace):
    run_pyarrow("""
vectors = pa.array([[0.5, 2]], pa.list_(pa.float32(), 2))
pq.write_table(pa.table({"id": [1, 2]}), "left.parquet")
pq.write_table(pa.table({"id": [1], "vector": vectors}), "right.parquet")
""")
    options = ["-p", "key=id", "-p", "how=left", "-o", "out", "--no-sync"]
    millrace.run("join", "left.parquet", "right.parquet", *options)
    run_pyarrow("""
found = pq.read_table("out").sort_by("id")["vector"]
assert found.type.value_type == pa.float32() and found.to_pylist() == [[0.5, 2], None], found
""")


@pytest.mark.parametrize(
    "job",
    [["shuffle", "--then", "sort", "-r", 1], ["join", "-p", "key=kind", "-p", "how=full", "-r", 1]],
    ids=lambda job: job[0],
)
def test_files_may_have_more_categories_between_them_than_their_codes_hold(millrace, job):
    run_pyarrow("""
for name in "ab":
    codes, kinds = pa.array(range(100), pa.int8()), [f"{name}{n}" for n in range(100)]
    table = pa.table({"kind": pa.DictionaryArray.from_arrays(codes, kinds)})
    pq.write_table(table, f"{name}.parquet")
""")
    millrace.run(job[0], "a.parquet", "b.parquet", *job[1:], "-o", "out", "--no-sync")
    run_pyarrow("""
found = pq.read_table("out")["kind"]
assert pa.types.is_dictionary(found.type) and len(set(found.to_pylist())) == 200, found
""")


def test_row_groups_may_have_more_categories_between_them_than_their_codes_hold(millrace):
    run_pyarrow("""
schema = pa.schema({"kind": pa.dictionary(pa.int8(), pa.string())})
with pq.ParquetWriter("in.parquet", schema) as writer:
    for name in "ab":
        codes, kinds = pa.array(range(100), pa.int8()), [f"{name}{n}" for n in range(100)]
        writer.write_table(pa.table({"kind": pa.DictionaryArray.from_arrays(codes, kinds)}))
""")
    millrace.run("shuffle", "in.parquet", "-r", 1, "-o", "out", "--no-sync")
    run_pyarrow('assert len(set(pq.read_table("out")["kind"].to_pylist())) == 200')


def test_a_column_is_required_only_if_every_file_requires_it(millrace):
    run_pyarrow("""
schema = pa.schema([pa.field("n", pa.int8(), False)])
pq.write_table(pa.table({"n": [1]}, schema), "a.parquet")
pq.write_table(pa.table({"n": [None, 300]}), "b.parquet")
""")
    millrace.run("select", "a.parquet", "b.parquet", "-o", "out", "--no-sync")
    run_pyarrow('assert pq.read_table("out")["n"].to_pylist() == [1, None, 300]')
