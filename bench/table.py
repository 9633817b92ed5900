"""A Markdown table that prints each row as soon as it is known."""


class Table:
    def __init__(self, widths: dict[str, int]) -> None:
        """`widths` maps each heading to the width of its column."""
        self._widths = [max(width, len(heading)) for heading, width in widths.items()]
        print()
        self.row(*widths)
        self.row(*("-" * width for width in self._widths))

    def row(self, *cells: str) -> None:
        padded = (cell.ljust(width) for cell, width in zip(cells, self._widths, strict=True))
        print("|", " | ".join(padded), "|", flush=True)
