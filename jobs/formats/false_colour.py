"""Makes a picture of kept bands: three of them as red, green and blue, each stretched to fill 0..255."""

import numpy as np
from numpy.typing import NDArray

from jobs.formats.bands import Imagery, KeptBands, band_count, decode_crop
from jobs.formats.crops import MAX_CROP_BYTES, Pixels
from jobs.formats.snapshot import Record, Snapshot
from services.digests import digest_bytes
from services.errors import MismatchError

CLIPPED_PERCENT = 2  # of a band's values become black, and as many become full colour


def picture_of_crop(snapshot: Snapshot, record: Record) -> Pixels:
    """What a person is shown of a crop: its own colours, or three of its kept bands."""
    where = snapshot.where(record.image)
    data = snapshot.read(record.image, MAX_CROP_BYTES)
    if digest_bytes(data) != record.image_sha256:
        raise MismatchError(f"{where}: is not the image that the manifest pins. Restore the file.")
    bands = snapshot.declaration.bands
    values = decode_crop(data, where, record.size, band_count(bands))
    return picture_of(values, bands) if bands else np.asarray(values, np.uint8)


def picture_of(values: Imagery, bands: KeptBands) -> Pixels:
    """A pixel with no data is black."""
    channels = []
    for number in bands.shown:
        band = values[..., bands.kept.index(number)]
        channels.append(_stretched(band.astype(np.float64)))
    return np.dstack(channels)


def _stretched(band: NDArray[np.float64]) -> Pixels:
    """The limits are two of the band's own values, found by rank, so that every machine finds the same."""
    has_data = np.isfinite(band)
    ordered = np.sort(band[has_data])
    levels = np.zeros(band.shape, np.uint8)
    if ordered.size == 0:
        return levels

    clipped = ordered.size * CLIPPED_PERCENT // 100
    low = ordered[clipped]
    high = ordered[-1 - clipped]
    if low == high:  # the band is all but flat, so what little differs is what there is to see
        low = ordered[0]
        high = ordered[-1]
    if low < high:
        shares = (band[has_data].clip(low, high) - low) / (high - low)
        levels[has_data] = np.rint(shares * 255)
    return levels
