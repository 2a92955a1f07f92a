"""A held-out crop's identity: all that a reference must not share with it, and where it lies."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from jobs.formats import ground
from jobs.formats.snapshot import CENTRES, MANIFEST, Georeference, Record, Snapshot
from jobs.positive_holdout.separation.footprints import Footprint, footprint_of
from jobs.positive_holdout.separation.larger_images import Cut, cut_of
from services.errors import InputError

CENTRE_TOLERANCE_METRES = 0.2
_ROUNDING_METRES = 0.001  # of a centre that is recorded to eight decimals

Degrees = tuple[float, float]  # longitude, latitude


class Identity(BaseModel, frozen=True):
    id: str
    image_sha256: str
    spatial_group: str
    building_ids: list[str]
    place: ground.Place | None  # of its centre
    footprint: Footprint | None  # it has one if it has a place
    cut: Cut


def identity_of(record: Record, snapshot: Snapshot) -> Identity:
    """The crop's place is the centre of its georeference, or else its recorded centre."""
    recorded = snapshot.recorded_centres.get(record.id)
    place = None
    if record.georeference:
        place = _checked_place(record, record.georeference, snapshot)
    elif recorded:
        place = ground.Place(*recorded)

    footprint = None
    if place:
        footprint = footprint_of(record, (place.longitude, place.latitude))
    return Identity(
        id=record.id,
        image_sha256=record.image_sha256,
        spatial_group=record.spatial_group,
        building_ids=record.building_ids,
        place=place,
        footprint=footprint,
        cut=cut_of(record),
    )


def footprints_of(crops: Sequence[Identity]) -> dict[str, Footprint]:
    return {crop.id: crop.footprint for crop in crops if crop.footprint}


def _checked_place(record: Record, georeference: Georeference, snapshot: Snapshot) -> ground.Place:
    try:
        place = ground.place_of(georeference, record.width, record.height)
    except InputError as error:
        raise _bad_georeference(record, snapshot, error) from None

    recorded = snapshot.recorded_centres.get(record.id)
    if recorded is None:
        return place
    apart = ground.metres_between((place.longitude, place.latitude), recorded)

    # Another program, or release 0.1.0, may have recorded the centre with a datum grid that is here too.
    if apart > _ROUNDING_METRES:
        longitude, latitude = _centre_with_grids(record, georeference)
        apart_with_grids = ground.metres_between((longitude, latitude), recorded)
        if apart_with_grids < apart:
            place = replace(place, longitude=longitude, latitude=latitude, with_grids=True)
            apart = apart_with_grids

    if apart > CENTRE_TOLERANCE_METRES:
        raise InputError(
            f"{snapshot.where(CENTRES)}, sample {record.id}: the centre is {apart:,.2f} m from that of "
            f"its georeference. They must agree within {CENTRE_TOLERANCE_METRES} m."
        )
    return place


def _centre_with_grids(record: Record, georeference: Georeference) -> Degrees:
    x, y = georeference.locate(record.width / 2, record.height / 2)
    longitude, latitude = ground.between(georeference.crs, ground.DEGREES).transform(x, y)
    return longitude, latitude


def centres_of(record: Record, reference: Snapshot, with_grids: bool) -> list[Degrees]:
    """A reference's recorded centre and its georeference's. If they differ, a crop must be far from both."""
    recorded = reference.recorded_centres.get(record.id)
    if record.georeference is None:
        return [recorded] if recorded else []
    try:
        affine = ground.centre_degrees(record.georeference, record.width, record.height)
    except InputError as error:
        raise _bad_georeference(record, reference, error) from None
    if with_grids:
        affine = _centre_with_grids(record, record.georeference)

    if recorded is None:
        return [affine]
    if ground.metres_between(affine, recorded) <= CENTRE_TOLERANCE_METRES:
        return [recorded]
    return [affine, recorded]


def _bad_georeference(record: Record, snapshot: Snapshot, error: InputError) -> InputError:
    return InputError(f"{snapshot.where(MANIFEST)}, sample {record.id}, georeference: {error}")
