"""One SHA-256 over the evaluated arrays, which is the same however the files stored them."""

import hashlib
import struct
from collections.abc import Callable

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
    height, width = shard.truth.shape

    def add(name: str, read: Callable[[int, int], Values], dtype: str) -> None:
        encoded = name.encode()
        digest.update(struct.pack(">Q", len(encoded)) + encoded + struct.pack(">3Q", 2, height, width))
        for top, bottom in strips(0, height, width):
            digest.update(np.ascontiguousarray(read(top, bottom), dtype).data)

    def add_scores(name: str, source: Source) -> None:
        with open_source(source, blobs) as opened:
            scaled = Scaled(opened, shard.scale, "--prediction-scale")
            add(name, lambda top, bottom: scaled.to_unit(scaled.read(top, bottom, width)), "<f4")

    add_scores(PREDICTION, shard.prediction)
    with open_truth(shard.truth, blobs) as truth:
        add(LABELS, truth.labels, "?")
        add(VALIDATION_MASK, truth.mask, "?")
    for name, source in sorted(shard.controls.items()):
        add_scores(f"control:{name}", source)
    return ArraysDigest(sha256=digest.hexdigest())
