"""Chooses the crops that a protocol holds out, and finds the size and resolution that they share."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jobs.formats import ground, tables
from jobs.formats.crops import Size
from jobs.formats.snapshot import MANIFEST, Record, Snapshot, name_key
from jobs.positive_holdout.protocol.schema import BUFFER_METRES, GSD_TOLERANCE
from jobs.positive_holdout.separation.footprints import diagonal_metres
from services.errors import InputError, Problems


@dataclass(frozen=True)
class Geometry:
    crop_size: Size  # the commonest
    other_crop_sizes: dict[str, Size]
    gsd_m: float
    crs: str | list[str]


def select_crops(candidates: Snapshot, prior: Snapshot | None, table: Path | None) -> list[Record]:
    """Those that the table lists, or that a prior holdout left, or else all."""
    manifest = candidates.where(MANIFEST)
    selected = list(candidates.records.values())
    if table:
        selected = _listed(candidates.records, table)
    elif prior:
        left = {record.id for record in prior.stream() if record.split == "unassigned"}
        selected = [record for record in selected if record.id in left]

    if not selected:
        raise InputError(f"{table or manifest}: leaves no crop to hold out.")
    for record in selected:
        if record.split in ("train", "val"):
            raise InputError(
                f"{manifest}, sample {record.id}: its split is {record.split!r}, so it is not held out. "
                "A reference goes after --exclude."
            )
    return selected


def _listed(records: Mapping[str, Record], path: Path) -> list[Record]:
    table = tables.read_table(path, str(path), expected=["id"])
    by_key = {name_key(crop): record for crop, record in records.items()}
    listed = {}
    is_unknown = []
    for crop in table.text("id"):
        record = records.get(crop) or by_key.get(name_key(crop))
        is_unknown.append(record is None)
        if record:
            listed[record.id] = record
    table.refuse(np.array(is_unknown, bool), "id", "is not in the snapshot.")
    return list(listed.values())


def geometry_of(selected: Sequence[Record]) -> Geometry:
    """The resolution is the middle of the crops' own, which drift across a region with the map's scale."""
    sizes = Counter((record.width, record.height) for record in selected)
    [(commonest_size, _)] = sizes.most_common(1)
    finest, coarsest = _resolutions(selected)
    middle = math.sqrt(finest * coarsest)
    systems = sorted({record.georeference.crs for record in selected if record.georeference})
    return Geometry(
        crop_size=commonest_size,
        other_crop_sizes={record.id: record.size for record in selected if record.size != commonest_size},
        gsd_m=float(f"{middle:.4g}"),
        crs=systems[0] if len(systems) == 1 else systems,
    )


def check_geometry(
    selected: Sequence[Record], geometry: Geometry, tolerance: float, where: str, has_window: bool
) -> None:
    problems = Problems()
    if geometry.other_crop_sizes and not has_window:
        width, height = geometry.crop_size
        example, (its_width, its_height) = next(iter(geometry.other_crop_sizes.items()))
        message = (
            f"{where}: {len(geometry.other_crop_sizes):,} crops are not {width}×{height} like the rest, "
            f"such as {example} at {its_width}×{its_height}. Import them with --tile, leave them out with "
            "--select, or give --window."
        )
        problems.add(InputError(message))

    finest, coarsest = _resolutions(selected)
    spread = max(1 - finest / geometry.gsd_m, 1 - geometry.gsd_m / coarsest)
    if spread > tolerance:
        enough = math.ceil(100 * spread) / 100
        message = (
            f"{where}: a pixel is {finest:.4g} to {coarsest:.4g} m on the ground. To pool such crops, "
            f"give --gsd-tolerance {enough}."
        )
        problems.add(InputError(message))
    problems.raise_any()


def buffer_for_oblong_pixels(selected: Sequence[Record]) -> float | None:
    """The usual buffer, for crops whose diagonal is longer than square pixels of their area would make it.

    A pixel in degrees is half as wide as high at 60° of latitude. None if the pixels are all but square.
    """
    longest = 0.0
    for record in selected:
        if record.georeference is None:
            continue
        across, down = ground.pixel_metres(record.georeference, *record.size)
        diagonal = math.hypot(across * record.width, down * record.height)
        if diagonal > (1 + GSD_TOLERANCE) * diagonal_metres(record):
            longest = max(longest, diagonal)
    return BUFFER_METRES + math.ceil(longest) if longest else None


def _resolutions(selected: Sequence[Record]) -> tuple[float, float]:
    metres = [record.gsd_m for record in selected]
    return min(metres), max(metres)
