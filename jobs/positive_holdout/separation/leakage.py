"""Is the holdout apart from a reference snapshot? By identity and by distance; no raster is opened."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from jobs.formats import ground
from jobs.formats.snapshot import CENTRES, MANIFEST, Record, Snapshot, name_key
from jobs.positive_holdout.separation.overlaps import Cut, SharedGround, SharedPixels, cut_of
from services.errors import GateError, InputError, Problems

CENTRE_TOLERANCE_METRES = 0.2
_NO_DISTANCE = (
    "so no distance is known. Import it with a --table of centres. "
    "Only a holdout that is registered with --minimum-reference-distance-m 0 needs none."
)


class Identity(BaseModel, frozen=True):
    """What a crop must not share with a reference, and where it lies."""

    id: str
    image_sha256: str
    spatial_group: str
    building_ids: list[str]
    place: ground.Place | None
    cut: Cut


class Separation(BaseModel, frozen=True):
    records: int
    nearest_metres: list[float]  # for each crop; empty if some place is unknown, which a buffer of 0 allows


def identity_of(record: Record, snapshot: Snapshot) -> Identity:
    """The crop's place is its affine centre, or else its recorded one."""
    recorded = snapshot.recorded_centres.get(record.id)
    place = ground.Place(*recorded) if recorded else None
    if record.georeference:
        try:
            place = ground.place_of(record.georeference, record.width, record.height)
        except InputError as error:
            raise InputError(
                f"{snapshot.where(MANIFEST)}, sample {record.id}, georeference: {error}"
            ) from None
        apart = ground.metres_between((place.longitude, place.latitude), recorded) if recorded else 0
        if apart > CENTRE_TOLERANCE_METRES:
            raise InputError(
                f"{snapshot.where(CENTRES)}, sample {record.id}: the centre is {apart:,.2f} m from that of "
                f"its georeference. They must agree within {CENTRE_TOLERANCE_METRES} m."
            )
    return Identity(
        id=record.id,
        image_sha256=record.image_sha256,
        spatial_group=record.spatial_group,
        building_ids=record.building_ids,
        place=place,
        cut=cut_of(record),
    )


def _marks(item: Identity | Record) -> Iterator[tuple[str, str]]:
    yield "id", name_key(item.id)
    yield "image", item.image_sha256
    yield "spatial group", name_key(item.spatial_group)
    for building in filter(None, map(name_key, item.building_ids)):
        yield "building", building


def _centres(record: Record, reference: Snapshot) -> list[tuple[float, float]]:
    """Its recorded centre and its georeference's. If they disagree, a crop must be far from both."""
    recorded = reference.recorded_centres.get(record.id)
    if record.georeference is None:
        return [recorded] if recorded else []
    try:
        affine = ground.centre_degrees(record.georeference, record.width, record.height)
    except InputError as error:
        raise InputError(f"{reference.where(MANIFEST)}, sample {record.id}, georeference: {error}") from None
    if recorded and ground.metres_between(affine, recorded) <= CENTRE_TOLERANCE_METRES:
        return [recorded]
    return [affine, recorded] if recorded else [affine]


def _too_close(
    crops: Sequence[Identity], nearest: Sequence[tuple[str, float]], buffer_metres: float
) -> Iterator[str]:
    for (other, metres), crop in sorted(zip(nearest, crops, strict=True), key=lambda pair: pair[0][1]):
        if metres < buffer_metres:
            shown = math.floor(metres * 10) / 10  # never rounded up to look like enough
            yield (
                f"{other}: lies {shown:,.1f} m from the held-out {crop.id}, "
                f"inside the buffer of {buffer_metres:,.1f} m."
            )


def check_separation(crops: Sequence[Identity], reference: Snapshot, buffer_metres: float) -> Separation:
    """Raise a `GateError` that names each leak. Every split of the reference counts."""
    where, problems = reference.where(MANIFEST), Problems()
    held_out: Mapping[tuple[str, str], str] = {
        mark: crop.id for crop in reversed(crops) for mark in _marks(crop)
    }
    shared: dict[tuple[str, str], str] = {}
    overlaps = (
        SharedPixels({crop.id: crop.cut for crop in crops}),
        SharedGround({crop.id: crop.place for crop in crops if crop.place}, buffer_metres),
    )
    covered_by: dict[str, str] = {}
    records, ids, centres, unplaced = 0, [], [], None
    for record in reference.stream():
        for mark in _marks(record):
            if mark in held_out:
                shared.setdefault(mark, record.id)
        records += 1
        own = _centres(record, reference)
        ids += [record.id] * len(own)
        centres += own
        for overlap in overlaps:
            for crop_id in overlap.crops_in(record):
                covered_by.setdefault(crop_id, record.id)
        if not own:
            unplaced = (
                unplaced or f"{where}, sample {record.id}: has no georeference and no centre in {CENTRES}"
            )

    for (kind, value), other in shared.items():
        leak = f"shares the {kind} {value!r} with the held-out {held_out[kind, value]}"
        problems.add(GateError(f"{where}, sample {other}: {leak}."))
    for crop in crops:
        if crop.id in covered_by and ("image", crop.image_sha256) not in shared:
            leak = f"its image overlaps the held-out {crop.id}"
            problems.add(GateError(f"{where}, sample {covered_by[crop.id]}: {leak}."))
    placed, nearest = [crop for crop in crops if crop.place], []
    if placed and centres:
        places = [crop.place for crop in placed if crop.place]
        nearest = [(ids[row], metres) for row, metres in ground.nearest(places, np.array(centres))]
        leaks = _too_close(placed, nearest, buffer_metres)
        problems.extend(GateError(f"{where}, sample {leak}") for leak in leaks)
    unplaced = next(
        (f"The crop {crop.id} has no georeference or centre" for crop in crops if crop.place is None),
        unplaced,
    )
    if unplaced and buffer_metres:  # after the leaks, so that one that is known decides the exit code
        problems.add(InputError(f"{unplaced}, {_NO_DISTANCE}"))
    problems.raise_any()
    return Separation(
        records=records, nearest_metres=[] if unplaced else [round(metres, 3) for _, metres in nearest]
    )


def check_references(
    crops: Sequence[Identity], references: Sequence[Snapshot], buffer_metres: float
) -> list[Separation]:
    """The leaks into all of them at once."""
    problems, separations = Problems(), []
    for reference in references:
        with problems.collect():
            separations.append(check_separation(crops, reference, buffer_metres))
    problems.raise_any()
    return separations


def nearest_of_all(separations: Sequence[Separation]) -> list[float]:
    """The metres from each crop to the nearest record of any reference. Empty if some place is unknown."""
    distances = [separation.nearest_metres for separation in separations]
    if not all(distances):
        return []
    return [min(of_crop) for of_crop in zip(*distances, strict=True)]
