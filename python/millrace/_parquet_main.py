"""The `millrace-parquet` that pip installs beside `millrace`, which starts it for Parquet."""

import sys

# The first that reads Parquet's UUID and JSON types as such.
LEAST_PYARROW = 21


def why_pyarrow_is_unfit() -> str | None:
    try:
        import pyarrow
    except ImportError as error:
        return str(error)
    if int(pyarrow.__version__.partition(".")[0]) < LEAST_PYARROW:
        return f"it has {pyarrow.__version__}"
    return None


def main() -> int:
    # pyarrow would import these if it could, at a cost in time, memory and threads.
    sys.modules.update(numpy=None, pandas=None)  # type: ignore[call-overload]
    reason = why_pyarrow_is_unfit()

    # Only now, so that pyarrow has chosen the C++ runtime: it may need a newer one than ours.
    from millrace import _parquet

    if reason:
        return _parquet.refuse(
            f"Parquet needs pyarrow {LEAST_PYARROW} or later in {sys.executable} ({reason}); "
            "install it there with pip or conda"
        )

    from millrace import _pyarrow

    return _parquet.serve(_pyarrow, _pyarrow.DATA_ERRORS)
