"""A Zarr array of format 2 or 3 as a map. zarr-python decodes it, one row of chunks at a time."""

import itertools
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import zarr
from zarr.storage import StorePath

from jobs.formats.maps import wordings
from jobs.formats.maps.base import MAX_DECODED_BYTES, Map, Rows, equal_to
from jobs.formats.maps.npy import map_axes
from jobs.formats.maps.zarr_attributes import nodata_of, read_attributes
from jobs.formats.maps.zarr_files import ZarrArray, ZarrFiles, find_array
from jobs.formats.maps.zarr_store import ListedStore
from services.errors import InputError, JobsError

# Of a compressor's keys, zarr-python needs only these. Writers add their own, such as a number of threads.
COMPRESSOR_KEYS = {
    "blosc": ("cname", "clevel", "shuffle", "typesize", "blocksize"),
    "bz2": ("level",),
    "gzip": ("level",),
    "lz4": (),
    "lzma": ("format", "filters"),
    "zlib": ("level",),
    "zstd": ("level", "checksum"),
}
# A store names its own codecs, and numcodecs has one that loads pickles. So only these are ever run.
CHECKSUMS = ("adler32", "crc32", "crc32c", "fletcher32")
FILTERS = ("astype", "bitround", "delta", "fixedscaleoffset", "packbits", "quantize", "shuffle")
CODECS = ("bytes", "sharding_indexed", "transpose", *COMPRESSOR_KEYS, *CHECKSUMS, *FILTERS)
CODEC_FIELDS = ("compressor", "filters", "codecs", "index_codecs")

DAMAGED = "It is damaged or cut short. Copy or save it again."
UNKNOWN_METADATA = "Its metadata has a key or a value that zarr-python does not know. Save it with that."

MAX_CHUNKS = 2**20
CHUNK_NAME = re.compile(r"(c[./])?[0-9]+([./][0-9]+)+")


class ZarrMap(Map):
    def __init__(self, files: ZarrFiles, where: str, ignore_nodata_tag: bool = False) -> None:
        found = find_array(files, where)
        _check_codecs(found.metadata, where)
        with _blaming_the_store(where, UNKNOWN_METADATA):
            place = StorePath(ListedStore(files), found.path)
            self._array = zarr.Array.from_dict(place, _without_writers_settings(found.metadata))
            shape = self._array.shape
            chunks = self._array.chunks
            native = self._array.dtype.newbyteorder("=")
        if 0 in chunks:
            raise InputError(f"{where}: has chunks of the shape {chunks}. Save it again.")

        self.axes = map_axes(shape, where)
        self.pyramid = found.pyramid
        down, across = self.axes
        super().__init__(where, shape[down], shape[across], native, block_rows=chunks[down])
        self._check_chunks()

        attributes = read_attributes(files, found, where)
        self.scaling = (attributes.scale_factor, attributes.add_offset)
        if not ignore_nodata_tag:
            self.nodata = nodata_of(attributes, found, where) or None
        self.has_nodata = self.nodata is not None

        if found.pyramid:
            self.conversions.append(wordings.FULL_RESOLUTION(level=found.path))
        if len(shape) > 2:
            self.conversions.append(wordings.AXES_DROPPED(shape=shape))
        self._note_absent_chunks(files, found)

    def _check_chunks(self) -> None:
        _, across = self.axes
        chunks = self._array.chunks
        in_a_row = math.ceil(self.width / chunks[across])
        if in_a_row * math.prod(chunks) * self.dtype.itemsize > MAX_DECODED_BYTES:
            raise InputError(
                f"{self.where}: one row of its chunks is over the limit of {MAX_DECODED_BYTES >> 30} GiB. "
                "Save it with smaller ones."
            )
        if math.prod(self._counts(chunks)) > MAX_CHUNKS:
            raise InputError(
                f"{self.where}: has over the limit of {MAX_CHUNKS:,} chunks. Save it with larger ones."
            )

    def _counts(self, block: tuple[int, ...]) -> list[int]:
        """How many blocks of this shape lie along each axis."""
        return [math.ceil(side / step) for side, step in zip(self._array.shape, block, strict=True)]

    def _note_absent_chunks(self, files: ZarrFiles, found: ZarrArray) -> None:
        """Writers leave blank chunks out. So does a copy that was cut short, and nothing tells them apart."""
        counts = self._counts(self._array.shards or self._array.chunks)
        total = math.prod(counts)
        absent = 0
        for index in itertools.product(*map(range, counts)):
            name = found.prefix + self._array.metadata.encode_chunk_key(index)
            absent += name not in files.names

        own_names = (name.removeprefix(found.prefix) for name in files.names if name.startswith(found.prefix))
        if absent == total and any(map(CHUNK_NAME.fullmatch, own_names)):
            raise InputError(
                f"{self.where}: its chunks' files are not named as its metadata says, so it would read as "
                "blank. Correct its dimension_separator, or save it again."
            )
        if absent:
            fill = str(self._array.fill_value or 0)
            self.conversions.append(wordings.ABSENT_CHUNKS(absent=absent, chunks=total, fill=fill))

    def _decode(self, top: int, bottom: int) -> Rows:
        down, across = self.axes
        selection: list[int | slice] = [0] * self._array.ndim
        selection[down] = slice(top, bottom)
        selection[across] = slice(None)
        with _blaming_the_store(self.where):
            decoded = self._array[tuple(selection)]
        values = np.ascontiguousarray(decoded, self.dtype)
        missing = None if self.nodata is None else equal_to(values, self.nodata)
        return Rows(values, missing)


