"""The stage that scores one map, the prediction or a control, against the ground truth."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import Values
from jobs.ink_validation.inputs.ground_truth import GroundTruth
from jobs.ink_validation.inputs.scales import Scaled, Scores
from jobs.ink_validation.inputs.sources import Source, open_source
from jobs.ink_validation.inputs.tiles import Piece, Tiling, pieces
from jobs.ink_validation.inputs.truth import Truth, TruthReader, open_truth
from jobs.ink_validation.inputs.view import View, draw_errors, draw_scores
from jobs.ink_validation.scoring.float_scores import tally_floats
from jobs.ink_validation.scoring.integer_scores import tally_integers
from jobs.ink_validation.scoring.metrics import Metrics, first_ink_bin, metrics_of
from jobs.ink_validation.scoring.tally import Tally
from jobs.ink_validation.spec import PredictionScale
from jobs.notes import Note
from jobs.runtime import Stage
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


def score_shard(source: Source, ground: GroundTruth, scale: PredictionScale, threshold: float) -> ScoreShard:
    return ScoreShard(
        source=source,
        scale=scale,
        threshold=threshold,
        truth=ground.truth,
        pixels=ground.pixels,
        tiling=ground.tiling,
        view=ground.view,
    )


class Tallied(BaseModel, frozen=True):
    """The figures of some pixels, and their tiles. Where a list has two rows, they are background and ink."""

    metrics: Metrics
    bin_counts: list[list[int]]
    first_ink_bin: int
    tiles: Digest  # packed: the counts by class, tile and bin, and the sums of scores by class and tile


class Scored(Tallied, frozen=True):
    scale: str  # never `auto`
    conversions: list[Note]
    peak: float  # the largest stored value
    band_counts: list[list[int]]
    band_sums: list[list[float]]
    score_picture: Digest
    error_picture: Digest


def store_tally(tally: Tally, threshold: float, blobs: Blobs) -> Tallied:
    smallest_type = np.min_scalar_type(tally.tile_counts.max())
    tiles = pack((tally.tile_counts.astype(smallest_type), tally.tile_sums))
    return Tallied(
        metrics=metrics_of(tally, threshold),
        bin_counts=tally.tile_counts.sum(axis=1).tolist(),
        first_ink_bin=first_ink_bin(tally, threshold),
        tiles=blobs.put(tiles),
    )


def score_map(shard: ScoreShard, blobs: Blobs) -> Scored:
    with (
        open_source(shard.source, blobs) as source,
        open_truth(shard.truth, blobs) as truth,
    ):
        scaled = Scaled(source, shard.scale)
        tally, shown_scores = _tally(shard, scaled, truth)
        shown_labels, shown_mask = shard.view.sample_truth(truth)

    predicted = shown_scores >= np.float32(shard.threshold)
    error_picture = draw_errors(predicted, shown_labels, shown_mask)
    return Scored(
        **dict(store_tally(tally, shard.threshold, blobs)),
        scale=scaled.scale,
        conversions=source.conversions,
        peak=scaled.peak,
        band_counts=tally.moments.band_counts.tolist(),
        band_sums=tally.moments.band_sums.tolist(),
        score_picture=blobs.put(draw_scores(shown_scores)),
        error_picture=blobs.put(error_picture),
    )


def _name_of_map(shard: ScoreShard) -> str:
    return shard.source.name


SCORE = Stage(
    name="ink-score",
    version=2,
    arguments=ScoreShard,
    result=Scored,
    compute=score_map,
    label=_name_of_map,
    checks_input=True,
)


def _tally(shard: ScoreShard, scaled: Scaled, truth: TruthReader) -> tuple[Tally, Scores]:
    """The tally, and the scores that the pictures show, which are gathered on the way."""
    shown: dict[int, Values] = {}  # by strip, since a 16-bit map is read twice

    def read() -> Iterator[Piece]:
        for top, bottom, columns in shard.tiling.strips(truth.height, truth.width):
            values = scaled.read(top, bottom, truth.width)  # even outside the mask, to check it
            shown[top] = shard.view.sample(values, top)
            if not columns:
                continue
            if not scaled.is_integer:
                values = scaled.to_unit(values)
            labels = truth.labels(top, bottom)
            mask = truth.mask(top, bottom)
            yield from pieces(values, labels, mask, columns)
        scaled.finish()

    tiles = len(shard.tiling.cells)
    if scaled.is_integer:
        levels = scaled.to_unit(np.arange(scaled.full + 1))
        tally = tally_integers(read, levels, tiles, shard.threshold)
    else:
        tally = tally_floats(read(), shard.pixels, tiles, shard.threshold)
    scaled.check_inferred_scale(shard.threshold, tally.bin_starts, tally.tile_counts.sum(axis=1))
    shown_values = np.concatenate(list(shown.values()))
    return tally, scaled.to_unit(shown_values)
