"""Random tables go through random chains of built-ins, and must come out as DuckDB says.

MILLRACE_TABLES=N tries N chains. A failure prints the seed, the command line and the query.
"""

import csv
import gzip
import io
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from support.duckdb import query

CHAINS = int(os.environ.get("MILLRACE_TABLES", 90))
PLAIN_PIECES = ["a", "b", "ab", "é", "日本", "😀", " x", "0", "'", ";", "\\", "#", ","]
PIECES = {
    "csv": [*PLAIN_PIECES, '"', '""', "\n", "\r\n", "\t"],
    "jsonl": [*PLAIN_PIECES, '"', "\n", "\t", "\x01", "{"],
    "tsv": [*PLAIN_PIECES, 'x"'],
}


class Number(str):
    """A number as it is spelt."""


def random_text(rng, suffix):
    return "".join(rng.choices(PIECES[suffix], k=rng.choice([1, 1, 2, 3, 40])))


def random_number(rng):
    """Quarters, so that a double holds every total exactly."""
    value = rng.randrange(-40, 400) / 4
    return rng.choice([None, *[Number(f"{value:{style}}") for style in ["g", "g", ".2f", ".5e"]]])


def json_line(rng, row):
    def spelt(value):
        if isinstance(value, Number):
            return value
        return json.dumps(value, ensure_ascii=rng.random() < 0.5)

    return "{" + ", ".join(f'"{title}": {spelt(value)}' for title, value in row.items()) + "}"


def csv_cell(text, is_quoted):
    """millrace drops the spaces around a cell that has no quotes, and DuckDB does not."""
    if is_quoted or text != text.strip() or set(text) & set('",\r\n'):
        return '"' + text.replace('"', '""') + '"'
    return text


def spell_table(rng, suffix, titles, rows):
    ending = rng.choice(["\n", "\r\n"])
    if suffix == "jsonl":
        return "".join(json_line(rng, row) + ending for row in rows)
    cells = [titles, *([row[title] or "" for title in titles] for row in rows)]
    if suffix == "tsv":
        return "".join("\t".join(row) + ending for row in cells)
    quotes_all = rng.random() < 0.3
    return "".join(",".join(csv_cell(cell, quotes_all) for cell in row) + ending for row in cells)


