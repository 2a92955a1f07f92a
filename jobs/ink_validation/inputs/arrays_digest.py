"""The stage that takes one SHA-256 over the evaluated arrays, however the files stored them."""

import hashlib
import struct
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import Values, strips
from jobs.ink_validation.inputs.scales import Scaled, Scores
from jobs.ink_validation.inputs.sources import Source, open_source
from jobs.ink_validation.inputs.truth import Truth, open_truth
from jobs.ink_validation.spec import LABELS, PREDICTION, VALIDATION_MASK, PredictionScale, Shape
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest

Parts = Iterator[bytes | memoryview]


class DigestShard(BaseModel, frozen=True):
    prediction: Source
    controls: dict[str, Source]  # by name
    scale: PredictionScale
    truth: Truth


class ArraysDigest(BaseModel, frozen=True):
    sha256: Digest


def digest_arrays(shard: DigestShard, blobs: Blobs) -> ArraysDigest:
    digest = hashlib.sha256()
    # One hash cannot be split among shards, but it can run while the next strip is being decoded.
    with ThreadPoolExecutor(1) as hasher:
        pending = hasher.submit(digest.update, b"")
        for part in _all_parts(shard, blobs):
            pending.result()
            pending = hasher.submit(digest.update, part)
        pending.result()
    return ArraysDigest(sha256=digest.hexdigest())


DIGEST = Stage(
    name="ink-digest",
    version=2,
    arguments=DigestShard,
    result=ArraysDigest,
    compute=digest_arrays,
)


def _all_parts(shard: DigestShard, blobs: Blobs) -> Parts:
    shape = shard.truth.shape
    yield from _score_parts(PREDICTION, shard.prediction, shard, blobs)
    with open_truth(shard.truth, blobs) as truth:
        yield from _array_parts(LABELS, shape, truth.labels, "?")
        yield from _array_parts(VALIDATION_MASK, shape, truth.mask, "?")
    for name, source in sorted(shard.controls.items()):
        yield from _score_parts(f"control:{name}", source, shard, blobs)


def _score_parts(name: str, source: Source, shard: DigestShard, blobs: Blobs) -> Parts:
    _, width = shard.truth.shape
    with open_source(source, blobs) as opened:
        scaled = Scaled(opened, shard.scale)

        def read(top: int, bottom: int) -> Scores:
            return scaled.to_unit(scaled.read(top, bottom, width))

        yield from _array_parts(name, shard.truth.shape, read, "<f4")


def _array_parts(name: str, shape: Shape, read: Callable[[int, int], Values], dtype: str) -> Parts:
    """The name with its length, the number of axes and their sizes, and then the values by rows."""
    height, width = shape
    encoded = name.encode()
    yield struct.pack(">Q", len(encoded)) + encoded
    yield struct.pack(">3Q", len(shape), height, width)
    for top, bottom in strips(0, height, width):
        yield np.ascontiguousarray(read(top, bottom), dtype).data
