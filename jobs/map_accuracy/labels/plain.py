"""Reads a sample that was drawn elsewhere: a table of labelled pixels, and a table of the strata's sizes."""

import re
from collections.abc import Sequence

import numpy as np

from jobs.formats.classes import MAX_NAME_LENGTH
from jobs.formats.documents import nearest
from jobs.formats.sample_design import SQUARE_METRES_A_HECTARE
from jobs.formats.tables import Table, doubts
from jobs.map_accuracy.estimating import wordings
from jobs.map_accuracy.estimating.spec import SAMPLE, SIZES, Parameters
from jobs.map_accuracy.labels.labelled import UNLABELLED, LabelledSample, Part, Population
from jobs.map_accuracy.labels.tables import label_key, open_table, require_column, spellings
from jobs.map_accuracy.sampling.spec import MAX_CLASSES
from jobs.notes.filling import some
from jobs.runtime import Inputs
from jobs.stats.arrays import Flags, Floats, Integers
from services.errors import InputError, Problems

MAX_STRATA = 2000
MAX_PIXELS = 1e15
COUNT_COLUMNS = ("count", "n", "freq", "frequency")
_NO_DATA_CODE = re.compile(r"-99+|-128|-3276[78]|255|65535")
_SEPARATOR = re.compile(r"(?<=[^\W\d])[\s_-]+(?=\w)")  # as in `bare_soil`, and not in `1-2`


def _is_repeated(texts: Sequence[str]) -> Flags:
    _, first_rows = np.unique([label_key(text) for text in texts], return_index=True)
    return ~np.isin(np.arange(len(texts)), first_rows)


def pixel_counts(table: Table, *, least: int) -> Floats:
    """The column `pixels` of a table of strata."""
    pixels: Floats = table.numbers("pixels").to_numpy()
    is_count = (pixels >= least) & (pixels <= MAX_PIXELS) & (pixels == pixels.round())
    table.refuse(~is_count, "pixels", "is no number of pixels. Give a count, and not an area or a share.")

    # A count has no decimals, so `200,000` that was read as 200 would shrink its stratum a thousandfold.
    ends_in_a_group = table.text("pixels").str.contains(r"^[1-9]\d{0,2}[.,]000$").to_numpy()
    is_shrunk = ends_in_a_group & (pixels < 1000)
    table.refuse(is_shrunk, "pixels", "could have decimals or thousands. Write a count in digits alone.")
    return pixels


def stratum_names(table: Table) -> list[str]:
    """The column `stratum` of a table of strata."""
    names: list[str] = table.text("stratum").to_list()
    table.refuse(_is_repeated(names), "stratum", "is listed twice. Give each stratum one row.")
    return names


def _read_sizes(inputs: Inputs) -> tuple[dict[str, float], str]:
    table = open_table(inputs, SIZES, ["stratum", "pixels"])
    table.require("stratum", "pixels")
    if len(table) > MAX_STRATA:
        raise InputError(f"{table.where}: {len(table):,} strata are over the limit of {MAX_STRATA:,}.")
    names = stratum_names(table)
    pixels = pixel_counts(table, least=0)
    return dict(zip(names, pixels.tolist(), strict=True)), table.where


def _strata_of_units(
    table: Table, column: str, sizes: dict[str, float], where: str
) -> tuple[list[str], Integers]:
    """The strata that have any pixels, and each unit's place among them."""
    cells = table.text(column).to_list()
    drawn = spellings(cells)
    known = spellings(sizes)
    problems = Problems()
    for key, name in drawn.items():
        if key not in known:
            fix = nearest(name, sizes) or " Add its row."
            message = (
                f"{where}: has no size for the stratum {name[:80]!r} of {table.place(cells.index(name))}."
            )
            problems.add(InputError(message + fix))
    for key, name in known.items():
        if key not in drawn and sizes[name]:
            message = f"{table.where}: has no unit of the stratum {name[:80]!r}, so nothing speaks for its "
            fix = (
                f"Draw two or more from it. If it is a total, or no part of the area, remove it from {where}."
            )
            problems.add(InputError(f"{message}{sizes[name]:,.0f} pixels. {fix}"))
    problems.raise_any()

    names = [name for key, name in known.items() if key in drawn]
    strata = _places(cells, names)
    for name, count in zip(names, np.bincount(strata).tolist(), strict=True):
        if count > sizes[name]:
            message = (
                f"{where}: the stratum {name!r} has {sizes[name]:,.0f} pixels, and {count:,} were drawn."
            )
            problems.add(InputError(f"{message} Give its number of pixels in the whole map."))
    problems.raise_any()
    return names, strata


def _places(cells: Sequence[str | None], names: Sequence[str]) -> Integers:
    by_key = {label_key(name): place for place, name in enumerate(names)}
    by_cell = {cell: UNLABELLED if cell is None else by_key[label_key(cell)] for cell in set(cells)}
    return np.array([by_cell[cell] for cell in cells])


def _check_one_row_a_unit(table: Table, parameters: Parameters, rows: list[tuple[object, ...]]) -> None:
    if table.has(parameters.columns.id):
        ids = table.text(parameters.columns.id).to_list()
        table.refuse(_is_repeated(ids), parameters.columns.id, "is listed twice. Give each unit one row.")
    for column in COUNT_COLUMNS:
        if table.has(column) and len(set(rows)) == len(rows):
            raise InputError(
                f"{table.where}: the column {table.find(column)} seems to count units, and each row is read "
                "as one. Repeat each row that many times, and remove the column."
            )


