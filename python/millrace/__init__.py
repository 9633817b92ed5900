"""MapReduce with Python functions, on one machine or on a cluster.

import millrace as mr

def words(line):
    for word in line.split():
        yield word, 1

mr.read("books/").flat_map(words).fold("sum").write("counts")
"""

from millrace._errors import JobError, UsageError

# Every slot's interpreter imports this package and has no use for the front, which therefore loads
# at its first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from millrace._run import Result
    from millrace._task import counter, input_path, slot
    from millrace.dataset import Dataset, read
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'millrace' has no attribute {name!r}")
        module = "_task" if name in ("counter", "input_path", "slot") else "dataset"
        globals()[name] = getattr(__import__(f"millrace.{module}", fromlist=[name]), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = ["Dataset", "JobError", "Result", "UsageError", "counter", "input_path", "read", "slot"]
