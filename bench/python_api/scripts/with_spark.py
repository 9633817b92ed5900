"""Counts words with the RDD API.

spark-submit with_spark.py PARTITIONS OUTPUT INPUT...
"""

import operator
import os
import sys

from pyspark import SparkContext


def main(partitions: str, output: str, *paths: str) -> None:
    os.rmdir(output)  # Spark refuses a folder that is there.
    with SparkContext() as spark:
        pairs = spark.textFile(",".join(paths)).flatMap(lambda line: [(w, 1) for w in line.split()])
        counts = pairs.reduceByKey(operator.add, int(partitions))
        counts.map(lambda pair: f"{pair[0]}\t{pair[1]}").saveAsTextFile(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
