"""millrace's wc and sum in Spark's DataFrame API, so that no record passes through Python.

spark-submit spark_apps.py wc|sum OUTPUT INPUT...
"""

import sys

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql


def count_words(spark: SparkSession, paths: list[str]) -> DataFrame:
    """Words are found in two steps, so that the costly pattern sees only the distinct tokens."""
    token = sql.explode(sql.split("value", " ")).alias("token")
    word = sql.explode(sql.regexp_extract_all("token", sql.lit(r"\p{L}+"), 0)).alias("word")
    tokens = spark.read.text(paths).select(token).groupBy("token").count()
    return tokens.select(word, "count").groupBy("word").sum("count")


def sum_values(spark: SparkSession, paths: list[str]) -> DataFrame:
    key = sql.substring_index("value", "\t", 1).alias("key")
    number = sql.substring_index("value", "\t", -1).cast("long").alias("number")
    return spark.read.text(paths).select(key, number).groupBy("key").sum("number")


def main(app: str, output: str, *paths: str) -> None:
    with SparkSession.builder.getOrCreate() as spark:
        result = {"wc": count_words, "sum": sum_values}[app](spark, list(paths))
        result.select(sql.concat_ws("\t", *result.columns)).write.mode("append").text(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
