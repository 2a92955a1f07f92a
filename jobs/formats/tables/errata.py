"""Says whether a column meets a fault of release 0.1.0's table reader, which several jobs share."""

from jobs.formats.tables.missing import errors_among_words, is_missing, is_package_code, package_codes
from jobs.formats.tables.table import Table
from services.errors import InputError


def holds_package_codes(table: Table, name: str) -> bool:
    text = table.text(name, optional=True, keep_package_codes=True)
    distinct = text.unique()
    has_only_codes = is_missing(distinct).all() and is_package_code(distinct).any()
    return has_only_codes or len(package_codes(text, distinct)) > 0 or len(errors_among_words(distinct)) > 0


def holds_unclear_numbers(table: Table, name: str) -> bool:
    """Release 0.1.0 refused every other column that cannot be read, and so published nothing for it."""
    try:
        table.values(name)
    except InputError:
        return not table.mixes_numbers_and_text(name)
    return False
