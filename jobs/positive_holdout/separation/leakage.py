"""Checks that held-out crops are apart from a reference snapshot, such as a training set.

They must share no name and no image with it, and keep their distance. No raster is opened.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import BaseModel

from jobs.formats import ground
from jobs.formats.snapshot import CENTRES, MANIFEST, Record, Snapshot, name_key
from jobs.positive_holdout.separation.footprints import footprint_of
from jobs.positive_holdout.separation.identity import Degrees, Identity, centres_of, footprints_of
from jobs.positive_holdout.separation.larger_images import SharedGround, SharedPixels
from jobs.positive_holdout.separation.overlaps import HeldOutGround, Overlap
from services.errors import GateError, InputError, Problems

Mark = tuple[str, str]  # a kind of name, and the name: ("spatial group", "bozen")

# pandas saves a column of whole numbers so, if one of its cells is empty.
WHOLE_NUMBER_AS_DECIMAL = re.compile(r"-?\d+\.0")

_NO_DISTANCE = (
    "so no distance is known. Import it with a --table of centres. "
    "Only a holdout that is registered with --minimum-reference-distance-m 0 needs none."
)


class Separation(BaseModel, frozen=True):
    """What is known of a reference that passed."""

    records: int
    nearest_metres: list[float]  # for each crop; empty if some place is unknown, which a buffer of 0 allows
    overlaps: list[Overlap]  # they are no leaks, since the buffer allows them


@dataclass
class _Survey:
    """What one pass over a reference found. Its records are not kept, since there may be millions."""

    records: int = 0
    shared: dict[Mark, str] = field(default_factory=dict)  # the first record that has a held-out mark
    covering: dict[str, str] = field(default_factory=dict)  # by crop: the first record whose image holds it
    centres: list[Degrees] = field(default_factory=list)
    centre_ids: list[str] = field(default_factory=list)  # the record of each centre
    unplaced: str | None = None  # the first record that has no centre
    overlaps: list[Overlap] = field(default_factory=list)


@dataclass(frozen=True)
class _Neighbour:
    """The record whose centre is nearest to a crop's."""

    crop: str
    record: str
    metres: float


def check_separation(crops: Sequence[Identity], reference: Snapshot, buffer_metres: float) -> Separation:
    """Raise a `GateError` that names each leak. Every split of the reference counts."""
    where = reference.where(MANIFEST)
    held_out: dict[Mark, str] = {}
    for crop in crops:
        for mark in _marks(crop):
            held_out.setdefault(mark, crop.id)
    survey = _survey(reference, crops, held_out, buffer_metres)
    neighbours = _neighbours(crops, survey)

    problems = Problems()
    leaks = [*_shared(crops, held_out, survey), *_too_close(neighbours, buffer_metres)]
    for record, leak in leaks:
        problems.add(GateError(f"{where}, sample {record}: {leak}."))
    unplaced = _first_unplaced(crops, survey, where)
    if unplaced and buffer_metres > 0:  # after the leaks, so that one that is known decides the exit code
        problems.add(InputError(f"{unplaced}, {_NO_DISTANCE}"))
    problems.raise_any()

    distances = []
    if not unplaced:
        distances = [round(neighbour.metres, 3) for neighbour in neighbours]
    return Separation(records=survey.records, nearest_metres=distances, overlaps=survey.overlaps)


def check_references(
    crops: Sequence[Identity], references: Sequence[Snapshot], buffer_metres: float
) -> list[Separation]:
    """Names the leaks into all of them at once."""
    problems = Problems()
    separations = []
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


def _marks(item: Identity | Record) -> Iterator[Mark]:
    yield "id", name_key(item.id)
    yield "image", item.image_sha256
    yield "spatial group", _key_of_place(item.spatial_group)
    for building in item.building_ids:
        key = _key_of_place(building)
        if key:  # a blank one stands for no building
            yield "building", key


def _key_of_place(name: str) -> str:
    """The building `7` of one snapshot is the `7.0` of another."""
    key = name_key(name)
    if WHOLE_NUMBER_AS_DECIMAL.fullmatch(key):
        return key.removesuffix(".0")
    return key


def _survey(
    reference: Snapshot, crops: Sequence[Identity], held_out: dict[Mark, str], buffer_metres: float
) -> _Survey:
    cuts = {crop.id: crop.cut for crop in crops}
    same_pixels = SharedPixels(cuts, {crop.id: crop.image_sha256 for crop in crops})
    places = _places(crops)
    with_grids = any(place.with_grids for place in places.values())
    same_ground = SharedGround(places, buffer_metres)
    held_out_ground = HeldOutGround(footprints_of(crops))
    survey = _Survey()
    for record in reference.stream():
        survey.records += 1
        for mark in _marks(record):
            if mark in held_out:
                survey.shared.setdefault(mark, record.id)

        centres = centres_of(record, reference, with_grids)
        for centre in centres:
            survey.centres.append(centre)
            survey.centre_ids.append(record.id)
        if not centres and survey.unplaced is None:
            survey.unplaced = record.id

        for crop in same_pixels.crops_in(record) + same_ground.crops_in(record):
            survey.covering.setdefault(crop, record.id)
        # A record that is nearer than the buffer is a leak anyway, so with a wide one nothing is measured.
        if centres and held_out_ground.is_within_reach(record, buffer_metres):
            held_out_ground.offer(record.id, footprint_of(record, centres[0]))
    survey.overlaps = held_out_ground.overlaps()
    return survey


def _places(crops: Sequence[Identity]) -> dict[str, ground.Place]:
    return {crop.id: crop.place for crop in crops if crop.place}


def _neighbours(crops: Sequence[Identity], survey: _Survey) -> list[_Neighbour]:
    """One for each crop that has a place."""
    places = _places(crops)
    if not places or not survey.centres:
        return []
    nearest = ground.nearest(list(places.values()), np.array(survey.centres))
    neighbours = []
    for crop, (row, metres) in zip(places, nearest, strict=True):
        neighbours.append(_Neighbour(crop, survey.centre_ids[row], metres))
    return neighbours


def _shared(
    crops: Sequence[Identity], held_out: dict[Mark, str], survey: _Survey
) -> Iterator[tuple[str, str]]:
    """Each record that has a name, an image or part of an image in common with a crop, and what it is."""
    for mark, record in survey.shared.items():
        kind, name = mark
        yield record, f"shares the {kind} {name!r} with the held-out {held_out[mark]}"
    for crop in crops:
        is_named_already = ("image", crop.image_sha256) in survey.shared
        if crop.id in survey.covering and not is_named_already:
            yield survey.covering[crop.id], f"its image overlaps the held-out {crop.id}"


def _too_close(neighbours: Sequence[_Neighbour], buffer_metres: float) -> Iterator[tuple[str, str]]:
    """Each record inside the buffer, nearest first, and how near it is."""
    for neighbour in sorted(neighbours, key=lambda neighbour: neighbour.metres):
        if neighbour.metres < buffer_metres:
            shown = math.floor(neighbour.metres * 10) / 10  # never rounded up to look like enough
            leak = (
                f"lies {shown:,.1f} m from the held-out {neighbour.crop}, "
                f"inside the buffer of {buffer_metres:,.1f} m"
            )
            yield neighbour.record, leak


def _first_unplaced(crops: Sequence[Identity], survey: _Survey, where: str) -> str | None:
    for crop in crops:
        if crop.place is None:
            return f"The crop {crop.id} has no georeference or centre"
    if survey.unplaced:
        return f"{where}, sample {survey.unplaced}: has no georeference and no centre in {CENTRES}"
    return None
