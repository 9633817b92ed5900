"""millrace's built-in apps in DuckDB's SQL, each in the fastest form that we found."""

from pathlib import Path

from bench.workloads import THREADS, Workload

FILES = "'*.txt*'"  # DuckDB also decompresses by suffix.
TSV = r"header false, quote '', escape '', delim '\t'"
UNQUOTED = "header = false, quote = '', escape = '', auto_detect = false"
READ_TSV = rf"{UNQUOTED}, delim = '\t'"
LINES = f"read_csv({FILES}, {UNQUOTED}, delim = '\x01', columns = {{line: 'VARCHAR'}})"
PAIRS = f"read_csv({FILES}, {READ_TSV}, columns = {{key: 'VARCHAR', value: 'BIGINT'}})"
ROW_COLUMNS = "columns = {key: 'VARCHAR', number: 'VARCHAR', letters: 'VARCHAR'}"
LEFT, RIGHT = (f"read_csv('part-{n:05}.txt', {READ_TSV}, {ROW_COLUMNS})" for n in range(2))

# Words are found in two steps, so that the costly pattern sees only the distinct tokens.
TOKENS = "unnest(string_split(line, ' ')) AS token"
WORDS = r"unnest(regexp_extract_all(token, '\p{L}+')) AS word"

QUERIES = {
    "wc": f"""
        SELECT word, sum(n)::BIGINT FROM (SELECT {WORDS}, n FROM (
            SELECT token, count(*) AS n FROM (SELECT {TOKENS} FROM {LINES}) GROUP BY token
        )) GROUP BY word""",
    "index": f"""
        WITH names AS (SELECT list(parse_filename(file) ORDER BY file) AS name FROM glob({FILES}))
        SELECT word, len(ids) || ' ' || array_to_string(list_select(name, ids), ',') FROM names, (
            SELECT word, list_sort(list_distinct(flatten(list(ids)))) AS ids FROM (
                SELECT {WORDS}, ids FROM (
                    SELECT token, list(id) AS ids FROM (
                        SELECT DISTINCT {TOKENS}, file_index::INTEGER + 1 AS id FROM {LINES}
                    ) GROUP BY token
                )
            ) GROUP BY word
        )""",
    "grep": f"SELECT line FROM {LINES} WHERE contains(line, getvariable('pattern'))",
    "sum": f"SELECT key, sum(value)::BIGINT FROM {PAIRS} GROUP BY key",
    "sort": f"SELECT line FROM {LINES} ORDER BY line",
    "join": f"SELECT * FROM {LEFT} AS a JOIN {RIGHT} AS b USING (key)",
}


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def script(workload: Workload, output: Path) -> str:
    """The statements that write the workload's result, when run in its input folder."""
    settings: dict[str, object] = {
        "threads": THREADS,
        "temp_directory": output / "_tmp",
        "autoinstall_known_extensions": False,
        "preserve_insertion_order": workload.ordered,
    }
    if workload.memory_mb:
        settings["memory_limit"] = f"{workload.memory_mb}MB"
    settings |= {f"VARIABLE {name}": value for name, value in workload.params.items()}
    setup = "".join(f"SET {name} = {literal(value)}; " for name, value in settings.items())
    target = literal(output / "part-0")
    return f"{setup}COPY ({QUERIES[str(workload.app)]}) TO {target} (FORMAT csv, {TSV})"