def _classes(
    strata: Sequence[str],
    mapped: Sequence[str],
    found: Sequence[str | None],
    table: Table,
    extra: Sequence[str],
) -> list[str]:
    """In the order of the strata, as far as they are called alike."""
    on_map, on_ground = spellings(mapped), spellings(found)
    if on_ground and not on_map.keys() & on_ground.keys():
        raise InputError(
            f"{table.where}: no reference class ({some(list(on_ground.values()))}) is one of the map's "
            f"({some(list(on_map.values()))}). Write both columns with the same names."
        )
    in_order = [name for name in strata if label_key(name) in on_map | on_ground]
    names = in_order + sorted(on_map.values()) + sorted(on_ground.values())
    classes = list(spellings(names).values())
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{table.where}: has {len(classes):,} classes. The limit is {MAX_CLASSES}.")

    _check_names(classes, table)
    _check_known(on_map, on_ground, strata, extra, table)
    return classes


def _check_names(classes: Sequence[str], table: Table) -> None:
    by_letters: dict[str, str] = {}
    for name in classes:
        if len(name) > MAX_NAME_LENGTH or not name.isprintable():
            raise InputError(
                f"{table.where}: {name[:MAX_NAME_LENGTH]!r} cannot name a class. Use up to {MAX_NAME_LENGTH} "
                "printable characters."
            )
        letters = _SEPARATOR.sub("", label_key(name))
        twin = by_letters.setdefault(letters, name)
        if twin != name:
            raise InputError(f"{table.where}: has both {twin!r} and {name!r}. Spell each class in one way.")


def _check_known(
    on_map: dict[str, str],
    on_ground: dict[str, str],
    strata: Sequence[str],
    extra: Sequence[str],
    table: Table,
) -> None:
    """Refuses a class that only one column has, and that may be a slip or a code. Both are `spellings`."""
    declared = on_map | spellings(extra)
    unmapped = [name for key, name in sorted(on_ground.items()) if key not in declared]
    if unmapped:
        raise InputError(
            f"{table.where}: these labels are none of the map's classes in the sample: {some(unmapped)}. "
            "Mend any slip of the pen. Give a true class to --extra-class, and a code for no data or for "
            "a labeller who could not tell to --no-label."
        )
    known = spellings([*strata, *extra]) | on_ground
    for key, name in on_map.items():
        if key not in known and _NO_DATA_CODE.fullmatch(key):
            raise InputError(
                f"{table.where}: the map's class {name} looks like a code for no data. Remove those rows, "
                f"and count no such pixel in the strata's sizes. If it is a class, give --extra-class={name}."
            )


def _may_show(names: Sequence[str], classes: Sequence[str], strata: Integers, mapped: Integers) -> Flags:
    """A stratum that is called after a class holds only that, unless a unit shows that strata are not so."""
    keys = [label_key(name) for name in classes]
    may_show = np.ones((len(names), len(classes)), bool)
    for row, name in enumerate(names):
        if label_key(name) in keys:
            may_show[row] = [key == label_key(name) for key in keys]
    return may_show if may_show[strata, mapped].all() else np.ones_like(may_show)


def read_plain_sample(inputs: Inputs, parameters: Parameters) -> LabelledSample:
    columns = parameters.columns
    sizes, sizes_where = _read_sizes(inputs)
    table = open_table(inputs, SAMPLE, [columns.stratum, columns.map, columns.reference])
    require_column(table, columns.map, "--map-column")
    require_column(table, columns.reference, "--reference-column")
    require_column(table, columns.stratum, "--stratum-column, as in --stratum-column map")
    if table.find(columns.map) == table.find(columns.reference):
        raise InputError("--map-column and --reference-column name one column. A map cannot check itself.")
    names, strata = _strata_of_units(table, columns.stratum, sizes, sizes_where)

    no_label = spellings(parameters.no_label)
    mapped_cells = table.text(columns.map).to_list()
    found_cells = table.text(columns.reference, optional=True).to_list()
    found_cells = [None if cell and label_key(cell) in no_label else cell for cell in found_cells]
    _check_one_row_a_unit(table, parameters, list(zip(strata, mapped_cells, found_cells, strict=True)))
    classes = _classes(names, mapped_cells, found_cells, table, list(parameters.extra_classes))
    mapped, found = _places(mapped_cells, classes), _places(found_cells, classes)

    pixels = np.array([sizes[name] for name in names])
    may_show = _may_show(names, classes, strata, mapped)
    strata_are_classes = bool((may_show.sum(axis=1) == 1).all())
    notes = doubts.of_sheet(table)
    if not strata_are_classes:
        notes.append(wordings.STRATA_ARE_NOT_CLASSES())
    population = Population(
        strata=names,
        units=pixels,
        areas=pixels,
        may_show=may_show,
        mapped=may_show * pixels[:, np.newaxis] if strata_are_classes else None,
        hectares_an_area=parameters.pixel_area / SQUARE_METRES_A_HECTARE if parameters.pixel_area else None,
        has_tiles=False,
    )
    parts = [Part(unit, mapped[unit], found[unit], 1) for unit in range(len(table))]
    return LabelledSample(classes, population, strata, parts, notes=notes)
