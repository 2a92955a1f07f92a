"""The stage that applies the label and mask rules, takes nodata out of the mask, and lays the tiles.

A pixel that any input lacks is scored in no map, so that the prediction and its controls stay paired.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from itertools import zip_longest

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import Map, strips
from jobs.ink_validation.inputs.drawn import Everywhere, Labels, Mask
from jobs.ink_validation.inputs.positions import check_cover
from jobs.ink_validation.inputs.sources import Source, open_source
from jobs.ink_validation.inputs.survey import Survey
from jobs.ink_validation.inputs.tiles import Tiling, lay_tiles
from jobs.ink_validation.inputs.truth import Truth, open_truth, store_truth
from jobs.ink_validation.inputs.view import View, draw_labels
from jobs.ink_validation.spec import LabelScale, MapSettings, MaskRule, Shape, describe_shape
from jobs.notes import Note
from jobs.runtime import Stage
from jobs.stats.arrays import Flags
from services.blobs import Blobs
from services.digests import Digest
from services.errors import InputError, Problems


class TruthShard(BaseModel, frozen=True):
    labels: Source
    mask: Source | None  # without one, every pixel is scored
    label_scale: LabelScale
    label_threshold: float | None
    mask_rule: MaskRule
    mask_threshold: float | None
    with_nodata: list[Source]  # those of the labels and the maps of scores that have any
    shape: Shape  # the evaluated area
    tile_size: int


class Unscored(BaseModel):
    """The pixels of the validation mask that were taken out of it, for lack of data."""

    pixels: int = 0
    ink_pixels: int = 0  # those that the labels do have, and have as ink
    by_input: dict[str, int] = {}


class GroundTruth(BaseModel, frozen=True):
    truth: Truth
    pixels: int  # that are scored
    unscored: Unscored
    noise_pixels: int  # of the mask, that are nearly black
    tiling: Tiling
    view: View
    picture: Digest
    conversions: dict[str, list[Note]]  # by input


def truth_shard(
    settings: MapSettings,
    labels: Source,
    mask: Source | None,
    scored: Sequence[Source],
    surveys: Mapping[str, Survey],
    shape: Shape,
) -> TruthShard:
    return TruthShard(
        labels=labels,
        mask=mask,
        label_scale=settings.label_scale,
        label_threshold=settings.label_threshold,
        mask_rule=settings.mask_rule,
        mask_threshold=settings.mask_threshold,
        with_nodata=[source for source in (labels, *scored) if surveys[source.name].nodata_pixels],
        shape=shape,
        tile_size=settings.tile_size,
    )


def require_cover(scored: Iterable[Source], ground: GroundTruth) -> None:
    """A map with a declared scale or offset must reach over the whole mask."""
    box = ground.view
    positions = [(source.name, source.reading.position) for source in scored]
    check_cover(positions, range(box.top, box.bottom), range(box.left, box.right))


def establish_truth(shard: TruthShard, blobs: Blobs) -> GroundTruth:
    unscored = Unscored()
    masked_by_row: list[int] = []

    def counted(pairs: Iterator[tuple[Flags, Flags]]) -> Iterator[tuple[Flags, Flags]]:
        for ink, inside in pairs:
            masked_by_row.extend(map(np.count_nonzero, inside))
            yield ink, inside

    with (
        open_source(shard.labels, blobs) as labels,
        open_source(shard.mask, blobs) if shard.mask else nullcontext(Everywhere(shard.shape)) as mask,
    ):
        mask_rule = Mask(mask, shard.mask_rule, shard.mask_threshold)
        pairs = _side_by_side(_label_strips(shard, labels), _mask_strips(shard, mask, mask_rule))
        if shard.with_nodata:
            pairs = _without_nodata(pairs, shard, blobs, unscored)
        truth = store_truth(counted(pairs), shard.shape, blobs)
    if not any(masked_by_row):
        names = " and ".join(name for name, pixels in unscored.by_input.items() if pixels)
        raise InputError(
            f"{mask.where}: each of its pixels is nodata in {names}, so nothing can be scored. "
            "If a file's tag is wrong, pass --nodata INPUT=none."
        )

    with open_truth(truth, blobs) as reader:
        rows = np.flatnonzero(masked_by_row).tolist()
        columns = reader.masked_columns(0, reader.height).tolist()
        view = View(top=rows[0], bottom=rows[-1] + 1, left=columns[0], right=columns[-1] + 1)
        picture = draw_labels(*view.sample_truth(reader))
        tiling = lay_tiles(reader, shard.tile_size)

    return GroundTruth(
        truth=truth,
        pixels=int(sum(masked_by_row)),
        unscored=unscored,
        noise_pixels=mask_rule.noise_pixels,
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


def _side_by_side(labels: Iterator[Flags], mask: Iterator[Flags]) -> Iterator[tuple[Flags, Flags]]:
    """Both files are read to their end or their first fault, so that one run names the faults of both."""
    problems = Problems()
    label_strips = _until_fault(labels, problems)
    mask_strips = _until_fault(mask, problems)
    for ink, inside in zip_longest(label_strips, mask_strips):
        if not problems:
            yield ink, inside
    problems.raise_any()


def _without_nodata(
    pairs: Iterator[tuple[Flags, Flags]], shard: TruthShard, blobs: Blobs, unscored: Unscored
) -> Iterator[tuple[Flags, Flags]]:
    """The same strips, with a mask that leaves nodata out. What it leaves out is added to `unscored`."""
    _, width = shard.shape
    with ExitStack() as files:
        maps = {}
        for source in shard.with_nodata:
            maps[source.name] = files.enter_context(open_source(source, blobs))
            unscored.by_input[source.name] = 0

        top = 0
        for ink, inside in pairs:
            bottom = top + len(inside)
            lost = np.zeros_like(inside)
            known_ink = ink
            for name, opened in maps.items():
                missing = opened.missing(top, bottom)[:, :width] & inside
                unscored.by_input[name] += int(np.count_nonzero(missing))
                lost |= missing
                if name == shard.labels.name:
                    known_ink = ink & ~missing
            unscored.pixels += int(np.count_nonzero(lost))
            unscored.ink_pixels += int(np.count_nonzero(lost & known_ink))
            yield ink, inside & ~lost
            top = bottom


def _until_fault(parts: Iterator[Flags], problems: Problems) -> Iterator[Flags]:
    with problems.collect():
        yield from parts


def _label_strips(shard: TruthShard, source: Map) -> Iterator[Flags]:
    height, width = shard.shape
    labels = Labels(source, shard.label_scale, shard.label_threshold)
    for top, bottom in strips(0, height, width):
        yield labels.read(top, bottom, width)
    labels.finish()


def _mask_strips(shard: TruthShard, source: Map, mask: Mask) -> Iterator[Flags]:
    height, width = shard.shape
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
            f"the {describe_shape(shard.shape)} that all the maps share. If a map is at another scale or "
            "transposed, save it as the labels are. Only if not, clear those pixels in the mask, or give "
            "maps that cover them."
        )
    if mask.is_speckled:
        raise InputError(
            f"{source.where}: --mask-rule positive would take in {mask.noise_pixels:,} nearly black pixels, "
            "speckled as by JPEG. If they are noise, drop that rule, and pass --mask-threshold 0.5. "
            "If every value above 0 is meant, drop it, and pass --mask-threshold 0."
        )
    if is_empty:
        raise InputError(f"{source.where}: the mask is empty. Mark the held-out pixels with 1 or 255.")
