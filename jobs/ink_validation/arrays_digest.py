"""One SHA-256 over the evaluated arrays, which is the same however the files stored them."""

import hashlib
import struct
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import Values, strips
from jobs.ink_validation.rules import Scaled, open_source
from jobs.ink_validation.spec import LABELS, PREDICTION, VALIDATION_MASK, PredictionScale, Source
from jobs.ink_validation.truth import Truth, open_truth
from services.blobs import Blobs
from services.digests import Digest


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
        for part in _parts(shard, blobs):
            pending.result()
            pending = hasher.submit(digest.update, part)
        pending.result()
    return ArraysDigest(sha256=digest.hexdigest())


def _parts(shard: DigestShard, blobs: Blobs) -> Iterator[bytes | memoryview]:
    height, width = shard.truth.shape

    def array(name: str, read: Callable[[int, int], Values], dtype: str) -> Iterator[bytes | memoryview]:
        encoded = name.encode()
        yield struct.pack(">Q", len(encoded)) + encoded + struct.pack(">3Q", 2, height, width)
        for top, bottom in strips(0, height, width):
            yield np.ascontiguousarray(read(top, bottom), dtype).data

    def scores(name: str, source: Source) -> Iterator[bytes | memoryview]:
        with open_source(source, blobs) as opened:
            scaled = Scaled(opened, shard.scale, "--prediction-scale")
            yield from array(name, lambda top, bottom: scaled.to_unit(scaled.read(top, bottom, width)), "<f4")

    yield from scores(PREDICTION, shard.prediction)
    with open_truth(shard.truth, blobs) as truth:
        yield from array(LABELS, truth.labels, "?")
        yield from array(VALIDATION_MASK, truth.mask, "?")
    for name, source in sorted(shard.controls.items()):
        yield from scores(f"control:{name}", source)
