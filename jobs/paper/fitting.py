"""Fits a table to a paper's page. LaTeX by itself lets a wide or a long one run off the sheet."""

import math
import re
from collections.abc import Sequence

# In characters of a footnote's size, on the page of LaTeX's own `article`.
PAGE_WIDTH = 80
COLUMN_GAP = 1.5
PAGE_LINES = 50
LONGEST_PIECE = 12  # a name with no place to break gets one after so many characters

Row = Sequence[str]

_BREAKS = re.compile(r"(?<=[ _=])|(?=\[)|(?<=[^\W\d]-)(?=[^\W\d])")
_FIGURE = re.compile(r"[(\[+−-]*\d[\d.,]*\D{0,5}")


def pieces_of(cell: str) -> list[str]:
    """The cell, cut wherever a line may end. No figure is cut."""
    pieces = []
    for part in _BREAKS.split(cell):
        if _FIGURE.fullmatch(part):
            pieces.append(part)
            continue
        for start in range(0, len(part), LONGEST_PIECE):
            pieces.append(part[start : start + LONGEST_PIECE])
    return pieces


def column_widths(rows: Sequence[Row]) -> list[int | None]:
    """The width at which each column wraps, or None if it need not."""
    columns = list(zip(*rows, strict=True))
    natural = [max(map(len, column)) for column in columns]
    least = [_longest_piece(column) for column in columns]
    room = PAGE_WIDTH - COLUMN_GAP * len(columns)

    widths = [min(width, PAGE_WIDTH) for width in natural]
    while sum(widths) > room:
        can_shrink = [place for place, width in enumerate(widths) if width > least[place]]
        if not can_shrink:
            break
        # The column that is least squeezed gives way, so that all take about as many lines.
        roomiest = max(can_shrink, key=lambda place: (widths[place] - 1) / natural[place])
        widths[roomiest] -= 1
    return [width if width < whole else None for width, whole in zip(widths, natural, strict=True)]


def _longest_piece(column: Sequence[str]) -> int:
    longest = 1
    for cell in column:
        for piece in pieces_of(cell):
            longest = max(longest, len(piece.strip()))
    return longest


def pages_of(rows: Sequence[Row], widths: Sequence[int | None]) -> list[list[Row]]:
    """The rows, in parts that each fit a page."""
    pages: list[list[Row]] = [[]]
    lines = 0
    for row in rows:
        height = max(_lines(cell, width) for cell, width in zip(row, widths, strict=True))
        if lines and lines + height > PAGE_LINES:
            pages.append([])
            lines = 0
        pages[-1].append(row)
        lines += height
    return pages


def _lines(cell: str, width: int | None) -> int:
    lines = 1
    used = 0
    for piece in pieces_of(cell):
        if used + len(piece.rstrip()) > (width or math.inf):
            lines += 1
            used = 0
        used += len(piece)
    return lines
