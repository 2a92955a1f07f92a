"""What the ledger is told of held-out crops: their files, their source images and their ground."""

from collections.abc import Sequence
from contextlib import suppress

from jobs.formats import ground
from jobs.formats.snapshot import Record
from jobs.runtime.footprints import Footprint
from jobs.runtime.ledger import IMAGES, SOURCE_IMAGES
from services.errors import InputError

DECIMALS = 8  # of a degree: a millimetre


def items_of(crops: Sequence[Record]) -> dict[str, list[str]]:
    images = set()
    sources = set()
    for crop in crops:
        images.add(crop.image_sha256)
        sources.add(crop.imported_from.sha256 if crop.imported_from else crop.image_sha256)
    if sources == images:  # nothing was cut or converted
        return {IMAGES: sorted(images)}
    return {IMAGES: sorted(images), SOURCE_IMAGES: sorted(sources)}


def footprints_of(crops: Sequence[Record]) -> list[Footprint]:
    footprints = []
    for crop in crops:
        with suppress(InputError):  # a crop that is nowhere on Earth is still known by its files
            if footprint := _footprint(crop):
                footprints.append(footprint)
    return footprints


def _footprint(crop: Record) -> Footprint | None:
    if crop.georeference is None:
        return None
    centre_longitude, _ = ground.centre_degrees(crop.georeference, *crop.size)
    centre_longitude = ground.wrapped(centre_longitude)
    to_degrees = ground.to_degrees(crop.georeference.crs)
    corners = []
    for x, y in crop.georeference.corners(crop.size):
        longitude, latitude = to_degrees.transform(x, y)
        if not abs(latitude) <= 90:
            return None
        # Measured from the centre, so that a crop on the date line does not span the globe.
        longitude = centre_longitude + ground.wrapped(longitude - centre_longitude)
        corners.append((round(longitude, DECIMALS), round(latitude, DECIMALS)))
    return corners