def _check_codecs(holder: dict[str, object], where: str) -> None:
    """`holder` is an array's metadata, or a codec's configuration, in which a shard lists its own codecs."""
    for field in CODEC_FIELDS:
        value = holder.get(field) or []
        for codec in value if isinstance(value, list) else [value]:
            if not isinstance(codec, dict):
                codec = {"name": codec}
            configuration = codec.get("configuration")
            if not isinstance(configuration, dict):
                configuration = {}
            for name in (codec.get("id"), codec.get("name"), configuration.get("id")):
                if name is not None and str(name).removeprefix("numcodecs.") not in CODECS:
                    raise InputError(
                        f"{where}: needs the codec {str(name)[:40]!r}, which is never run here. "
                        "Save it with Blosc, Zstandard or gzip."
                    )
            _check_codecs(configuration, where)


def _without_writers_settings(holder: dict[str, Any]) -> dict[str, Any]:
    """`holder` is as in `_check_codecs`. A filter keeps all its keys, since any may change the values."""
    plain = dict(holder)
    for field in CODEC_FIELDS:
        value = holder.get(field)
        if isinstance(value, list):
            plain[field] = [_plain_codec(codec) for codec in value]
        elif value:
            plain[field] = _plain_codec(value)
    return plain


def _plain_codec(codec: Any) -> Any:
    if not isinstance(codec, dict):
        return codec
    name = str(codec.get("id") or codec.get("name")).removeprefix("numcodecs.")
    is_format_2 = "id" in codec
    settings = codec if is_format_2 else codec.get("configuration")
    if not isinstance(settings, dict):
        return codec
    if name in COMPRESSOR_KEYS:
        needed = ("id", *COMPRESSOR_KEYS[name])
        settings = {key: value for key, value in settings.items() if key in needed}
    else:
        settings = _without_writers_settings(settings)
    return settings if is_format_2 else codec | {"configuration": settings}


@contextmanager
def _blaming_the_store(where: str, cause: str = DAMAGED) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about codecs that the specification lacks
            yield
    except (JobsError, MemoryError):  # such as a blob that is lost
        raise
    except Exception as error:  # each codec fails in its own way
        raise InputError(f"{where}: cannot be decoded ({str(error)[:100]!r}). {cause}") from error
