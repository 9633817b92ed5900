"""The Parquet companion's C, from python/parquet/."""

from types import ModuleType

def serve(library: ModuleType, data_errors: tuple[type[Exception], ...], /) -> int:
    """Serves the engine with the library's Reader and Writer, and returns the exit status."""

def refuse(reason: str, /) -> int:
    """Tells the engine why there is no library, and returns the exit status."""

def read(source: int, offset: int, size: int, /) -> bytes: ...
def write(sink: int, data: bytes, /) -> None: ...
