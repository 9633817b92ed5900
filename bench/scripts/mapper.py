"""The mapper of a word count, as a Hadoop Streaming user would write it."""

import sys

for line in sys.stdin:
    for word in line.split():
        sys.stdout.write(f"{word}\t1\n")
