"""The stage that scores one model on the pixels of all the segments together.

A pooled AUC is no mean of the segments' AUCs: it also compares the ink of each with the others' background.
"""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from jobs.ink_validation.inputs.scales import Scaled, Scores
from jobs.ink_validation.inputs.sources import open_source
from jobs.ink_validation.inputs.tiles import Piece, pieces
from jobs.ink_validation.inputs.truth import open_truth
from jobs.ink_validation.scoring.float_scores import tally_floats
from jobs.ink_validation.scoring.integer_scores import MAX_UNBINNED_LEVELS, tally_integers, tally_unbinned
from jobs.ink_validation.scoring.stage import ScoreShard, Tallied, store_tally
from jobs.ink_validation.scoring.tally import Tally
from jobs.runtime import Stage
from jobs.stats.packing import unpack
from services.blobs import Blobs
from services.digests import Digest
from services.errors import InputError

MAX_POOLED_FLOATS = 2**32 - 1  # `tally_floats` counts in 32 bits


class Part(BaseModel, frozen=True):
    """The model on one segment."""

    shard: ScoreShard
    tiles: Digest  # as that shard counted them


class PoolShard(BaseModel, frozen=True):
    title: str
    parts: list[Part]


def pool_maps(shard: PoolShard, blobs: Blobs) -> Tallied:
    threshold = shard.parts[0].shard.threshold
    return store_tally(_tally(shard, threshold, blobs), threshold, blobs)


def _title(shard: PoolShard) -> str:
    return shard.title


POOL = Stage(name="ink-pool", version=1, arguments=PoolShard, result=Tallied, compute=pool_maps, label=_title)


def _tally(shard: PoolShard, threshold: float, blobs: Blobs) -> Tally:
    maps = [part.shard for part in shard.parts]
    tiles = sum(len(each.tiling.cells) for each in maps)
    levels = _common_levels(maps, blobs)
    if levels is None:
        pixels = sum(each.pixels for each in maps)
        if pixels > MAX_POOLED_FLOATS:
            raise InputError(
                f"{shard.title}: {pixels:,} pixels are over the limit of {MAX_POOLED_FLOATS:,} for pooling "
                "maps of floats or of mixed types. Save all its maps as uint16."
            )
        return tally_floats(_pieces(maps, blobs, as_floats=True), pixels, tiles, threshold)
    if len(levels) > MAX_UNBINNED_LEVELS:  # each segment chose its own bins, so the maps are read again
        return tally_integers(lambda: _pieces(maps, blobs, as_floats=False), levels, tiles, threshold)

    by_segment = []
    for part in shard.parts:
        counts, _ = unpack(blobs.read(part.tiles))
        by_segment.append(counts)
    return tally_unbinned(levels, np.concatenate(by_segment, axis=1, dtype=np.int64))


def _common_levels(maps: list[ScoreShard], blobs: Blobs) -> Scores | None:
    """The score of each stored value, if all the maps hold integers on one scale."""
    scales = set()
    for each in maps:
        with open_source(each.source, blobs) as source:
            scaled = Scaled(source, each.scale)
        scales.add(scaled.scale)
        if not scaled.is_integer or len(scales) > 1:
            return None
    return scaled.to_unit(np.arange(scaled.full + 1))


def _pieces(maps: list[ScoreShard], blobs: Blobs, as_floats: bool) -> Iterator[Piece]:
    """The tiles are numbered on from one segment to the next."""
    first_tile = 0
    for each in maps:
        with open_source(each.source, blobs) as source, open_truth(each.truth, blobs) as truth:
            scaled = Scaled(source, each.scale)
            for top, bottom, columns in each.tiling.strips(truth.height, truth.width):
                if not columns:
                    continue
                values = scaled.read(top, bottom, truth.width)
                if as_floats:
                    values = scaled.to_unit(values)
                for piece in pieces(values, truth.labels(top, bottom), truth.mask(top, bottom), columns):
                    yield Piece(first_tile + piece.tile, piece.by_class)
        first_tile += len(each.tiling.cells)
