"""The first stage: apply the label and mask rules, and lay the tiles."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import Map, strips
from jobs.ink_validation.pictures import View, draw_labels
from jobs.ink_validation.rules import Labels, Mask, open_source
from jobs.ink_validation.spec import LabelScale, MaskRule, Shape, Source, describe_shape
from jobs.ink_validation.tiles import Tiling, lay_tiles
from jobs.ink_validation.truth import Truth, open_truth, store_truth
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
    conversions: dict[str, list[str]]  # by input


def _label_strips(shard: TruthShard, source: Map, problems: Problems) -> Iterator[Flags]:
    height, width = shard.shape
    with problems.collect():
        labels = Labels(source, shard.label_scale, shard.label_threshold)
        for top, bottom in strips(0, height, width):
            yield labels.read(top, bottom, width)
        labels.finish()


def _mask_strips(shard: TruthShard, source: Map, problems: Problems) -> Iterator[Flags]:
    height, width = shard.shape
    mask, dropped, is_empty = Mask(source, shard.mask_rule), 0, True
    with problems.collect():
        for top, bottom in strips(0, height, width):
            parts = []
            for rows in strips(top, bottom, source.width):  # the file may be far wider than the area
                whole = mask.read(*rows)
                dropped += int(np.count_nonzero(whole[:, width:]))
                parts.append(np.ascontiguousarray(whole[:, :width]))
            inside = np.concatenate(parts)
            is_empty = is_empty and not inside.any()
            yield inside
        dropped += sum(int(np.count_nonzero(mask.read(*rows))) for rows in strips(height, *source.shape))
        if dropped:
            raise InputError(
                f"{source.where}: --align top-left would drop {dropped:,} masked pixels, which lie outside "
                f"the {describe_shape(shard.shape)} that all the maps share. Clear them in the mask, or "
                "give maps that cover them."
            )
        if is_empty:
            raise InputError(f"{source.where}: the mask is empty. Mark the held-out pixels with 1 or 255.")


def establish_truth(shard: TruthShard, blobs: Blobs) -> GroundTruth:
    problems = Problems()
    masked_by_row: list[int] = []

    def pairs(labels: Iterator[Flags], masks: Iterator[Flags]) -> Iterator[tuple[Flags, Flags]]:
        # Both files are read to their end or their first fault, so that one run names the faults of both.
        for ink, mask in zip_longest(labels, masks):
            if not problems:
                masked_by_row.extend(map(np.count_nonzero, mask))
                yield ink, mask
        problems.raise_any()

    with (
        open_source(shard.labels, blobs, categorical=True) as labels,
        open_source(shard.mask, blobs, categorical=True) as mask,
    ):
        both = pairs(_label_strips(shard, labels, problems), _mask_strips(shard, mask, problems))
        truth = store_truth(both, shard.shape, blobs)

    with open_truth(truth, blobs) as reader:
        rows, columns = (
            np.flatnonzero(masked_by_row).tolist(),
            reader.masked_columns(0, reader.height).tolist(),
        )
        view = View(top=rows[0], bottom=rows[-1] + 1, left=columns[0], right=columns[-1] + 1)
        return GroundTruth(
            truth=truth,
            pixels=int(sum(masked_by_row)),
            tiling=lay_tiles(reader, shard.tile_size),
            view=view,
            picture=blobs.put(draw_labels(*view.sample_truth(reader))),
            conversions={each.where: each.conversions for each in (labels, mask)},
        )