def write_table(rng, name, suffix, rows, file_count):
    """Returns the files, and a query of their rows with each one's `place`."""
    files, reads = [], []
    share = -(-len(rows) // file_count)
    for number in range(file_count):
        titles = list(rows[0])
        if number > 0:
            rng.shuffle(titles)
        text = spell_table(rng, suffix, titles, rows[number * share :][:share])
        plain = Path(f"{name}{number}.plain")
        plain.write_bytes(text.encode())
        types = ", ".join(f"{title}: 'VARCHAR'" for title in titles)
        options = {
            "csv": """header = true, auto_detect = false, quote = '"', escape = '"'""",
            "tsv": r"header = true, auto_detect = false, quote = '', escape = '', delim = '\t'",
            "jsonl": "format = 'newline_delimited'",
        }[suffix]
        reader = "read_json" if suffix == "jsonl" else "read_csv"
        reads.append(
            f"SELECT *, {number * share} + row_number() OVER () AS place "
            f"FROM {reader}('{plain}', {options}, columns = {{{types}}})"
        )
        data = (rng.choice(["", "", "\ufeff"]) + text).encode()
        is_gzipped = rng.random() < 0.2
        files.append(f"{name}{number}.{suffix}" + ".gz" * is_gzipped)
        Path(files[-1]).write_bytes(gzip.compress(data) if is_gzipped else data)
    return files, " UNION ALL BY NAME ".join(reads)


@dataclass(frozen=True)
class Rows:
    """A step's output, as a query that has a `place` besides these columns."""

    sql: str
    texts: list[str]
    numbers: list[str]
    is_ordered: bool = True

    @property
    def titles(self):
        return self.texts + self.numbers

    def placed(self, order, source=None):
        titles = ", ".join(self.titles)
        place = f"row_number() OVER (ORDER BY {order}) AS place"
        return replace(self, sql=f"SELECT {titles}, {place} FROM ({source or self.sql})")


class Chain:
    """Each step's method gives its arguments and its output, or None if it does not fit."""

    def __init__(self, rng, suffix):
        self._rng, self._suffix = rng, suffix
        self._keys = list(dict.fromkeys(random_text(rng, suffix) for _ in range(8)))
        self._joins = 0

    def some_keys(self, rows):
        return self._rng.sample(rows.texts, self._rng.randint(1, min(2, len(rows.texts))))

    def first_input(self):
        rng = self._rng
        table = [
            {
                "k": rng.choice(self._keys),
                "j": rng.choice("pq"),
                "t": random_text(rng, self._suffix),
                "n": random_number(rng),
                "m": random_number(rng),
            }
            for _ in range(rng.choice([6, 30, 300]))
        ]
        files, read = write_table(rng, "in", self._suffix, table, rng.choice([1, 1, 2, 3]))
        sql = f"SELECT k, j, t, n::DOUBLE AS n, m::DOUBLE AS m, place FROM ({read})"
        return files, Rows(sql, ["k", "j", "t"], ["n", "m"])

    def where(self, rows):
        number, limit = self._rng.choice(rows.numbers), self._rng.randrange(60)
        test = f"{number} {self._rng.choice(['<', '<=', '>', '>=', '!='])} {limit}"
        test += f' {self._rng.choice(["and", "or"])} {rows.texts[-1]} != "p"'
        sql = f"FROM ({rows.sql}) WHERE " + test.replace('"', "'")
        return ["select", "-p", f"where={test}"], replace(rows, sql=sql)

    def fields(self, rows):
        texts, number = self.some_keys(rows), self._rng.choice(rows.numbers)
        sql = f"SELECT {', '.join(texts)}, {number} AS v, place FROM ({rows.sql})"
        arguments = ["select", "-p", f"fields={','.join(texts)},v={number}"]
        return arguments, Rows(sql, texts, ["v"], rows.is_ordered)

    def sort(self, rows):
        if not rows.is_ordered:
            return None
        keys, orders = [], []
        for title in self._rng.sample(rows.titles, 2):
            is_reversed = self._rng.random() < 0.5
            flags = "n" * (title in rows.numbers) + "r" * is_reversed
            keys.append(f"{title}:{flags}".rstrip(":"))
            orders.append(f"{title} {'DESC' * is_reversed} NULLS LAST")
        return ["sort", "-p", f"key={','.join(keys)}"], rows.placed(", ".join([*orders, "place"]))

    def dedup(self, rows):
        if not rows.is_ordered:
            return None
        key = ",".join(self.some_keys(rows))
        sql = f"FROM ({rows.sql}) QUALIFY place = min(place) OVER (PARTITION BY {key})"
        return ["dedup", "-p", f"key={key}"], replace(rows, sql=sql)

    def group(self, rows):
        keys, number = self.some_keys(rows), self._rng.choice(rows.numbers)
        shown = {
            "count": "count(*)",
            f"distinct({rows.texts[-1]})": f"count(DISTINCT {rows.texts[-1]})",
            f"mean({number})": f"avg({number})",
            f"stddev({number})": f"stddev_samp({number})",
            f"p90({number})": f"quantile_cont({number}, 0.9)",
            **{
                f"{f}({number})": f"{f}({number})" for f in ["count", "sum", "min", "max", "median"]
            },
        }
        # Later steps compare and add up the columns, so they get none that is rounded.
        exact = [name for name in shown if not name.startswith(("mean", "stddev", "p90"))]
        chosen = self._rng.sample(list(shown) if self.is_last else exact, 3)
        show = ",".join(f"s{i}={name}" for i, name in enumerate(chosen))
        columns = ", ".join(f"{shown[name]} AS s{i}" for i, name in enumerate(chosen))
        key = ",".join(keys)
        sql = f"SELECT {key}, {columns} FROM ({rows.sql}) GROUP BY {key}"
        output = Rows("", keys, ["s0", "s1", "s2"]).placed(key, sql)
        return ["group", "-p", f"key={key}", "-p", f"show={show}"], output

    def join(self, rows):
        if "k" not in rows.texts or self.is_first:
            return None
        self._joins += 1
        added = f"w{self._joins}"
        keys = self._rng.choices(self._keys, k=5)
        table = [{"k": key, added: Number(self._rng.randrange(90))} for key in keys]
        files, read = write_table(self._rng, added + "-", self._suffix, table, 1)
        how = self._rng.choice(["inner", "left", "semi", "anti"])
        right = f"SELECT k, {added}::DOUBLE AS {added} FROM ({read})"
        sql = f"FROM ({rows.sql}) {how} JOIN ({right}) USING (k)"
        numbers = rows.numbers + [added] * (how in ("inner", "left"))
        arguments = ["join", *files, "-p", "key=k", "-p", f"how={how}"]
        return arguments, Rows(sql, rows.texts, numbers, is_ordered=False)

    def shuffle(self, rows):
        return None if self.is_first else (["shuffle"], replace(rows, is_ordered=False))

    def build(self):
        rng = self._rng
        files, rows = self.first_input()
        kinds = [
            self.where,
            self.fields,
            self.sort,
            self.dedup,
            self.group,
            self.join,
            self.shuffle,
        ]
        arguments = []
        count = rng.randint(1, 4)
        for number in range(count):
            self.is_first, self.is_last = number == 0, number == count - 1
            while not (step := rng.choice(kinds)(rows)):
                continue
            words, rows = step
            arguments += [*words, *files] if self.is_first else ["--then", *words]
            arguments += ["--split-size", rng.choice([200, 1000, 5000, "1M"])]
        return arguments, rows


def parse(data, suffix):
    text = data.decode()
    if suffix == "jsonl":
        return [json.loads(line) for line in text.split("\n")[:-1]]
    dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if suffix == "tsv" else {}
    return list(csv.DictReader(io.StringIO(text, newline=""), **dialect))


def comparable(table, rows):
    def number(value):
        return "missing" if value in (None, "") else f"{float(value) + 0:.9g}"

    assert all(set(rows.texts) <= set(row) <= set(rows.titles) for row in table), table[0]
    values = [
        [row[t] for t in rows.texts] + [number(row.get(n)) for n in rows.numbers] for row in table
    ]
    return values if rows.is_ordered else sorted(values)


@pytest.mark.parametrize("number", range(CHAINS))
def test_a_chain_of_builtins_agrees_with_duckdb(millrace, rng, number):
    suffix = list(PIECES)[number % len(PIECES)]
    arguments, rows = Chain(rng, suffix).build()
    sql = f"SELECT {', '.join(rows.titles)} FROM ({rows.sql}) ORDER BY place"
    print(sql)
    expected = comparable(query(sql), rows)
    if rng.random() < 0.5:
        found = parse(millrace.run(*arguments, "-j", rng.randint(1, 3)).stdout, suffix)
    else:
        suffix = rng.choice(["csv", "jsonl"])
        millrace.run(*arguments, "-o", "out", "--no-sync", "--output-format", suffix)
        parts = sorted(Path("out").glob(f"part-*.{suffix}"))
        found = [row for part in parts for row in parse(part.read_bytes(), suffix)]
    assert comparable(found, rows) == expected
