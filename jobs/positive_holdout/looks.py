"""What the ledger is told of held-out crops: their files, source images, pixels and ground."""

import math
from collections.abc import Sequence
from contextlib import suppress

from jobs.formats import ground
from jobs.formats.bands import band_count, decode_crop
from jobs.formats.crops import MAX_CROP_BYTES
from jobs.formats.patches import patch_digests
from jobs.formats.snapshot import Georeference, Record, Snapshot
from jobs.positive_holdout.separation.footprints import footprint_of
from jobs.runtime.footprints import Footprint
from jobs.runtime.inputs import LocalInputs
from jobs.runtime.ledger import IMAGES, PATCHES, SOURCE_IMAGES
from services.errors import InputError

# Crops on a map are known by their ground. A few of them serve to find a copy that has lost its place.
PLACED_CROPS_OPENED = 16
PIXELS_OPENED = 2**23  # in all, since decoding every crop would delay each submission by seconds
DECIMALS = 8  # of a degree: a millimetre


def items_of(crops: Sequence[Record], inputs: LocalInputs, folder: str) -> dict[str, list[str]]:
    """`folder` is the input name of the crops' snapshot."""
    images = {crop.image_sha256 for crop in crops}
    sources = {_source_of(crop) for crop in crops}
    items = {IMAGES: sorted(images), PATCHES: _patches_of(crops, inputs, folder)}
    if sources != images:  # something was cut or converted
        items[SOURCE_IMAGES] = sorted(sources)
    return items


def _source_of(crop: Record) -> str:
    return crop.imported_from.sha256 if crop.imported_from else crop.image_sha256


def crops_to_open(crops: Sequence[Record]) -> list[Record]:
    """Of too many, the first, which another tiling also begins with, and some from all through the rest."""
    placed = [crop for crop in crops if crop.georeference]
    unplaced = [crop for crop in crops if not crop.georeference]
    wanted = unplaced + placed[:PLACED_CROPS_OPENED]
    largest = max((crop.width * crop.height for crop in wanted), default=1)
    half = max(1, PIXELS_OPENED // largest // 2)
    first, rest = wanted[:half], wanted[half:]
    step = max(1, math.ceil(len(rest) / half))
    return first + rest[::step]


def _patches_of(crops: Sequence[Record], inputs: LocalInputs, folder: str) -> list[str]:
    snapshot = Snapshot(inputs, folder)
    bands = band_count(snapshot.declaration.bands)
    sources_by_patch: dict[str, set[str]] = {}
    for crop in crops_to_open(crops):
        corner = crop.imported_from.at if crop.imported_from else (0, 0)
        with suppress(InputError, OSError):  # the run itself says what is wrong with the file
            # Not through `inputs`, which would make the file an input of a run that may not need it.
            path = inputs.location(snapshot.name(crop.image))
            if not path.is_file() or path.stat().st_size > MAX_CROP_BYTES:
                continue
            pixels = decode_crop(path.read_bytes(), crop.image, crop.size, bands)
            for patch in patch_digests(pixels, corner):
                sources_by_patch.setdefault(patch, set()).add(_source_of(crop))
    # What several images have in common, such as a camera's logo, tells of none of them.
    return sorted(patch for patch, sources in sources_by_patch.items() if len(sources) == 1)


def footprints_of(crops: Sequence[Record], inputs: LocalInputs, folder: str) -> list[Footprint]:
    centres = Snapshot(inputs, folder).recorded_centres
    footprints = []
    for crop in crops:
        with suppress(InputError):  # a crop that is nowhere on Earth is still known by its files
            georeference = crop.georeference
            if georeference is None and crop.id in centres:
                georeference = footprint_of(crop, centres[crop.id]).georeference
            if georeference and (footprint := _footprint(crop, georeference)):
                footprints.append(footprint)
    return footprints


def _footprint(crop: Record, georeference: Georeference) -> Footprint | None:
    centre_longitude, _ = ground.centre_degrees(georeference, *crop.size)
    centre_longitude = ground.wrapped(centre_longitude)
    to_degrees = ground.to_degrees(georeference.crs)
    corners = []
    for x, y in georeference.corners(crop.size):
        longitude, latitude = to_degrees.transform(x, y)
        if not abs(latitude) <= 90:
            return None
        # Measured from the centre, so that a crop on the date line does not span the globe.
        longitude = centre_longitude + ground.wrapped(longitude - centre_longitude)
        corners.append((round(longitude, DECIMALS), round(latitude, DECIMALS)))
    return corners
