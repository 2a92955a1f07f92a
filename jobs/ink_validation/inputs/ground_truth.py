"""The stage that applies the label and mask rules, and lays the tiles."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import Map, strips
from jobs.ink_validation.inputs.rules import Labels, Mask
from jobs.ink_validation.inputs.sources import Source, open_source
from jobs.ink_validation.inputs.tiles import Tiling, lay_tiles
from jobs.ink_validation.inputs.truth import Truth, open_truth, store_truth
from jobs.ink_validation.inputs.view import View, draw_labels
from jobs.ink_validation.spec import LabelScale, MaskRule, Shape, describe_shape
from jobs.notes import Note
from jobs.runtime import Stage
from jobs.stats.arrays import Flags
from services.blobs import Blobs
from services.digests import Digest
from services.errors import InputError, Problems


class TruthShard(BaseModel, frozen=True):
    labels: Source
    mask: Source
    label_scale: LabelScale
    label_threshold: float | None
    mask_rule: MaskRule
    shape: Shape  # the evaluated area
    tile_size: int


class GroundTruth(BaseModel, frozen=True):
    truth: Truth
    pixels: int  # in the mask
    tiling: Tiling
    view: View
    picture: Digest
    conversions: dict[str, list[Note]]  # by input


def establish_truth(shard: TruthShard, blobs: Blobs) -> GroundTruth:
    masked_by_row: list[int] = []

    def counted(pairs: Iterator[tuple[Flags, Flags]]) -> Iterator[tuple[Flags, Flags]]:
        for ink, inside in pairs:
            masked_by_row.extend(map(np.count_nonzero, inside))
            yield ink, inside

    with (
        open_source(shard.labels, blobs, categorical=True) as labels,
        open_source(shard.mask, blobs, categorical=True) as mask,
    ):
        pairs = _side_by_side(shard, labels, mask)
        truth = store_truth(counted(pairs), shard.shape, blobs)

    with open_truth(truth, blobs) as reader:
        rows = np.flatnonzero(masked_by_row).tolist()
        columns = reader.masked_columns(0, reader.height).tolist()
        view = View(top=rows[0], bottom=rows[-1] + 1, left=columns[0], right=columns[-1] + 1)
        picture = draw_labels(*view.sample_truth(reader))
        tiling = lay_tiles(reader, shard.tile_size)

    return GroundTruth(
        truth=truth,
        pixels=int(sum(masked_by_row)),
        tiling=tiling,
        view=view,
        picture=blobs.put(picture),
        conversions={
            labels.where: labels.conversions,
            mask.where: mask.conversions,
        },
    )


TRUTH = Stage(
    name="ink-truth",
    version=2,
    arguments=TruthShard,
    result=GroundTruth,
    compute=establish_truth,
    checks_input=True,
)


def _side_by_side(shard: TruthShard, labels: Map, mask: Map) -> Iterator[tuple[Flags, Flags]]:
    """Both files are read to their end or their first fault, so that one run names the faults of both."""
    problems = Problems()
    label_strips = _until_fault(_label_strips(shard, labels), problems)
    mask_strips = _until_fault(_mask_strips(shard, mask), problems)
    for ink, inside in zip_longest(label_strips, mask_strips):
        if not problems:
            yield ink, inside
    problems.raise_any()


def _until_fault(parts: Iterator[Flags], problems: Problems) -> Iterator[Flags]:
    with problems.collect():
        yield from parts


def _label_strips(shard: TruthShard, source: Map) -> Iterator[Flags]:
    height, width = shard.shape
    labels = Labels(source, shard.label_scale, shard.label_threshold)
    for top, bottom in strips(0, height, width):
        yield labels.read(top, bottom, width)
    labels.finish()


def _mask_strips(shard: TruthShard, source: Map) -> Iterator[Flags]:
    height, width = shard.shape
    mask = Mask(source, shard.mask_rule)
    dropped = 0  # masked pixels beyond the evaluated area
    is_empty = True

    for top, bottom in strips(0, height, width):
        parts = []
        for first, last in strips(top, bottom, source.width):  # the file may be far wider than the area
            rows = mask.read(first, last)
            dropped += int(np.count_nonzero(rows[:, width:]))
            parts.append(np.ascontiguousarray(rows[:, :width]))
        inside = np.concatenate(parts)
        is_empty = is_empty and not inside.any()
        yield inside
    for top, bottom in strips(height, source.height, source.width):
        dropped += int(np.count_nonzero(mask.read(top, bottom)))

    if dropped:
        raise InputError(
            f"{source.where}: --align top-left would drop {dropped:,} masked pixels, which lie outside "
            f"the {describe_shape(shard.shape)} that all the maps share. Clear them in the mask, or "
            "give maps that cover them."
        )
    if is_empty:
        raise InputError(f"{source.where}: the mask is empty. Mark the held-out pixels with 1 or 255.")
