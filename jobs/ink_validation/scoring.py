"""The second stage: one map, the prediction or a control, against the ground truth."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import Values
from jobs.ink_validation.float_scores import tally_floats
from jobs.ink_validation.integer_scores import tally_integers
from jobs.ink_validation.metrics import Metrics, first_ink_bin, metrics_of
from jobs.ink_validation.pictures import View, draw_errors, draw_scores
from jobs.ink_validation.rules import Scaled, open_source
from jobs.ink_validation.spec import PredictionScale, Source
from jobs.ink_validation.tiles import Piece, Tiling, pieces
from jobs.ink_validation.truth import Truth, open_truth
from jobs.stats.packing import pack
from services.blobs import Blobs
from services.digests import Digest


class ScoreShard(BaseModel, frozen=True):
    source: Source
    scale: PredictionScale
    threshold: float
    truth: Truth
    pixels: int
    tiling: Tiling
    view: View


class Scored(BaseModel, frozen=True):
    """Where a list has two rows, they are background and ink."""

    metrics: Metrics
    scale: str  # never `auto`
    conversions: list[str]
    peak: float  # the largest stored value
    bin_counts: list[list[int]]
    first_ink_bin: int
    band_counts: list[list[int]]
    band_sums: list[list[float]]
    tiles: Digest  # packed: the counts by class, tile and bin, and the sums of scores by class and tile
    score_picture: Digest
    error_picture: Digest


def score_map(shard: ScoreShard, blobs: Blobs) -> Scored:
    with open_source(shard.source, blobs) as source, open_truth(shard.truth, blobs) as truth:
        scaled = Scaled(source, shard.scale, "--prediction-scale")
        shown: dict[int, Values] = {}

        def read() -> Iterator[Piece]:
            for top, bottom, columns in shard.tiling.strips(truth.height, truth.width):
                values = scaled.read(top, bottom, truth.width)  # even outside the mask, to check it
                shown[top] = shard.view.sample(values, top)
                if columns:
                    values = values if scaled.is_integer else scaled.to_unit(values)
                    yield from pieces(values, truth.labels(top, bottom), truth.mask(top, bottom), columns)
            scaled.finish()

        tiles = len(shard.tiling.cells)
        if scaled.is_integer:
            tally = tally_integers(read, scaled.to_unit(np.arange(scaled.full + 1)), tiles, shard.threshold)
        else:
            tally = tally_floats(read(), shard.pixels, tiles, shard.threshold)
        scores = scaled.to_unit(np.concatenate(list(shown.values())))
        errors = draw_errors(scores >= np.float32(shard.threshold), *shard.view.sample_truth(truth))

    compact_counts = tally.tile_counts.astype(np.min_scalar_type(tally.tile_counts.max()))
    return Scored(
        metrics=metrics_of(tally, shard.threshold),
        scale=scaled.scale,
        conversions=source.conversions,
        peak=scaled.peak,
        bin_counts=tally.tile_counts.sum(axis=1).tolist(),
        first_ink_bin=first_ink_bin(tally, shard.threshold),
        band_counts=tally.moments.band_counts.tolist(),
        band_sums=tally.moments.band_sums.tolist(),
        tiles=blobs.put(pack((compact_counts, tally.tile_sums))),
        score_picture=blobs.put(draw_scores(scores)),
        error_picture=blobs.put(errors),
    )
