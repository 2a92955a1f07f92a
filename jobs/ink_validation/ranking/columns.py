"""The columns of a ranking's table. One that is meant to change a figure must not be passed over."""

import re
from dataclasses import dataclass

from jobs.formats.documents import closest
from jobs.formats.tables import Table
from jobs.formats.tables.header import folded
from jobs.ink_validation.inputs.options import MAX_NAME_LENGTH, check_text
from jobs.ink_validation.spec import MAX_CONTROLS, TRAINING_MASK, VALIDATION_MASK
from services.errors import InputError, Problems

REQUIRED = ("segment", "model", "prediction", "labels")
SCALE = "map_scale"
OFFSET_Y = "map_offset_y"
OFFSET_X = "map_offset_x"
OPTIONAL = (VALIDATION_MASK, TRAINING_MASK, SCALE, OFFSET_Y, OFFSET_X)
SHORT_NAMES = {"mask": VALIDATION_MASK, "scale": SCALE, "offset_y": OFFSET_Y, "offset_x": OFFSET_X}

CONTROL = re.compile(r"controls?([\s_:./-]+(?P<name>.+))?", re.IGNORECASE)
LOOKS_MEANT = re.compile(r"mask|control|scale|offset|threshold|nodata")


@dataclass(frozen=True)
class Columns:
    """As the file spells them."""

    optional: dict[str, str]  # by the name in OPTIONAL
    controls: dict[str, str]  # by the control's name
    ignored: list[str]


def sort_columns(table: Table) -> Columns:
    table.require(*REQUIRED)
    required = [table.find(name) for name in REQUIRED]
    columns = Columns({}, {}, [])
    problems = Problems()
    for column in table.columns:
        if column and column not in required:
            with problems.collect():
                _sort_column(column, columns, table.where)
    problems.raise_any()
    if len(columns.controls) > MAX_CONTROLS:
        raise InputError(f"{table.where}: has over the limit of {MAX_CONTROLS} columns of controls.")
    return columns


def _sort_column(column: str, columns: Columns, where: str) -> None:
    name = SHORT_NAMES.get(folded(column), folded(column))
    if name in OPTIONAL:
        _add(columns.optional, name, column, where)
    elif match := CONTROL.fullmatch(column):
        control = (match["name"] or "control").lower()
        check_text(f"{where}: a control's name", control, MAX_NAME_LENGTH)
        _add(columns.controls, control, column, where)
    elif LOOKS_MEANT.search(name) or closest(name, OPTIONAL):
        raise InputError(
            f"{where}: the column {column[:80]!r} would not be read. The optional columns are "
            f"{', '.join(OPTIONAL)} and control_NAME, and all else is set by flags. Rename or remove it."
        )
    else:
        columns.ignored.append(column[:MAX_NAME_LENGTH])


def _add(found: dict[str, str], name: str, column: str, where: str) -> None:
    if name in found:
        raise InputError(f"{where}: the columns {found[name]!r} and {column!r} mean the same. Remove one.")
    found[name] = column
