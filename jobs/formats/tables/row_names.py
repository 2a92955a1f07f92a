"""Tells R's row names, which have no cell in the header, from a spare separator at the end of each row.

Where R's last column is empty the two look alike, and a mistake moves every value to another column.
"""

import re

from jobs.formats.tables.header import filled
from services.errors import InputError

NAME_OF_IDS = re.compile(r"(?i)id$|^id|(^|[\W_])(no|nr|number|name|key|code|index|row|file|case)($|[\W_])")
FRACTION = re.compile(r"-?\d*[.,]\d+")
WHOLE_NUMBER = re.compile(r"\d{1,18}")
LETTERS_AND_DIGITS = re.compile(r"[^\W\d]+[-_]?\d+")
QUOTED_NUMBER = re.compile(rb'"\d+"')


class RowNamesError(InputError):
    """Each value may stand under the next column's name."""


def row_names_error(where: str) -> RowNamesError:
    return RowNamesError(
        f"{where}: each row has one cell more than the header. If the first is the row's name, as "
        "R writes it, give that column a name in the header. If the last is spare, end the header with "
        "a separator too."
    )


def starts_with_row_numbers(first_rows: list[list[str]], first_line: bytes) -> bool:
    """R numbers its rows from 1. In a subset they have gaps, and are known by the quotes round them."""
    names = [row[0] for row in first_rows if filled(row)]
    if QUOTED_NUMBER.match(first_line):
        return all(map(WHOLE_NUMBER.fullmatch, names))
    return names == [str(number) for number in range(1, len(names) + 1)]


def may_have_row_names(header: list[str], first_rows: list[list[str]]) -> bool:
    rows = [row for row in first_rows if filled(row)]
    names = {row[0] for row in rows}
    widths = {len(row) for row in rows}
    if widths != {len(header) + 1} or len(names) < len(rows):
        return False
    return not any(map(FRACTION.fullmatch, names))


def seems_to_have_row_names(header: list[str], first_rows: list[list[str]]) -> bool:
    """Unless the first name is that of ids, and suits the first cells but not the second ones."""
    second_cells = [row[1].strip() for row in first_rows if filled(row)]
    return not NAME_OF_IDS.search(header[0].strip()) or _could_be_ids(second_cells)


def _could_be_ids(cells: list[str]) -> bool:
    if any(map(FRACTION.fullmatch, cells)):
        return False
    if len(set(cells)) == len(cells) or all(map(LETTERS_AND_DIGITS.fullmatch, cells)):
        return True
    numbers = [int(cell) for cell in cells if WHOLE_NUMBER.fullmatch(cell)]
    return len(numbers) == len(cells) and numbers == sorted(numbers)
