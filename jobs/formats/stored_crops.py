"""Reads crops and masks from blobs. A worker decodes each once, for as long as its memory holds them."""

from collections.abc import Collection

from jobs.formats.bands import Imagery, decode_crop
from jobs.formats.crops import Pixels, Size, decode_mask
from services.blobs import Blobs


def read_crop(blobs: Blobs, digest: str, where: str, size: Size, kept_bands: int | None) -> Imagery:
    def decode(data: bytes) -> Imagery:
        crop = decode_crop(data, where, size, kept_bands)
        crop.flags.writeable = False
        return crop

    return blobs.decoded(digest, ("crop", size, kept_bands), decode)


def read_mask(blobs: Blobs, digest: str, where: str, size: Size, values: Collection[int]) -> Pixels:
    def decode(data: bytes) -> Pixels:
        mask = decode_mask(data, where, size, values)
        mask.flags.writeable = False
        return mask

    return blobs.decoded(digest, ("mask", size, tuple(values)), decode)
